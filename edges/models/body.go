package models

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
)

// Body is a request being written. Appending to it costs a fraction of
// encoding/json, which would check every schema and tool input again.
type Body struct {
	Bytes []byte
}

// NewBody begins with head and the prompt's tools, each of which is encoded once for the protocol.
func NewBody(head []byte, prompt *chat.Prompt, protocol string, encode func(*chat.ToolOffer) any) *Body {
	size := len(head) + prompt.Bytes()
	b := &Body{Bytes: append(make([]byte, 0, size+size/8+64*(len(prompt.Messages)+len(prompt.Tools)+4)), head...)}
	if len(prompt.Tools) > 0 {
		b.Raw(`,"tools":[`)
		for _, offer := range prompt.Tools {
			b.Item("").JSON(offer.Encoded(protocol, encode))
		}
		b.Raw("]")
	}
	return b
}

// Raw appends JSON syntax.
func (b *Body) Raw(syntax string) *Body {
	b.Bytes = append(b.Bytes, syntax...)
	return b
}

// JSON appends a value that is known to be valid.
func (b *Body) JSON(value []byte) *Body {
	b.Bytes = append(b.Bytes, value...)
	return b
}

// Item is Raw for the start of an array's element.
func (b *Body) Item(syntax string) *Body {
	if b.Bytes[len(b.Bytes)-1] != '[' {
		b.Raw(",")
	}
	return b.Raw(syntax)
}

// Text appends a string.
func (b *Body) Text(text string) *Body {
	const digits = "0123456789abcdef"
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	dst, from := append(b.Bytes, '"'), 0 //nolint:gocritic // stored below
	for i := range len(text) {
		if c := text[i]; special[c] {
			dst, from = append(dst, text[from:i]...), i+1
			if at := strings.IndexByte(escaped, c); at >= 0 {
				dst = append(dst, '\\', escapes[at])
			} else {
				dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&0xF])
			}
		}
	}
	b.Bytes = append(append(dst, text[from:]...), '"')
	return b
}

// Parameters is a tool's schema as every server accepts it: an object with properties, and
// no alternatives at the top. Those are merged, and calls are still checked against the original.
func Parameters(offer *chat.ToolOffer) map[string]json.RawMessage {
	schema, properties, seen := map[string]json.RawMessage{}, []string{}, map[string]bool{}
	collect := func(from gjson.Result) {
		for name, property := range from.Get("properties").ForEach {
			if name.Type == gjson.String && !seen[name.Str] {
				seen[name.Str], properties = true, append(properties, name.Raw+":"+property.Raw)
			}
		}
	}
	root := gjson.ParseBytes(offer.Schema)
	collect(root)
	for key, value := range root.ForEach {
		switch key.Str {
		case "oneOf", "anyOf", "allOf":
			for _, alternative := range value.Array() {
				collect(alternative)
			}
		case "", "$schema", "enum", "not":
		default:
			schema[key.Str] = json.RawMessage(value.Raw)
		}
	}
	schema["type"], schema["properties"] = json.RawMessage(`"object"`), json.RawMessage("{"+strings.Join(properties, ",")+"}")
	return schema
}
