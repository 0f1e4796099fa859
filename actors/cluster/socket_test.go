package cluster_test

import (
	"strconv"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

func TestAConversationWhoseNodeIsSilentHoldsUpNoOtherOnItsSocket(t *testing.T) {
	r := newRig(t, 2, patient, "limits: {subscriptions: 2}")
	silent, here := r.nodes[0], r.nodes[1]
	stuck, unwatched, healthy := groupOn(silent), groupOn(silent), groupOn(here)
	gate := here.As("ada").Watch(unwatched)
	gate.Send(unwatched, `@AI call customer.archive {"ids":[1]}`)
	decision := JSON{"pendingTurnId": gate.Until("confirm_required").Str("pendingTurnId"), "confirmed": true}
	gate.Until("done")
	socket, more := here.As("ada").Watch(stuck), r.Model.Hold("one ")
	run := socket.Send(healthy, "@AI count").Str("runId")
	socket.UntilText("one ")
	other := here.As("ada").Watch(healthy)

	thaw := chaos.Freeze(silent)
	write := func(kind string, data JSON) { socket.Write(JSON{"type": kind, "data": data}) }
	for i := range 3 {
		write("send", JSON{"conversationId": stuck, "content": strconv.Itoa(i)})
	}
	for range 300 { // more than a socket keeps waiting
		write("typing", JSON{"conversationId": stuck})
	}
	write("read", JSON{"conversationId": stuck, "seq": 0})
	write("confirm", decision)
	socket.Sync()
	more <- "two"
	socket.UntilText("one two")
	socket.Must("cancel", JSON{"runId": run}, "cancel_ack")
	socket.Until("error")
	Lacks(t, "the frames", socket.Names(), "_ack")
	Lacks(t, "the frames", socket.Names(), "rejected")

	// What waits counts toward the limits, and nothing is dropped at them.
	other.Write(JSON{"type": "subscribe", "data": JSON{"conversationId": stuck}})
	Contains(t, "a third", other.Must("subscribe", JSON{"conversationId": unwatched}, "rejected").Str("message"), "limits.subscriptions")
	for range 300 {
		other.Write(JSON{"type": "subscribe", "data": JSON{"conversationId": stuck}})
	}

	thaw()
	for range 301 {
		other.Until("subscribed")
	}
	socket.Events = nil
	gate.Until("done")
	for socket.First("read").Name == "" || socket.First("conversation_updated").Name == "" {
		if _, open := socket.Next(); !open {
			t.Fatal("the socket ended: ", socket.Err, socket.Names())
		}
	}
	frames := map[string][]string{}
	for _, event := range socket.Events {
		frames[event.Str("conversationId")] = append(frames[event.Str("conversationId")], event.Name+event.Str("content"))
	}
	Equal(t, "the first frame about the gate", frames[unwatched][0], "confirm_ack")
	Equal(t, "the first frame about the messages", frames[stuck][0], "send_ack")
	Equal(t, "their order", here.As("ada").Get(IM+"/"+stuck+"/messages").Get("#.content").Raw, `["0","1","2"]`)
}
