package ws

import (
	"encoding/json"
	"strconv"
	"sync"

	"github.com/parley/parley/actors/chat"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// reply is a frame that is not one of a conversation's events.
type reply struct {
	Type      string          `json:"type"`
	RequestID json.RawMessage `json:"requestId,omitempty"`
	Data      any             `json:"data"`
}

func (s *socket) push(frame *reply) { s.queue(&chat.Event{Data: frame}) }

func (s *socket) queue(event *chat.Event) {
	if !s.backlog.Push(event) {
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
	// Taken first and written last, a line never overtakes what was pushed before it.
	lines := s.takeSidebar()
	s.batch, _, _ = s.backlog.Take(s.batch)
	for _, line := range lines {
		s.batch = append(s.batch, &chat.Event{Data: &reply{Type: "conversation_updated", Data: line}})
	}
	out := s.appendBatch((*buffer)[:0])
	if s.pingDue.Swap(false) {
		out = appendFrame(out, finalPing, nil)
	}
	_, _ = s.wire.Write(out)
	if *buffer = out; cap(out) <= worthKeeping {
		buffers.Put(buffer)
	}
}

func (s *socket) appendBatch(out []byte) []byte {
	const worthKeeping = 64
	for _, event := range s.batch {
		out = appendFrame(out, finalText, frameOf(event))
	}
	clear(s.batch)
	if s.batch = s.batch[:0]; cap(s.batch) > worthKeeping {
		s.batch = nil
	}
	return out
}

func frameOf(event *chat.Event) []byte {
	if _, isReply := event.Data.(*reply); isReply {
		return event.JSON()
	}
	return event.Frame(encode)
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
