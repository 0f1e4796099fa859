package chaos

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/testkit"
)

const retryWithin = 40 * time.Millisecond

// turn is one message as its sender knows it.
type turn struct {
	conversation int64
	kind, name   string
	runID        string // once it is acknowledged
	cursor, gate string
	text         text
	status       string // how its stream ended, if it was followed to the end
}

// text is what a client shows.
type text []rune

func (t *text) String() string { return string(*t) }

func (t *text) apply(event string, data gjson.Result) error {
	switch discard := int(data.Get("discard").Int()); {
	case event == "chunk":
		*t = append(*t, []rune(data.Get("content").Str)...)
	case event == "reset" && discard > len(*t):
		return fmt.Errorf("a reset discards %d code points of %q", discard, string(*t))
	case event == "reset":
		*t = (*t)[:len(*t)-discard]
	}
	return nil
}

// caller is a client of ACP that retries everything, as the protocol allows.
type caller struct {
	*Harness
	conversation int64
	name         string
	random       *rand.Rand
	sent         int
}

func (h *Harness) newCaller(conversation, number int64, random *rand.Rand) *caller {
	return &caller{Harness: h, conversation: conversation, name: fmt.Sprintf("c%d-%d", conversation, number), random: random}
}

func (h *Harness) complain(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faulted = append(h.faulted, fmt.Sprintf(format, args...))
}

func (c *caller) newTurn(kind string) *turn {
	c.sent++
	t := &turn{conversation: c.conversation, kind: kind, name: fmt.Sprintf("%s-%d", c.name, c.sent)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.turns = append(c.turns, t)
	return t
}

func (t *turn) message() string { return t.kind + " " + t.name }

func (t *turn) acknowledge(h *Harness, runID string) {
	if t.runID != "" && t.runID != runID {
		h.complain("stored twice: %s was acknowledged as run %s and then as %s", t.name, t.runID, runID)
	}
	t.runID = runID
}

func (c *caller) load(alive, loading context.Context) {
	kinds := []string{plain, cutOnce, read, write, write, gated, gated, gated}
	for loading.Err() == nil {
		t := c.newTurn(kinds[c.random.IntN(len(kinds))])
		switch manner := c.random.IntN(10); {
		case manner == 0 && t.kind != gated:
			c.post(alive, t) // and walk away
		case manner == 1 && t.kind != gated:
			c.sendBySocket(alive, t)
		case manner == 2:
			c.post(alive, t)
			Pause(c.random, 100*time.Millisecond)
			c.insist(alive, t, request{http.MethodPost, "/runs/" + t.runID + "/cancel", nil})
			c.converse(alive, t)
		default:
			c.converse(alive, t)
		}
	}
}

type request struct {
	method, path string
	body         testkit.JSON
}

func (t *turn) start() request {
	return request{http.MethodPost, "/chat/stream", testkit.JSON{"conversationId": t.conversation, "clientMsgId": t.name, "message": t.message()}}
}

func (c *caller) post(ctx context.Context, t *turn) { c.insist(ctx, t, t.start()) }

// insist repeats a request until it is answered, and reads no stream.
func (c *caller) insist(ctx context.Context, t *turn, r request) {
	for ctx.Err() == nil {
		if body := c.send(ctx, t, r, "Prefer", "respond-async"); body != nil {
			_ = body.Close()
			return
		}
	}
}

// converse follows a turn to its end, through hang-ups, retries and gates.
func (c *caller) converse(ctx context.Context, t *turn) {
	for next, mustRepeat := t.start(), true; ctx.Err() == nil && t.status == ""; {
		r := next
		if !mustRepeat && c.random.IntN(2) == 0 {
			r = request{http.MethodGet, "/runs/" + t.runID + "/stream", nil}
		}
		body := c.send(ctx, t, r, "Last-Event-ID", t.cursor)
		if body == nil {
			continue
		}
		event, data := c.read(t, body)
		mustRepeat = true
		switch status := data.Get("status").Str; {
		case event == "done" && status == "pending":
			confirmed := c.random.IntN(3) > 0
			if confirmed {
				c.actual.approve(t.runID)
			}
			next = request{http.MethodPost, "/execute", testkit.JSON{"pendingTurnId": t.gate, "confirmed": confirmed}}
		case event == "done":
			t.status = status
		case event == "error" && data.Get("code").Str == "cancelled":
			t.status = "cancelled"
		case event == "error" && !data.Get("retryable").Bool():
			t.status = "failed"
			c.complain("%s failed for good: %s", t.name, data.Raw)
		case event != "error":
			mustRepeat = false
		}
	}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// send makes one attempt, at any node. It returns nil, after a pause, if that should be repeated.
func (c *caller) send(ctx context.Context, t *turn, r request, header, value string) io.ReadCloser {
	payload, _ := json.Marshal(r.body)
	attempt, _ := http.NewRequestWithContext(ctx, r.method, "http://"+c.Pick(c.random).address+testkit.ACP+r.path, bytes.NewReader(payload))
	attempt.Header.Set("Authorization", "Bearer "+c.token)
	attempt.Header.Set(header, value)
	response, err := client.Do(attempt)
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		if runID := response.Header.Get("X-Run-Id"); runID != "" {
			t.acknowledge(c.Harness, runID)
		}
		return response.Body
	}
	if err == nil {
		refusal, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != http.StatusServiceUnavailable && response.StatusCode != http.StatusTooManyRequests {
			c.complain("%s: %s %s was answered %d: %s", t.name, r.method, r.path, response.StatusCode, refusal)
			t.status = "refused"
		}
	}
	Pause(c.random, retryWithin)
	return nil
}

// read applies whole events until the stream ends or the caller chooses to hang up, and returns the last.
func (c *caller) read(t *turn, body io.ReadCloser) (event string, data gjson.Result) {
	defer func() { _ = body.Close() }()
	for lines, fields := bufio.NewReader(body), map[string]string{}; ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return event, data
		}
		if name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); line != "\n" || fields["event"] == "" {
			fields[name] = value
			continue
		}
		event, data, t.cursor = fields["event"], gjson.Parse(fields["data"]), fields["id"]
		clear(fields)
		if err := t.text.apply(event, data); err != nil {
			c.complain("%s: %v", t.name, err)
		}
		if event == "confirm_required" {
			t.gate = data.Get("pendingTurnId").Str
		}
		if c.random.IntN(12) == 0 {
			return event, data
		}
	}
}
