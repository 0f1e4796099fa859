package cluster_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parley/parley/actors/chat"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
	"github.com/parley/parley/testkit/postgres"
)

func TestMain(m *testing.M) { Main(m) }

// rig is a world with wires for three nodes, of which some run.
type rig struct {
	*World
	*chaos.Cluster
	nodes []*Process
}

func newRig(t *testing.T, nodes int, overlays ...string) *rig {
	t.Parallel()
	database := postgres.Database(t)
	r := &rig{World: NewWorld(t, overlays...)}
	r.Database = database
	r.Cluster = chaos.NewCluster(t, r.World, 3)
	for i := range nodes {
		r.nodes = append(r.nodes, r.Cluster.Launch(i))
	}
	chaos.Balanced(t, r.nodes...)
	return r
}

func say(id int64, message string) JSON { return JSON{"conversationId": id, "message": message} }

func hasMetric(node *Process, line string) bool {
	return strings.Contains(node.Anonymous().Do(http.MethodGet, "/metrics", nil).Body, "\n"+line+"\n")
}

// owns reports whether the node holds the conversation now.
func owns(node *Process, conversationID string) bool {
	id, err := strconv.ParseInt(conversationID, 10, 64)
	if err != nil {
		node.Anonymous().T.Fatal("a conversation's id: ", err)
	}
	return slices.ContainsFunc(chaos.OwnedBy(node), func(owned int64) bool {
		return chat.Key{Tenant: chat.DefaultTenant, ID: owned}.Shard() == chat.Key{Tenant: chat.DefaultTenant, ID: id}.Shard()
	})
}

// groupOn makes a group of ada and bob that the node holds.
func groupOn(node *Process) string {
	for {
		if group := node.As("ada").Group("bob"); owns(node, group) {
			return group
		}
	}
}

func wantRefused(t *testing.T, node *Process, why string) {
	t.Helper()
	Equal(t, "the exit code", node.ExitCode(), 1)
	Contains(t, "the log", node.Log(), why)
}

func TestAnyNodeServesAnyConversation(t *testing.T) {
	r := newRig(t, 3, patient, "limits: {idle_conversation: 50ms}")
	owner, second, third := r.nodes[0], r.nodes[1], r.nodes[2]
	ids := chaos.OwnedBy(owner)

	// A turn, its gate and its replay, each on another node, are one run and one trace.
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	paused := second.As("ada").With("traceparent", "00-"+trace+"-00f067aa0ba902b7-01").
		Chat(say(ids[0], `call customer.archive {"ids":[1]}`)).Finish().Want("confirm_required done")
	Equal(t, "times are in UTC", strings.HasSuffix(paused.First("confirm_required").Str("expiresAt"), "Z"), true)
	resumed := third.As("ada").Execute(JSON{"pendingTurnId": paused.Gate(), "confirmed": true}).Finish().Want("tool_start tool_result chunk done")
	Equal(t, "the trace", []string{resumed.Last().Str("traceId"), r.Tools.Calls("archive")[0].Header.Get("traceparent")[3:35]}, []string{trace, trace})
	second.As("ada").Follow(paused.RunID).Finish().Want("tool_start tool_result chunk done")

	// Text is live, a repeat follows it, and a cancel reaches it.
	more, request := r.Model.Hold("one "), JSON{"conversationId": ids[1], "message": "count", "clientMsgId": "m1"}
	live := second.As("ada").Chat(request).UntilText("one ")
	repeat := third.As("ada").Chat(request).UntilText("one ")
	more <- "two"
	live.UntilText("one two")
	third.As("ada").Post(ACP+"/runs/"+live.RunID+"/cancel", nil)
	Equal(t, "the ends", []string{live.Finish().Last().Str("code"), repeat.Finish().Text()}, []string{"cancelled", "one two"})
	request["message"] = "other"
	Equal(t, "a refusal's data", third.As("ada").Do(http.MethodPost, ACP+"/chat/stream", request).Want(http.StatusConflict).Data.Get("content").Str, "count")

	// A subscriber outlasts its conversation's sleep, and a sidebar needs no subscription.
	group := groupOn(owner)
	watching, listing := second.As("bob").Watch(group), third.As("bob").Socket()
	Eventually(t, "the conversations sleep", func() bool { return hasMetric(owner, "parley_active_conversations 0") })
	third.As("ada").Tell(group, "awake")
	Equal(t, "the message", watching.Until("message").Str("content"), "awake")
	awaitLine := func(field, value string) {
		for line := (Event{}); line.Str("conversationId") != group || line.Str(field) != value; {
			line = listing.Until("conversation_updated")
		}
	}
	awaitLine("lastSeq", "1")
	third.As("ada").Do(http.MethodDelete, "/api/im/conversations/"+group+"/members/bob", nil).Want(http.StatusOK)
	awaitLine("removed", "true")
	Eventually(t, "the subscription has ended", func() bool { return hasMetric(second, "parley_subscriptions 0") })

	// The directory is everyone's.
	second.Admin().Do(http.MethodPut, "/api/admin/users/bob", JSON{"disabled": true}).Want(http.StatusOK)
	Eventually(t, "bob is disabled elsewhere", func() bool {
		return third.As("bob").Do(http.MethodGet, ACP+"/conversations", nil).Status == http.StatusForbidden
	})

	third.As("ada", chat.PermRunAdmin).Do(http.MethodGet, "/api/admin/cluster", nil).Want(http.StatusForbidden)
	for _, line := range []string{"parley_cluster_nodes 3", fmt.Sprint("parley_shards ", len(chaos.OwnedBy(third)))} {
		Equal(t, line, hasMetric(third, line), true)
	}
}

func TestANodeThatDoesNotBelongIsRefused(t *testing.T) {
	r := newRig(t, 1, patient)
	wantRefused(t, r.World.Launch(""), "cluster.listen: ")
	r.Configure("cluster: {secret: another-secret-that-is-long-enough-012345}")
	wantRefused(t, r.Cluster.Launch(1), "cluster.secret differs")
	r.Database = r.Dir + "/parley.db"
	wantRefused(t, r.World.Launch(""), "a cluster needs a postgres:// database")
	Equal(t, "the shards of each node", chaos.Status(r.nodes[0]).Get("nodes.#.shards.#").Raw, "[256]")
}

func TestOneNodeShowsItsShardsToo(t *testing.T) {
	t.Parallel()
	Equal(t, "the status", Start(t).As("ops", chat.PermClusterRead).Get("/api/admin/cluster").Get("[unowned,nodes.#.shards.#]").Raw, "[0,[256]]")
}
