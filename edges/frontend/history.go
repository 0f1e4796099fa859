package frontend

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

// A posted history grows with every turn and holds whole tool results, so it is
// read one message at a time and let go. Its sizes are multiples of limits.request_bytes.
const (
	messageFactor = 16
	historyFactor = 256
	maxMessages   = 100_000
)

// ReadHistory passes each element of the body's messages to visit, and decodes its other fields into rest.
func ReadHistory(r *http.Request, limits *chat.Limits, rest any, visit func(message gjson.Result) error) error {
	h := history{limit: int64(limits.RequestBytes), visit: visit, window: io.LimitedReader{R: r.Body}}
	h.decoder = json.NewDecoder(&h.window)
	if r.ContentLength > historyFactor*h.limit {
		return h.tooLong()
	}
	fields, err := h.read()
	switch _, malformed := errors.AsType[*json.SyntaxError](err); {
	case err == nil:
		return api.Unmarshal(fields, rest)
	case chat.Public(err) != chat.ErrInternal:
		return err
	case h.window.N <= 0:
		return h.tooLong()
	case malformed:
		return chat.ErrInvalid.Withf("the JSON is malformed: %v", err)
	default:
		return chat.ErrInvalid.Withf("the request body is not a whole JSON object")
	}
}

type history struct {
	limit   int64
	visit   func(gjson.Result) error
	window  io.LimitedReader // how much more the decoder may buffer for one value
	decoder *json.Decoder
	value   json.RawMessage
}

// read returns the body without its messages.
func (h *history) read() ([]byte, error) {
	if err := h.expect('{', "the JSON must be an object"); err != nil {
		return nil, err
	}
	fields, size := map[string]json.RawMessage{}, 0
	for h.decoder.More() {
		token, err := h.decoder.Token()
		if err != nil {
			return nil, err
		}
		name, _ := token.(string) // the decoder allows only a string here
		if name == "messages" {
			err = h.messages()
		} else if err = h.next(); err == nil {
			fields[name], h.value = h.value, nil
		}
		if err != nil {
			return nil, err
		}
		if size += len(name) + len(fields[name]); int64(size) > h.limit {
			return nil, chat.ErrTooLarge.Withf("besides its messages, a request body is at most %d bytes (limits.request_bytes)", h.limit)
		}
	}
	if _, err := h.decoder.Token(); err != nil {
		return nil, err
	}
	// Only at the body's end does net/http lift the read deadline and watch for the client leaving.
	if _, err := h.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, chat.ErrInvalid.Withf("the JSON is malformed: something follows the object")
	}
	var rest bytes.Buffer
	encoder := json.NewEncoder(&rest)
	encoder.SetEscapeHTML(false) // a model reads the page context
	err := encoder.Encode(fields)
	return rest.Bytes(), err
}

func (h *history) messages() error {
	if err := h.expect('[', "messages must be an array"); err != nil {
		return err
	}
	for count := 0; h.decoder.More(); count++ {
		if count == maxMessages {
			return h.tooLong()
		}
		if err := h.next(); err != nil {
			return err
		}
		if err := h.visit(gjson.ParseBytes(h.value)); err != nil {
			return err
		}
	}
	_, err := h.decoder.Token()
	return err
}

func (h *history) expect(bracket json.Delim, otherwise string) error {
	h.widen()
	token, err := h.decoder.Token()
	if err == nil && token != bracket {
		return chat.ErrInvalid.Withf("%s", otherwise)
	}
	return err
}

func (h *history) next() error {
	h.widen()
	return h.decoder.Decode(&h.value)
}

func (h *history) widen() {
	h.window.N = min(messageFactor*h.limit, historyFactor*h.limit-h.decoder.InputOffset())
}

func (h *history) tooLong() error {
	return chat.ErrTooLarge.Withf("a posted history is at most %d messages and %d bytes, and %d bytes a message (multiples of limits.request_bytes); only the last message needs to be posted",
		maxMessages, historyFactor*h.limit, messageFactor*h.limit)
}

// Message is what a user typed.
type Message struct {
	ID, Text string
	// MayBeEdited says that the client reuses a message's id when its text is changed.
	MayBeEdited bool
}

// ParseMessage reads a user's message, whose content is a string or parts.
func ParseMessage(raw string) (*Message, error) {
	var posted struct {
		ID      string          `json:"id"`
		Content json.RawMessage `json:"content"`
		Parts   json.RawMessage `json:"parts"`
	}
	if err := api.Unmarshal([]byte(raw), &posted); err != nil {
		return nil, err
	}
	if posted.Parts != nil {
		posted.Content = posted.Parts
	}
	content := gjson.ParseBytes(posted.Content)
	if !content.IsArray() {
		return &Message{ID: posted.ID, Text: content.Str}, nil
	}
	var text strings.Builder
	for _, part := range content.ForEach {
		if kind := part.Get("type").Str; kind != "text" {
			return nil, chat.ErrInvalid.Withf("only text can be sent, and the message has a part of type %.40q", kind)
		}
		if text.Len() > 0 {
			text.WriteByte('\n')
		}
		text.WriteString(part.Get("text").Str)
	}
	return &Message{ID: posted.ID, Text: text.String()}, nil
}
