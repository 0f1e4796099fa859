package api

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/subscriber"
)

// Stream is the sink of one server-sent event stream.
type Stream struct {
	*subscriber.Backlog
	limits *chat.Limits
	wake   chan struct{}
}

// Encoder appends an event in some protocol's framing, or nothing.
type Encoder func(dst []byte, event *chat.Event) []byte

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// NewStream returns a sink to pass to Turns, and then to Serve.
func (c *Core) NewStream() *Stream {
	s := &Stream{limits: &c.Limits, wake: make(chan struct{}, 1)}
	s.Backlog = subscriber.NewBacklog(c.Limits.SubscriberBytes, func() {
		select {
		case s.wake <- struct{}{}:
		default:
		}
	})
	return s
}

// Identify sets the headers that name what was stored.
func Identify(w http.ResponseWriter, run *chat.Run) {
	header := w.Header()
	header["X-Run-Id"] = []string{run.ID}
	header["X-Conversation-Id"] = []string{strconv.FormatInt(run.Key.ID, 10)}
	header["X-Message-Id"] = []string{strconv.FormatInt(run.MessageID, 10)}
}

// Serve writes the run's events until its done or error, and closes the receipt.
// A stream that is cut off for any other reason gets an error event too.
func (s *Stream) Serve(w http.ResponseWriter, r *http.Request, receipt *actors.Receipt, encode Encoder) {
	defer receipt.Close()
	Identify(w, receipt.Run)
	header := w.Header()
	header["Content-Type"] = []string{"text/event-stream; charset=utf-8"}
	header["Cache-Control"] = []string{"no-cache, no-transform"}
	header["X-Accel-Buffering"] = []string{"no"}

	control := http.NewResponseController(w)
	heartbeat := time.NewTimer(s.limits.Heartbeat)
	defer heartbeat.Stop()
	var (
		events []*chat.Event
		closed bool
		reason error
	)
	for quiet := false; ; {
		if events, closed, reason = s.Take(events); reason != nil {
			run := receipt.Run
			events = append(events, &chat.Event{Name: chat.EventError, ConversationID: run.Key.ID, RunID: run.ID, Data: chat.Public(reason).AsFailure(run.ID, run.Trace.ID)})
		}
		_ = control.SetWriteDeadline(time.Now().Add(s.limits.ClientTimeout)) // every connection supports it
		wrote, err := writeEvents(w, events, encode, quiet)
		if err != nil || closed || control.Flush() != nil {
			return
		}
		if wrote {
			heartbeat.Reset(s.limits.Heartbeat)
		}
		select {
		case <-s.wake:
			quiet = false
		case <-heartbeat.C:
			quiet = true
		case <-r.Context().Done():
			return
		}
	}
}

func writeEvents(w http.ResponseWriter, events []*chat.Event, encode Encoder, quiet bool) (wrote bool, err error) {
	const worthKeeping = 64 << 10
	buffer := buffers.Get().(*[]byte)
	out := (*buffer)[:0]
	if quiet {
		out = append(out, ": still here\n\n"...)
	}
	for _, event := range events {
		out = encode(out, event)
	}
	_, err = w.Write(out)
	if cap(out) <= worthKeeping {
		*buffer = out
		buffers.Put(buffer)
	}
	return len(out) > 0, err
}
