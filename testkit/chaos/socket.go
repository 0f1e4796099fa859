package chaos

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"sync"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/testkit"
)

// exchange opens a socket to any node, sends one frame, and passes on what arrives until take has had enough or the socket dies.
func (h *Harness) exchange(ctx context.Context, random *rand.Rand, kind string, data testkit.JSON, take func(frame gjson.Result) (more bool)) {
	defer Pause(random, retryWithin)
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + h.token}}}
	conn, _, err := websocket.Dial(ctx, "ws://"+h.Pick(random).address+"/api/im/ws", options) //nolint:bodyclose // Dial does
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	frame, _ := json.Marshal(testkit.JSON{"type": kind, "data": data})
	for err = conn.Write(ctx, websocket.MessageText, frame); err == nil; {
		if _, frame, err = conn.Read(ctx); err != nil {
			return
		}
		if parsed := gjson.ParseBytes(frame); parsed.Get("type").Str == "rejected" || !take(parsed) {
			return
		}
	}
}

func (c *caller) sendBySocket(ctx context.Context, t *turn) {
	for ctx.Err() == nil && t.runID == "" {
		c.exchange(ctx, c.random, "send", testkit.JSON{"conversationId": t.conversation, "clientMsgId": t.name, "content": t.message()}, func(frame gjson.Result) bool {
			if frame.Get("type").Str == "send_ack" {
				t.acknowledge(c.Harness, frame.Get("data.runId").Str)
			}
			return t.runID == ""
		})
	}
}

// watcher is a socket client that follows a whole conversation by its cursor.
type watcher struct {
	conversation int64
	cursor       string

	mu    sync.Mutex
	texts map[string]*text // by run
	ended map[string]bool
	seqs  []int64 // of the messages, as they came
}

// watch creates the conversation, and returns once its watcher is subscribed.
func (h *Harness) watch(ctx context.Context, running *sync.WaitGroup, conversation int64, random *rand.Rand) *watcher {
	first := h.newCaller(conversation, callersEach, random)
	first.converse(ctx, first.newTurn(plain))
	w := &watcher{conversation: conversation, texts: map[string]*text{}, ended: map[string]bool{}}
	subscribed := make(chan struct{})
	running.Go(func() {
		for ctx.Err() == nil {
			subscribe := testkit.JSON{"conversationId": conversation}
			if w.cursor != "" {
				subscribe["after"] = w.cursor
			}
			h.exchange(ctx, random, "subscribe", subscribe, func(frame gjson.Result) bool {
				if frame.Get("type").Str == "subscribed" && w.cursor == "" {
					w.cursor = frame.Get("data.cursor").Str
					close(subscribed)
				}
				if err := w.take(frame); err != nil {
					h.complain("the socket of conversation %d: %v", conversation, err)
				}
				return random.IntN(50) > 0
			})
		}
	})
	testkit.Receive(h.T, "a socket to subscribe", subscribed)
	return w
}

func (w *watcher) take(frame gjson.Result) error {
	if frame.Get("id").Str == "" {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	event, data, runID := frame.Get("type").Str, frame.Get("data"), frame.Get("data.runId").Str
	w.cursor, w.ended[runID] = frame.Get("id").Str, event == "done"
	if event == "message" {
		w.seqs = append(w.seqs, data.Get("seq").Int())
	}
	if w.texts[runID] == nil {
		w.texts[runID] = new(text)
	}
	return w.texts[runID].apply(event, data)
}

func (w *watcher) sawEnd(runID string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended[runID]
}
