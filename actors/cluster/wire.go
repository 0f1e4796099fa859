package cluster

import (
	"bytes"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

// The rules in chat/wire.go hold for these types too.

//go:generate go run github.com/tinylib/msgp@v1.6.5 -io=false -tests=false -unexported

//msgp:timezone utc
//msgp:vartuple frame message call answer

// bodyBytes is where a body ends, after the message that passes it.
const bodyBytes = 256 << 10

// A frame is a link's state, and perhaps a body of messages.
type frame struct {
	From, Address, To string
	// Seq numbers the body, or the next one if there is none. First is the oldest that can still be sent again.
	Seq, First int64
	// Ack is the number of the body that the sender expects next. Missing says that it has seen a later one.
	Ack     int64
	Missing bool
	// Stamp is the sender's clock, and Echo the last stamp that it received.
	Stamp, Echo int64
	// Sidebars says that the sender has users who watch their lists of conversations.
	Sidebars bool
	// Body follows the other fields as it is, which spares it two copies.
	Body []byte `msg:"-"`
}

// A message has one of its fields set.
type message struct {
	Call    *call
	Answer  *answer
	Update  *chat.Update
	Unwatch *chat.Key
}

type call struct {
	ID      uint64
	Request *chat.Request
	// Passed is the epoch of a finisher that does not have the conversation.
	Passed int64
	// Audience is how many subscribers the caller has. With any, it wants the conversation's updates.
	Audience int
	// Expires keeps a call that was stuck in a link from being carried out long after its caller gave up.
	Expires time.Time
}

type answer struct {
	ID     uint64
	Reply  *chat.Reply
	Error  *chat.Error
	Passed int64
}

func (f *frame) encode() []byte {
	encoded, _ := f.MarshalMsg(make([]byte, 0, f.Msgsize()+len(f.Body))) // plain data always encodes
	return append(encoded, f.Body...)
}

func frameOf(encoded []byte) (f *frame, err error) {
	f = new(frame)
	f.Body, err = f.UnmarshalMsg(encoded)
	return f, err
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

func bodiesOf(messages []message) (bodies [][]byte) {
	body := scratch.Get().(*[]byte)
	defer scratch.Put(body)
	for len(messages) > 0 {
		for *body = (*body)[:0]; len(messages) > 0 && len(*body) < bodyBytes; messages = messages[1:] {
			*body, _ = messages[0].MarshalMsg(*body)
		}
		bodies = append(bodies, bytes.Clone(*body))
	}
	return bodies
}

func messagesOf(body []byte, each func(*message)) (err error) {
	for len(body) > 0 {
		var m message
		if body, err = m.UnmarshalMsg(body); err != nil {
			return err
		}
		each(&m)
	}
	return nil
}
