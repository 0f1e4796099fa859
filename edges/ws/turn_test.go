package ws_test

import (
	"strconv"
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

func TestAUsersSocketsSeeATurnStartedOverSSE(t *testing.T) {
	t.Parallel()
	ada := Start(t).As("ada")
	dm := ada.Post(ACP+"/conversations", nil).Get("conversationId").Raw
	laptop, phone, sidebar := ada.Watch(dm), ada.Watch(dm), ada.Socket()
	stream := ada.Chat(JSON{"conversationId": dm, "message": "hi"}).Finish()
	for _, socket := range []*Socket{laptop, phone} {
		Equal(t, "done", socket.Until("done").Data.Raw, stream.Last().Data.Raw)
		Equal(t, "text", socket.Sync().Want("message turn_started chunk message done").Text(), stream.Text())
	}
	for sidebar.Until("conversation_updated").Str("lastSeq") != "2" {
		continue
	}
	Equal(t, "the sidebar", sidebar.Last().Data.Raw, `{"conversationId":`+dm+`,"lastSeq":2}`)
	Lacks(t, "the sidebar", sidebar.Names(), "message")
}

func TestSendsKeepTheirOrderAndEachAckComesFirst(t *testing.T) {
	t.Parallel()
	const sends = 20
	ada := Start(t).As("ada")
	dm := ada.Post(IM, JSON{"type": "bot"}).Get("conversationId").Raw
	socket := ada.Socket()
	for i := range sends {
		socket.Write(JSON{"type": "send", "data": JSON{"conversationId": dm, "content": strconv.Itoa(i)}})
	}
	for i := range sends {
		Equal(t, "an answer", socket.Until("done").Str("content"), "echo: "+strconv.Itoa(i))
	}
	acked := map[string]bool{}
	for _, event := range socket.Events {
		acked[event.Str("runId")] = acked[event.Str("runId")] || event.Name == "send_ack"
		Equal(t, event.Name+" follows its ack", acked[event.Str("runId")], true)
	}
}

func TestARepeatedSendIsAcknowledgedAndNothingMore(t *testing.T) {
	t.Parallel()
	s := Start(t)
	group, socket := s.As("ada").Group(), s.As("ada").Socket()
	message := JSON{"conversationId": group, "content": "hi", "mentions": []string{"ai"}, "clientMsgId": "m"}
	first := socket.Must("send", message, "send_ack")
	socket.Until("done")
	again := socket.Must("send", message, "send_ack")
	Equal(t, "ids", again.Str("[messageId,seq,runId]"), first.Str("[messageId,seq,runId]"))
	Equal(t, "duplicate", again.Str("duplicate"), "true")
	message["content"] = "other"
	Equal(t, "another text", socket.Must("send", message, "rejected").Str("code"), "conflict")
	socket.Sync().Want("message turn_started chunk message done")
	Equal(t, "model calls", len(s.Model.Requests()), 1)
}

func TestAReloadFindsTheGateAndTheTurnContinuesToEveryone(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	group := ada.Group("bob")
	bob := s.As("bob").Watch(group)
	for i, confirm := range []func(*Socket, JSON){
		func(page *Socket, decision JSON) { page.Must("confirm", decision, "confirm_ack") },
		func(_ *Socket, decision JSON) { ada.Execute(decision).Finish() },
	} {
		run := ada.Tell(group, `@AI call customer.archive {"ids":[1]}`).Get("runId").Str
		Equal(t, "the pause", bob.Until("done").Str("status"), "pending")

		page := ada.Socket()
		gate := page.Subscribe(JSON{"conversationId": group}).Data.Get("pendingApprovals.0")
		Equal(t, "the gate", gate.Get("[runId,toolName,input,canDecide]").Raw, `["`+run+`","customer.archive",{"ids":[1]},true]`)
		decision := JSON{"pendingTurnId": gate.Get("pendingTurnId").Str, "confirmed": true}
		Equal(t, "another member's decision", bob.Must("confirm", decision, "rejected").Str("code"), "forbidden")
		confirm(page, decision)
		for _, socket := range []*Socket{page, bob} {
			Equal(t, "the end", socket.Until("done").Str("[runId,status]"), `["`+run+`","success"]`)
		}
		page.Want("approval_decided turn_started tool_start tool_result chunk message done")
		Equal(t, "a repeat", page.Must("confirm", decision, "confirm_ack").Str("duplicate"), "true")
		Equal(t, "calls", len(s.Tools.Calls("archive")), i+1)
	}
}

func TestCancelStopsTheTurnForEveryone(t *testing.T) {
	t.Parallel()
	s := Start(t)
	group := s.As("ada").Group("bob")
	ada, bob := s.As("ada").Socket(), s.As("bob").Watch(group)
	s.Model.Hold("so far")
	run := JSON{"runId": ada.Send(group, "@AI go").Str("runId")}
	bob.UntilText("so far").Must("cancel", run, "rejected")
	Equal(t, "the ack", ada.Must("cancel", run, "cancel_ack").Str("runStatus"), "cancelled")
	Equal(t, "the end", bob.Until("error").Str("[code,conversationId]"), `["cancelled",`+group+"]")
}

func TestTypingAndReadReachTheOthers(t *testing.T) {
	t.Parallel()
	s := Start(t)
	group := s.As("ada").Group("bob")
	s.As("bob").Tell(group, "hi")
	ada, bob := s.As("ada").Watch(group), s.As("bob").Watch(group)
	ada.Write(JSON{"type": "typing", "data": JSON{"conversationId": group}})
	ada.Write(JSON{"type": "read", "data": JSON{"conversationId": group, "seq": 1}})
	Equal(t, "typing", bob.Until("typing").Data.Raw, `{"conversationId":`+group+`,"userId":"ada"}`)
	Equal(t, "read", bob.Until("read").Data.Raw, `{"conversationId":`+group+`,"userId":"ada","seq":1}`)
	ada.Sync().Want("read")
	Equal(t, "unread", s.As("ada").Get(IM+"/"+group).Get("unreadCount").Int(), 0)
}

func TestANULInAFrameIsOnlyText(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Start().As("ada")
		socket, text := ada.Socket(), "a\x00b"
		message := JSON{"conversationId": ada.Group(), "content": text, "clientMsgId": text, "category": text, "mentions": []string{text}}
		socket.Must("send", message, "send_ack")
		Equal(t, "a repeat", socket.Must("send", message, "send_ack").Str("duplicate"), "true")
		Equal(t, "the stored text", ada.Get(IM).Get("items.0.lastMessage.content").Str, text)
		Equal(t, "a gate's id", socket.Must("confirm", JSON{"pendingTurnId": text, "confirmed": true}, "rejected").Str("code"), "not_found")
	})
}
