package ws_test

import (
	"net/http"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

func TestASocketThatDropsInMidAnswerMissesNothing(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Group("bob")
	witness, first := ada.Watch(group), bob.Watch(group)
	more := s.Model.Hold("你好😀")
	ada.Tell(group, "@AI go")
	first.UntilText("你好😀").Close()
	more <- " two"
	witness.UntilText("你好😀 two")

	second := bob.Socket()
	Equal(t, "active", second.Subscribe(JSON{"conversationId": group, "after": first.Cursor()}).Str("activeRuns.#.runStatus"), `["running"]`)
	more <- " three"
	second.UntilText(" two three").Close()
	more <- " four"
	close(more)
	witness.Until("done")

	third := bob.Socket()
	third.Subscribe(JSON{"conversationId": group, "after": second.Cursor()})
	third.Until("done")
	Equal(t, "the rest", third.Sync().Want("chunk message done").Text(), " four")
}

func TestEveryCursorResumesWithExactlyTheRest(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	group := ada.Group()
	whole := ada.Watch(group)
	s.Tools.Answer("query", 200, `[{"id":1}]`)
	s.Model.Next(fakemodel.Reply{Thinking: "hm", Text: []string{"let me ", "look"}, Calls: []fakemodel.Call{{Name: "customer_query", Arguments: "{}"}}})
	whole.Send(group, "@AI go")
	whole.Until("done")
	for i, event := range whole.Events[:len(whole.Events)-1] {
		resumed, rest := ada.Socket(), whole.Events[i+1:]
		resumed.Subscribe(JSON{"conversationId": group, "after": event.ID})
		resumed.Until("done")
		Equal(t, "after "+event.Name, []string{resumed.Names(), resumed.Text()}, []string{rest.Names(), rest.Text()})
	}
}

func TestAfterSeqGivesLaterMessagesAndTheRunningTurn(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := s.As("ada")
	group := ada.Group()
	witness := ada.Watch(group)
	ada.Tell(group, "@AI one")
	witness.Until("done")
	more := s.Model.Hold("so far")
	ada.Tell(group, "@AI two")
	witness.UntilText(`echo: "Ada": oneso far`)

	page, fresh := ada.Socket(), ada.Watch(group)
	Equal(t, "lastSeq", page.Subscribe(JSON{"conversationId": group, "afterSeq": 1}).Str("lastSeq"), "3")
	page.UntilText("so far").Want("message message turn_started chunk")
	Equal(t, "the first message", page.First("message").Str("seq"), "2")
	fresh.UntilText("so far").Want("turn_started chunk")

	again := page.Subscribe(JSON{"conversationId": group, "afterSeq": 0})
	Equal(t, "a second subscribe's cursor", again.Str("cursor"), page.Cursor())
	close(more)
	page.Until("done")
	page.Sync().Want("message message turn_started chunk message done")
}

func TestOneSocketWatchesManyConversations(t *testing.T) {
	t.Parallel()
	ada := Start(t, `limits: {subscriptions: 2}`).As("ada")
	groups := []string{ada.Group(), ada.Group(), ada.Group()}
	socket := ada.Socket()
	for _, group := range groups[:2] {
		socket.Subscribe(JSON{"conversationId": group})
		ada.Tell(group, "hi")
		Equal(t, "the message's conversation", socket.Until("message").Str("conversationId"), group)
	}
	Contains(t, "a third", socket.Must("subscribe", JSON{"conversationId": groups[2]}, "rejected").Str("message"), "limits.subscriptions")
	socket.Must("unsubscribe", JSON{"conversationId": groups[0]}, "unsubscribed")
	socket.Subscribe(JSON{"conversationId": groups[2]})
	ada.Tell(groups[0], "unwatched")
	Equal(t, "the sidebar", socket.Until("conversation_updated").Str("conversationId"), groups[0])
	socket.Sync().Want("message message conversation_updated")
}

func TestARemovedMemberGetsNothingMore(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Group("bob")
	witness, socket := ada.Watch(group), bob.Watch(group)
	more := s.Model.Hold("before")
	ada.Tell(group, "@AI go")
	socket.UntilText("before")
	ada.Do(http.MethodDelete, IM+"/"+group+"/members/bob", nil).Want(200)
	more <- " after"
	close(more)
	witness.Until("done")

	removal := `{"conversationId":` + group + `,"lastSeq":0,"removed":true}`
	Equal(t, "the notice", socket.Until("conversation_updated").Data.Raw, removal)
	for _, kind := range []string{"subscribe", "send", "typing", "read"} {
		data := JSON{"conversationId": group, "after": socket.Cursor(), "content": "hi", "seq": 1}
		Equal(t, kind, socket.Must(kind, data, "rejected").Str("code"), "forbidden")
	}
	Equal(t, "text", socket.Want("message turn_started chunk conversation_updated").Text(), "before")

	ada.Post(IM+"/"+group+"/members", JSON{"memberIds": []string{"bob"}})
	Equal(t, "back in the list", socket.Until("conversation_updated").Str("[lastSeq,removed]"), "[2]")
	socket.Subscribe(JSON{"conversationId": group})
	ada.Do(http.MethodDelete, IM+"/"+group, nil).Want(200)
	for _, member := range []*Socket{socket, witness} {
		Equal(t, "the notice of deletion", member.Until("conversation_updated").Data.Raw, removal)
	}
}
