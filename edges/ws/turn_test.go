package ws_test

import (
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

func TestEveryMemberSeesAMentionAnswered(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		group := s.As("ada").Group("bob")
		ada, bob := s.As("ada").Socket(), s.As("bob").Watch(group)
		ada.Write(JSON{"type": "send", "data": JSON{"conversationId": group, "content": "@AI hello", "clientMsgId": "m1"}})
		ada.Until("done")
		ada.Want("send_ack message turn_started chunk message done")
		bob.Until("done")
		bob.Want("message turn_started chunk message done")
		Equal(t, "text", bob.Text(), `echo: "Ada": hello`)

		ack := ada.First("send_ack")
		Equal(t, "ack", ack.Str("[clientMsgId,seq,duplicate]"), `["m1",1,false]`)
		Equal(t, "the message", bob.First("message").Str("[id,sender,senderId,content]"), "["+ack.Str("messageId")+`,"user","ada","@AI hello"]`)
		for _, event := range bob.Events {
			Equal(t, event.Name+"'s ids", []string{event.Str("conversationId"), event.Str("runId")}, []string{group, ack.Str("runId")})
			Equal(t, event.Name+" has a cursor", event.ID != "", true)
			Equal(t, event.Name+"'s distinct keys", len(event.Data.Map()), int(event.Data.Get("@keys.#").Int()))
		}
	})
}
