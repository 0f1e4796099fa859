package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

// What a message asks the model for. A message is its kind, a space and its name.
const (
	plain   = "plain"
	cutOnce = "cut" // the first reply breaks off, which is a retryable failure
	read    = "customer_query"
	write   = "note_add"
	gated   = "customer_archive"
)

// outside is the model and the tools, and what they saw.
type outside struct {
	mu       sync.Mutex
	attempts int
	replies  map[string]bool // every whole reply
	cut      map[string]bool
	approved map[string]bool // by run, from before the approval is sent
	unasked  []string        // runs whose gated tool ran before that
}

func newOutside(t *testing.T, w *testkit.World) *outside {
	o := &outside{replies: map[string]bool{}, cut: map[string]bool{}, approved: map[string]bool{}}
	var speakers sync.WaitGroup
	t.Cleanup(speakers.Wait)
	w.Configure("agents: {analyst: {history_messages: 6}}", "webhooks: [{url: $TOOLS/hook, secret: "+testkit.Secret+", events: [turn.completed, turn.failed]}]")
	w.Model.Script(func(r *fakemodel.Request) fakemodel.Reply {
		reply, words := o.reply(r)
		more := make(chan string, len(words))
		reply.More = more
		speakers.Go(func() {
			defer close(more)
			for _, word := range words {
				time.Sleep(rand.N(8 * time.Millisecond))
				more <- word
			}
		})
		return reply
	})
	work := func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(rand.N(50 * time.Millisecond))
		_, _ = w.Write([]byte(`{"ok":true}`))
	}
	w.Tools.Handle("query", work)
	w.Tools.Handle("note", work)
	w.Tools.Handle("archive", func(response http.ResponseWriter, r *http.Request) {
		o.noteUnasked(r.Header.Get("X-Parley-Run"))
		work(response, r)
	})
	return o
}

// reply words each attempt differently, so that text of an abandoned one cannot pass for the stored text.
func (o *outside) reply(r *fakemodel.Request) (reply fakemodel.Reply, words []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attempts++
	for i := range 6 {
		words = append(words, fmt.Sprintf("é%d😀%d ", o.attempts, i))
	}
	kind, name, _ := strings.Cut(r.Last().Text, " ")
	switch {
	case r.Last().Role == "tool" || kind == plain:
	case kind == cutOnce:
		reply.Cut, o.cut[name] = !o.cut[name], true
	default:
		reply.Calls = []fakemodel.Call{{Name: kind, Arguments: fmt.Sprintf(`{"ids":[1],"for":%q}`, name)}}
	}
	reply.Thinking = "hm…"
	o.replies[strings.Join(words, "")] = !reply.Cut
	return reply, words
}

func (o *outside) approve(runID string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.approved[runID] = true
}

func (o *outside) noteUnasked(runID string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.approved[runID] {
		o.unasked = append(o.unasked, runID)
	}
}
