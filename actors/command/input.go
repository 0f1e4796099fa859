package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
)

// NewCall gives a model's call Parley's own id, the tool's configured name and a canonical input.
func (c *Catalog) NewCall(raw chat.RawCall) chat.Call {
	call := chat.Call{ID: "call_" + ulid.Make().String(), Name: raw.Name, Input: json.RawMessage("{}"), State: raw.State}
	if known := c.current().byWire[raw.Name]; known != nil && c.Find(raw.Name) == nil {
		call.Name = known.Name
	}
	if input, err := Canonical([]byte(cmp.Or(strings.TrimSpace(raw.Arguments), "{}"))); err != nil {
		call.Malformed = raw.Arguments
	} else {
		call.Input = input
	}
	return call
}

// Canonical re-encodes a JSON object, so that a repeated key cannot mean one
// thing to the schema or the approver and another to the tool. Numbers keep their digits.
func Canonical(input []byte) (json.RawMessage, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	if chat.TooDeep(input) || !json.Valid(input) || decoder.Decode(&object) != nil || object == nil {
		return nil, errors.New("the input is not a JSON object")
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(object)
	return bytes.TrimSpace(encoded.Bytes()), err
}

// Validate checks an input against the tool's schema.
func (k *Known) Validate(input json.RawMessage) error {
	var value any
	if err := json.Unmarshal(input, &value); err != nil {
		return err
	}
	return k.schema.Validate(value)
}
