package cluster_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/parley/parley/actors/chat"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

const (
	addNote = `call note.add {"text":"x"}`
	// patient keeps a busy machine from costing a node its lease, which would be a crash and no planned move.
	patient = "cluster: {lease: 1m}"
)

// neighbour is another conversation in the same shard.
func neighbour(id int64) int64 {
	shardOf := func(id int64) int { return chat.Key{Tenant: chat.DefaultTenant, ID: id}.Shard() }
	other := id + 1
	for shardOf(other) != shardOf(id) {
		other++
	}
	return other
}

func awaitMoving(t *testing.T, seenFrom *Process, shards int) {
	t.Helper()
	Eventually(t, "only the busy shards are left to move", func() bool {
		status := chaos.Status(seenFrom)
		return status.Get("unowned").Int() == 0 && status.Get("nodes.#.finishing|@flatten|#").Int() == int64(shards)
	})
}

func TestAPlannedMoveWaitsForNoTurnAndBreaksNone(t *testing.T) {
	r := newRig(t, 2, patient)
	old, heir := r.nodes[0], r.nodes[1]
	ids, ada := chaos.OwnedBy(old), heir.As("ada")

	more := r.Model.Hold("one ")
	talking := ada.Chat(say(ids[0], "count")).UntilText("one ")
	queued := ada.Chat(say(ids[0], "next"))
	called, release := r.Tools.Hold("note")
	working := ada.Chat(say(ids[1], addNote))
	Receive(t, "the call", called)
	// This stream is on the node that stops, and its turn is not.
	moreElsewhere := r.Model.Hold("far ")
	passing := old.As("ada").Chat(say(chaos.OwnedBy(heir)[0], "count")).UntilText("far ")
	watching := ada.Watch(strconv.FormatInt(ids[0], 10))

	old.Signal(syscall.SIGTERM)
	awaitMoving(t, heir, 2)
	ada.Chat(say(neighbour(ids[0]), "hello")).Finish().Want("chunk done")
	Equal(t, "the state of the turn in line", ada.Get(ACP+"/runs/"+queued.RunID).Get("runStatus").Str, "queued")

	more <- "two"
	talking.UntilText("one two")
	close(more)
	talking.Finish().Want("chunk done")
	Equal(t, "the turn that waited", queued.Finish().Want("chunk done").Text(), "echo: next")
	watching.UntilText("one twoecho: next")
	release()
	working.Finish().Want("tool_start tool_result chunk done")
	awaitMoving(t, heir, 0)
	close(moreElsewhere)
	passing.Finish().Want("chunk done")
	Equal(t, "the exit code", old.ExitCode(), 0)
	Equal(t, "model and tool calls", []int{len(r.Model.Requests()), len(r.Tools.Calls("note"))}, []int{6, 1})
}

func TestAStoppingNodeAnswersWhatHasReachedIt(t *testing.T) {
	r := newRig(t, 2, patient)
	old, heir := r.nodes[0], r.nodes[1]
	ada := old.As("ada")
	ada.Get("/healthz") // leaves a connection in the pool, as a balancer would

	slow, err := net.Dial("tcp", old.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer slow.Close()
	const body = `{"message":"late"}`
	_ = slow.SetDeadline(time.Now().Add(Patience))
	_, _ = fmt.Fprintf(slow, "POST %s/chat/stream HTTP/1.1\r\nHost: parley\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		ACP, ada.Token, len(body))
	answer := bufio.NewReader(slow)
	status, _ := answer.ReadString('\n')
	Contains(t, "the sign that the request is being read", status, "100 Continue")

	old.Signal(syscall.SIGTERM)
	Eventually(t, "the heir has every shard", func() bool { return len(chaos.OwnedBy(heir)) == chat.Shards })
	ada.Chat(JSON{"message": "pooled"}).Finish().Want("chunk done")
	if _, err := ada.Try(http.MethodGet, "/healthz", nil); !errors.Is(err, syscall.ECONNREFUSED) { //nolint:bodyclose // there is no response
		t.Errorf("the pooled connection was kept, or a new one taken: %v", err)
	}
	_, _ = io.WriteString(slow, body)
	rest, _ := io.ReadAll(answer)
	Contains(t, "the answer to the slow request", string(rest), `"status":"success"`)
	Equal(t, "the exit code", old.ExitCode(), 0)
}

func TestANodeTakesBackWhatItsHeirLeaves(t *testing.T) {
	r := newRig(t, 1, patient)
	ada, first := r.nodes[0].As("ada"), r.nodes[0]
	// Of this many shards, a second node is all but sure to be given one.
	var streams []*Stream
	var mores []chan<- string
	ids := chaos.OwnedBy(first)[:32]
	for _, id := range ids {
		mores = append(mores, r.Model.Hold("one "))
		streams = append(streams, ada.Chat(say(id, "count")).UntilText("one "))
	}
	r.Configure("limits: {shutdown_grace: 100ms}")
	second := r.Cluster.Launch(1).Ready()
	Eventually(t, "the new node has shards that the first is finishing", func() bool {
		status := chaos.Status(second)
		return status.Get("unowned").Int() == 0 && status.Get("nodes.0.finishing.#").Int() > 0
	})
	second.Stop()
	chaos.Balanced(t, first)
	for i, stream := range streams {
		ada.Chat(say(neighbour(ids[i]), "hello")).Finish().Want("chunk done")
		close(mores[i])
		stream.Finish().Want("chunk done")
	}
}

func TestARollingRestartBehindNginxFailsNoTurn(t *testing.T) {
	r := newRig(t, 3, patient)
	r.Tools.Handle("note", func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(20 * time.Millisecond) // so that calls are in flight at every move
		_, _ = w.Write([]byte("{}"))
	})
	site, err := os.ReadFile("../../docs/deploy/nginx.conf")
	if err != nil {
		t.Fatal(err)
	}
	ada := chaos.BehindNginx(t, r.nodes[0].As("ada"), func(address string) string {
		return strings.NewReplacer("listen 8080", "listen "+address, "resolver ", "# ",
			"node1:8080 resolve", r.Wiring[0].HTTP, "node2:8080 resolve", r.Wiring[1].HTTP, "node3:8080 resolve", r.Wiring[2].HTTP).Replace(string(site))
	})
	Equal(t, "a socket through the proxy", ada.Socket().Sync().Err, nil)
	var (
		clients sync.WaitGroup
		ended   atomic.Bool
		turns   atomic.Int64
		failed  sync.Map
	)
	defer clients.Wait()
	defer ended.Store(true)
	for client := range int64(12) {
		clients.Go(func() {
			for !ended.Load() {
				request := JSON{"conversationId": 1 + client/2, "message": addNote, "clientMsgId": strconv.FormatInt(turns.Add(1), 10)}
				reply := ada.Do(http.MethodPost, ACP+"/chat/stream", request)
				if !strings.Contains(reply.Body, `"status":"success"`) || strings.Contains(reply.Body, "outcomeUnknown") {
					failed.Store(reply.Body, true)
				}
			}
		})
	}
	for i := range r.nodes {
		r.nodes[i].Stop()
		r.nodes[i] = r.Cluster.Launch(i)
		chaos.Balanced(t, r.nodes...)
	}
	ended.Store(true)
	clients.Wait()
	t.Logf("%d turns", turns.Load())
	for failure := range failed.Range {
		t.Errorf("a turn failed: %q", failure)
	}
	Equal(t, "tool calls", len(r.Tools.Calls("note")), int(turns.Load()))
}
