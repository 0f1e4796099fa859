package ws

import (
	"encoding/json"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/actors/chat"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// reply is a frame that is not one of a conversation's events.
type reply struct {
	Type      string          `json:"type"`
	RequestID json.RawMessage `json:"requestId,omitempty"`
	Data      any             `json:"data"`
}

// A promise keeps a reply's place in the backlog, ahead of the events that its request causes.
type promise struct {
	kept atomic.Pointer[reply]
}

// push queues a *reply or a *promise.
func (s *socket) push(frame any) {
	if !s.backlog.Push(&chat.Event{Data: frame}) {
		s.hangUp(chat.ErrTooSlow)
	}
}

// flush writes what is waiting, in one system call. A stuck socket is skipped unless this is its last flush.
func (s *socket) flush(last bool) {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	if !last && s.wire.stuck() {
		return
	}
	const worthKeeping = 64 << 10
	buffer := buffers.Get().(*[]byte)
	out, whole := s.appendBatch((*buffer)[:0])
	if whole {
		// Taken first and written last, a line never overtakes what was pushed before it.
		lines := s.takeSidebar()
		s.batch, _, _ = s.backlog.Take(s.batch)
		for _, line := range lines {
			s.batch = append(s.batch, &chat.Event{Data: &reply{Type: "conversation_updated", Data: line}})
		}
		out, _ = s.appendBatch(out)
	}
	if s.pingDue.Swap(false) {
		out = appendFrame(out, finalPing, nil)
	}
	_, _ = s.wire.Write(out)
	if *buffer = out; cap(out) <= worthKeeping {
		buffers.Put(buffer)
	}
}

// appendBatch reports false if it has to stop at a promise.
func (s *socket) appendBatch(out []byte) (_ []byte, whole bool) {
	const worthKeeping = 64
	for ; s.written < len(s.batch); s.written++ {
		frame := frameOf(s.batch[s.written])
		if frame == nil {
			return out, false
		}
		out = appendFrame(out, finalText, frame)
	}
	clear(s.batch)
	if s.batch, s.written = s.batch[:0], 0; cap(s.batch) > worthKeeping {
		s.batch = nil
	}
	return out, true
}

// frameOf returns nil for a promise that is not kept yet.
func frameOf(event *chat.Event) []byte {
	switch data := event.Data.(type) {
	case *reply:
		return event.JSON()
	case *promise:
		if kept := data.kept.Load(); kept != nil {
			return (&chat.Event{Data: kept}).JSON()
		}
		return nil
	default:
		return event.Frame(encode)
	}
}

// encode adds the ids to the event's data, unless they are there already.
func encode(event *chat.Event) []byte {
	data := event.JSON()
	frame := append(make([]byte, 0, len(data)+144), `{"type":"`...)
	frame = append(frame, event.Name...)
	if event.Cursor != (chat.Cursor{}) {
		frame = event.Cursor.Append(append(frame, `","id":"`...))
	}
	frame = append(frame, `","data":{`...)
	if event.Name != chat.EventDone {
		frame = append(strconv.AppendInt(append(frame, `"conversationId":`...), event.ConversationID, 10), ',')
		if event.RunID != "" && event.Name != chat.EventError && event.Name != chat.EventMessage {
			frame = append(append(append(frame, `"runId":"`...), event.RunID...), `",`...)
		}
	}
	return append(append(frame, data[1:]...), '}')
}
