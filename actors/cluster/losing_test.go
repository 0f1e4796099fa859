package cluster_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

func awaitUnready(node *Process) {
	c := node.Anonymous()
	Eventually(c.T, "the node is not ready", func() bool { return c.Do(http.MethodGet, "/readyz", nil).Status == http.StatusServiceUnavailable })
}

// insist repeats a turn for as long as the answer is "try again", which a slow machine may make it.
func insist(t *testing.T, c *Client, id int64) {
	t.Helper()
	Eventually(t, "a turn is answered", func() bool {
		reply := c.Do(http.MethodPost, ACP+"/chat/stream", say(id, "hello"))
		return reply.Status != http.StatusServiceUnavailable && strings.Contains(reply.Want(http.StatusOK).Body, "event: done")
	})
}

func TestTheShardsOfAKilledNodeGoOnWithNoClient(t *testing.T) {
	r := newRig(t, 3, "webhooks: [{url: $TOOLS/hook, secret: whsec_YS1zZWNyZXQtZm9yLXRlc3RzLW9ubHktMDEyMzQ1Njc4OQ==, events: [turn.failed]}]",
		"tools: {order.refund: {approval_ttl: 2s}}")
	doomed, ids, ada := r.nodes[0], chaos.OwnedBy(r.nodes[0]), r.nodes[1].As("ada")
	group := groupOn(doomed)
	watching := r.nodes[2].As("bob").Watch(group)
	gate := ada.Chat(say(ids[0], `call customer.archive {"ids":[1]}`)).Finish().Gate()
	r.Model.Hold("lost ")
	ada.Tell(group, "@AI hello")
	watching.UntilText("lost ")
	called, _ := r.Tools.Hold("note")
	unwatched := ada.Chat(say(ids[1], addNote))
	Receive(t, "the call", called)
	unwatched.Close()
	expiring := ada.Chat(say(ids[2], "call order.refund {}")).Finish()

	doomed.Kill()
	killed := time.Now()
	insist(t, ada, ids[3])
	t.Logf("a conversation answered again %v after kill -9", time.Since(killed).Round(10*time.Millisecond))

	watching.Until("reset")
	watching.Until("done")
	Equal(t, "the text is whole", strings.HasPrefix(watching.Text(), "echo: "), true)
	Eventually(t, "the run that nobody follows has ended", func() bool {
		return r.nodes[1].Admin().Get("/api/admin/agent-runs/"+unwatched.RunID).Get("run.runStatus").Str == "success"
	})
	Equal(t, "its outcome is unknown", ada.Follow(unwatched.RunID).Finish().Last().Str("outcomeUnknown"), "true")
	Eventually(t, "the expiry is announced", func() bool {
		hooks := r.Tools.Calls("hook")
		return len(hooks) > 0 && strings.Contains(hooks[0].Body, expiring.RunID)
	})
	ada.Execute(JSON{"pendingTurnId": gate, "confirmed": true}).Finish().Want("tool_start tool_result chunk done")
	Equal(t, "calls", []int{len(r.Tools.Calls("note")), len(r.Tools.Calls("archive"))}, []int{1, 1})
}

func TestANodeThatWasReplacedAnswersNothingFromMemory(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*rig) (undo func()){
		"frozen": func(r *rig) func() { return chaos.Freeze(r.nodes[0]) },
		"cut off from Postgres": func(r *rig) func() {
			mend := r.Wiring[0].Postgres.Cut()
			return func() { mend(false) }
		},
		"cut off from etcd": func(r *rig) func() {
			mend := r.Wiring[0].Etcd.Cut()
			return func() {
				awaitUnready(r.nodes[0])
				mend(false)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 2)
			stale, other := r.nodes[0], r.nodes[1]
			group := groupOn(stale)
			watching := stale.As("ada").Watch(group)
			undo := damage(r)
			Eventually(t, "the other node has every shard", func() bool { return len(chaos.OwnedBy(other)) == 256 })
			other.As("ada").Do(http.MethodDelete, IM+"/"+group+"/members/bob", nil).Want(http.StatusOK)
			other.As("ada").Tell(group, "without bob")
			undo()
			Eventually(t, "bob is refused", func() bool {
				reply := stale.As("bob").Do(http.MethodGet, IM+"/"+group+"/messages", nil)
				return reply.Status != http.StatusServiceUnavailable && reply.Want(http.StatusForbidden) != nil
			})
			Equal(t, "what its subscriber missed", watching.Until("message").Str("content"), "without bob")
			chaos.Balanced(t, r.nodes...)
		})
	}
}

