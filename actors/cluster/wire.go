package cluster

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"reflect"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/parley/parley/actors/chat"
)

// Everything is MessagePack, which unlike the JSON form has every exported field.
// Field names are left out for a peer with the same schema, which halves the cost.
// Any other gets them, so that nodes of two versions can talk during an upgrade.

// bodyBytes is where a body ends, after the message that passes it.
const bodyBytes = 256 << 10

// A frame is a link's state, and perhaps a body of messages.
type frame struct {
	From, Address, To string
	Schema            uint64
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
	Body []byte `msgpack:"-"`
}

func (f *frame) encode() []byte {
	encoded := bytes.NewBuffer(make([]byte, 0, 256+len(f.Body)))
	encode(encoded, f, false)
	return append(encoded.Bytes(), f.Body...)
}

func frameOf(encoded []byte) (*frame, error) {
	f, rest := new(frame), bytes.NewBuffer(encoded)
	err := decode(rest, f)
	f.Body = rest.Bytes()
	return f, err
}

// A message has one of its fields set.
type message struct {
	Call    *call        `msgpack:",omitempty"`
	Answer  *answer      `msgpack:",omitempty"`
	Update  *chat.Update `msgpack:",omitempty"`
	Unwatch *chat.Key    `msgpack:",omitempty"`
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

func init() {
	// Clients see times in UTC on every node. The library would decode them as local.
	msgpack.Register(time.Time{}, nil, func(decoder *msgpack.Decoder, into reflect.Value) error {
		moment, err := decoder.DecodeTime()
		*into.Addr().Interface().(*time.Time) = moment.UTC()
		return err
	})
}

// schema is a digest of every field that a message can hold.
var schema = sync.OnceValue(func() uint64 {
	digest, seen := fnv.New64a(), map[reflect.Type]bool{}
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		_, _ = fmt.Fprintln(digest, t, t.Kind())
		switch kind := t.Kind(); {
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			describe(t.Elem())
		case kind == reflect.Struct && !seen[t]:
			seen[t] = true
			for field := range t.Fields() {
				if field.IsExported() {
					_, _ = fmt.Fprintln(digest, t, field.Name)
					describe(field.Type)
				}
			}
		}
	}
	describe(reflect.TypeFor[message]())
	return digest.Sum64()
})

func encode(to *bytes.Buffer, value any, nameless bool) {
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(to)
	encoder.UseCompactInts(true)
	encoder.UseArrayEncodedStructs(nameless)
	if err := encoder.Encode(value); err != nil {
		panic(err) // plain data always encodes
	}
}

func decode(from *bytes.Buffer, into any) error {
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(from)
	return decoder.Decode(into)
}

var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func bodiesOf(messages []message, nameless bool) (bodies [][]byte) {
	body := scratch.Get().(*bytes.Buffer)
	defer scratch.Put(body)
	for len(messages) > 0 {
		for body.Reset(); len(messages) > 0 && body.Len() < bodyBytes; messages = messages[1:] {
			encode(body, &messages[0], nameless)
		}
		bodies = append(bodies, bytes.Clone(body.Bytes()))
	}
	return bodies
}

func messagesOf(body []byte, each func(*message)) error {
	for rest := bytes.NewBuffer(body); rest.Len() > 0; {
		var m message
		if err := decode(rest, &m); err != nil {
			return err
		}
		each(&m)
	}
	return nil
}

// portable returns the request in a form that keeps its meaning: a pointer to no rules would arrive as no pointer.
func portable(request *chat.Request) *chat.Request {
	copied := *request
	if edit := request.Edit; edit != nil && edit.Rules != nil && *edit.Rules == nil {
		copied.Edit = new(*edit)
		copied.Edit.Rules = &[]chat.Rule{}
	}
	return &copied
}
