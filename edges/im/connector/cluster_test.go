package connector_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parley/parley/actors/chat"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
	"github.com/parley/parley/testkit/fakemodel"
	"github.com/parley/parley/testkit/postgres"
)

func TestOneNodeListensAndAnotherFinishesItsAnswers(t *testing.T) {
	t.Parallel()
	const threads = 8
	w := NewWorld(t)
	w.Database = postgres.Database(t)
	b, cluster := newBench(t, w, "feishu", false), chaos.NewCluster(t, w, 2)
	first, second := cluster.Launch(0), cluster.Launch(1)
	chaos.Balanced(t, first, second)
	oneListens := func() { Eventually(t, "one node listens", func() bool { return b.chat.Sockets() == 1 }) }
	allAre := func(what string, holds func(string) bool) {
		t.Helper()
		Eventually(t, "every message is "+what, func() bool {
			all := texts(b.chat.Messages())
			return len(all) >= threads && !slices.ContainsFunc(all, func(text string) bool { return !holds(text) })
		})
	}
	oneListens()

	w.Model.Script(func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: []string{"Whole."}} })
	var replies []chan<- string
	for i := range threads {
		replies = append(replies, w.Model.Hold("Whole"))
		b.chat.Say(said{From: ada, Group: fmt.Sprint(i + 1), Text: "hello", Mention: true})
	}
	allAre("a preview", func(text string) bool { return strings.Contains(text, "…") })
	for _, more := range replies {
		more <- "."
	}
	allAre("a preview that grew", func(text string) bool { return strings.HasPrefix(text, "Whole.") })
	oneListens()
	Equal(t, "running turns", second.Admin().Get("/api/admin/agent-runs?status=running").Get("total").Int(), threads)
	first.Kill()
	for _, more := range replies {
		close(more)
	}
	allAre("an answer", func(text string) bool { return text == "Whole." })
	Equal(t, "messages", len(b.chat.Messages()), threads)

	w.Model.Script(fakemodel.Default)
	b.settle()
	first = cluster.Launch(0)
	chaos.Balanced(t, first, second)
	oneListens()
	second.Stop()
	b.settle()
}

func TestANodeListensForAsLongAsItFinishesShardZero(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	w.Database = postgres.Database(t)
	b, cluster := newBench(t, w, "feishu", false), chaos.NewCluster(t, w, 2)
	leader, heir := cluster.Launch(0), cluster.Launch(1)
	chaos.Balanced(t, leader, heir)
	inShardZero := func(id int64) bool { return chat.Key{Tenant: chat.DefaultTenant, ID: id}.Shard() == 0 }
	if !slices.ContainsFunc(chaos.OwnedBy(leader), inShardZero) {
		leader, heir = heir, leader
	}
	ids := chaos.OwnedBy(leader)
	more := w.Model.Hold("so far")
	turn := heir.As("ada").Chat(JSON{"conversationId": ids[slices.IndexFunc(ids, inShardZero)], "message": "go"}).UntilText("so far")

	leader.Signal(syscall.SIGTERM)
	Eventually(t, "the heir has the other shards", func() bool { return len(chaos.OwnedBy(heir)) == chat.Shards })
	Eventually(t, "a node listens", func() bool { return b.chat.Sockets() == 1 })
	b.settle()
	close(more)
	Equal(t, "the turn was not cut short", turn.Finish().Want("chunk done").Text(), "so far")
	Equal(t, "the exit code", leader.ExitCode(), 0)
	b.settle()
}
