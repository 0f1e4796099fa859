package subscriber

import (
	"context"
	"strings"
	"sync"

	"github.com/parley/parley/actors/chat"
)

// eventOverhead is what an event is taken to cost besides its data.
const eventOverhead = 128

// Backlog is the events that one connection has not been sent yet. It is a
// chat.Sink, bounded in bytes, in which text that has to wait is merged.
type Backlog struct {
	limit int
	wake  func()

	mu     sync.Mutex
	events []*chat.Event
	merged *strings.Builder // the text of the last event, once more was added to it
	bytes  int
	room   chan struct{} // closed when the events are taken, if anyone waits for that
	closed bool
	reason error
}

// NewBacklog returns a backlog that calls wake when it stops being empty, or is closed. Wake must not block.
func NewBacklog(limit int, wake func()) *Backlog { return &Backlog{limit: limit, wake: wake} }

// Push adds an event. Past the limit it closes the backlog, and drops what was waiting.
func (b *Backlog) Push(event *chat.Event) bool {
	text, isText := event.Data.(chat.Text)
	size := len(text.Content)
	if !isText {
		size = len(event.JSON())
	}
	// An entry's events come at once, so a large one must leave room for the rest, or no client could ever pass it.
	size = min(size, b.limit/4)
	b.mu.Lock()
	wasEmpty, overflow := len(b.events) == 0, b.bytes > b.limit
	switch {
	case b.closed:
		b.mu.Unlock()
		return false
	case overflow:
		b.events, b.merged = nil, nil
		b.mu.Unlock()
		b.Close(chat.ErrTooSlow)
		return false
	case isText && !wasEmpty && b.merge(event, text.Content):
		b.bytes += size
	default:
		b.seal()
		b.events, b.bytes = append(b.events, event), b.bytes+size+eventOverhead
	}
	b.mu.Unlock()
	if wasEmpty {
		b.wake()
	}
	return true
}

func (b *Backlog) merge(event *chat.Event, text string) bool {
	last := &b.events[len(b.events)-1]
	if (*last).Name != event.Name || (*last).RunID != event.RunID {
		return false
	}
	if b.merged == nil {
		b.merged = &strings.Builder{}
		b.merged.WriteString((*last).Data.(chat.Text).Content)
	}
	b.merged.WriteString(text)
	*last = event
	return true
}

// seal replaces the last event, which other sinks share, with one that has the merged text.
func (b *Backlog) seal() {
	if b.merged != nil {
		last := &b.events[len(b.events)-1]
		*last = &chat.Event{
			Name: (*last).Name, ConversationID: (*last).ConversationID, RunID: (*last).RunID, Cursor: (*last).Cursor,
			Data: chat.Text{Content: b.merged.String()},
		}
		b.merged = nil
	}
}

// Ready waits until the backlog is at most a quarter full.
func (b *Backlog) Ready(ctx context.Context) error {
	b.mu.Lock()
	if b.closed || b.bytes <= b.limit/4 {
		b.mu.Unlock()
		return nil
	}
	if b.room == nil {
		b.room = make(chan struct{})
	}
	room := b.room
	b.mu.Unlock()
	select {
	case <-room:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the backlog after the events that it holds. The first reason stands.
func (b *Backlog) Close(reason error) {
	b.mu.Lock()
	first := !b.closed
	if first {
		b.closed, b.reason = true, reason
		b.makeRoom()
	}
	b.mu.Unlock()
	if first {
		b.wake()
	}
}

// Take returns the waiting events, and whether and why no more will come. It reuses spare, the last batch.
func (b *Backlog) Take(spare []*chat.Event) (events []*chat.Event, closed bool, reason error) {
	clear(spare)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.seal()
	events, b.events, b.bytes = b.events, spare[:0], 0
	b.makeRoom()
	return events, b.closed, b.reason
}

func (b *Backlog) makeRoom() {
	if b.room != nil {
		close(b.room)
		b.room = nil
	}
}