func TestANodeThatItsPeersCannotReachHandsItsShardsOver(t *testing.T) {
	r := newRig(t, 3, patient, "limits: {shutdown_grace: 5m}")
	isolated, ids, group, ada := r.nodes[0], chaos.OwnedBy(r.nodes[0]), groupOn(r.nodes[1]), r.nodes[1].As("ada")
	watching := isolated.As("bob").Watch(group)
	r.Model.Hold("never ending ")
	talking := ada.Chat(say(ids[0], "hello")).UntilText("never ending ")
	called, release := r.Tools.Hold("note")
	changing := ada.Chat(say(ids[1], addNote))
	Receive(t, "the call", called)

	mend := r.Wiring[0].Peers.Cut()
	ada.Tell(group, "the last word")
	insist(t, ada, ids[2])
	insist(t, ada, ids[0]) // a turn that only talks keeps nobody waiting
	talking.Close()
	release()
	changing.Close()
	Eventually(t, "the changing turn has ended", func() bool {
		return r.nodes[1].Admin().Get("/api/admin/agent-runs/"+changing.RunID).Get("run.runStatus").Str == "success"
	})
	Equal(t, "its outcome is unknown", ada.Follow(changing.RunID).Finish().Last().Data.Get("outcomeUnknown").Bool(), false)
	awaitUnready(isolated)
	refusal := isolated.As("ada").Do(http.MethodPost, ACP+"/chat/stream", say(ids[2], "refused")).Want(http.StatusServiceUnavailable)
	Equal(t, "it says that it is cut off", strings.Contains(refusal.Body, "cut off"), true)

	Equal(t, "how the socket that it cannot feed is closed", watching.Closed(), 1011)
	resumed := r.nodes[2].As("bob").Socket()
	resumed.Subscribe(JSON{"conversationId": group, "afterSeq": 0})
	Equal(t, "what that missed", resumed.Until("message").Str("content"), "the last word")
	mend(true)
	chaos.Balanced(t, r.nodes...)
}

func TestAnUpdateThatABrokenLinkLostIsSentAgain(t *testing.T) {
	r := newRig(t, 2, patient)
	group := groupOn(r.nodes[1])
	watching := r.nodes[0].As("bob").Watch(group)
	mend := r.Wiring[0].Peers.Cut()
	r.nodes[1].As("ada").Tell(group, "the last word")
	mend(true)
	Equal(t, "the update", watching.Until("message").Str("content"), "the last word")
}

func TestAStreamOnANodeThatLostItsShardsEndsAndGoesOnElsewhere(t *testing.T) {
	r := newRig(t, 2)
	r.Model.Hold("lost ")
	stream := r.nodes[0].As("ada").Chat(say(chaos.OwnedBy(r.nodes[0])[0], "hello")).UntilText("lost ")
	defer r.Wiring[0].Etcd.Cut()(true)
	Equal(t, "the error may be retried", stream.Until("error").Data.Get("retryable").Bool(), true)
	Equal(t, "the answer", r.nodes[1].As("ada").Follow(stream.RunID).Finish().Text(), "echo: hello")
}

func TestNothingMovesWhileEtcdIsAway(t *testing.T) {
	r := newRig(t, 2)
	before, ada := chaos.OwnedBy(r.nodes[0]), r.nodes[1].As("ada")
	more := r.Model.Hold("one ")
	stream := ada.Chat(say(before[0], "count")).UntilText("one ")
	restore := r.LoseEtcd(false)
	// The leases last 3 s.
	for lost := time.Now(); time.Since(lost) < 4*time.Second; time.Sleep(100 * time.Millisecond) {
		insist(t, ada, before[1])
	}
	Equal(t, "etcd", chaos.Status(r.nodes[1]).Get("etcd").Str, "away")
	restore()
	Eventually(t, "the nodes have new leases", func() bool {
		return !slices.ContainsFunc(r.nodes, func(node *Process) bool { return !strings.Contains(node.Log(), "etcd is back") })
	})
	chaos.Balanced(t, r.nodes...)
	close(more)
	stream.Finish().Want("chunk done")
	Equal(t, "the first node's conversations", chaos.OwnedBy(r.nodes[0]), before)
}
