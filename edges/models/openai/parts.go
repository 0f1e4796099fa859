package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/models"
)

type partialCall struct {
	index     int64
	id, name  string
	arguments []byte
	state     json.RawMessage
	// namedAgain says that the name was repeated, and no arguments have come since.
	namedAgain bool
}

// endsBefore reports whether a delta in this call's slot begins another call. With no id, the same name
// does so only once new arguments follow finished ones: a closing delta must not run a tool twice.
func (c *partialCall) endsBefore(id, name string, arguments gjson.Result) bool {
	if name != "" && c.name != "" && name != c.name {
		return true
	}
	opens := arguments.IsObject() || strings.HasPrefix(arguments.Str, "{")
	return id == "" && (name != "" || c.namedAgain) && opens && bytes.HasSuffix(bytes.TrimSpace(c.arguments), []byte("}")) && gjson.ValidBytes(c.arguments)
}

// addCall finds the call that a delta belongs to. Servers leave out index, or
// id, or both; or give every call one index or one id; or repeat the name.
func (d *decoder) addCall(delta gjson.Result) {
	index, id, function := delta.Get("index"), delta.Get("id").Str, delta.Get("function")
	name, arguments := function.Get("name").Str, function.Get("arguments")
	var call *partialCall
	for _, earlier := range slices.Backward(d.calls) {
		sameSlot := index.Type != gjson.Number || earlier.index == index.Int()
		if sameSlot && (id == "" || earlier.id == "" || earlier.id == id || name == "" && index.Type == gjson.Number) {
			call = earlier
			break
		}
	}
	if call == nil || call.endsBefore(id, name, arguments) {
		next := &partialCall{index: index.Int()}
		if call != nil && name == "" {
			next.name = call.name
		}
		call, d.calls = next, append(d.calls, next)
	}
	call.namedAgain = call.name != "" && arguments.Str == "" && (call.namedAgain || id == "" && name != "")
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
	if call.arguments = models.AppendText(call.arguments, arguments); arguments.IsObject() {
		call.arguments = append(call.arguments, arguments.Raw...)
	}
	if extra := delta.Get("extra_content"); extra.IsObject() { // Gemini's thought signature
		call.state = json.RawMessage(models.Valid([]byte(extra.Raw)))
	}
}

// A detail is one of OpenRouter's reasoning_details. It comes in fragments, and its signature covers the whole.
type detail struct {
	kind, index string
	fields      map[string]json.RawMessage
	textField   string
	text        []byte
}

func (d *decoder) addDetail(fragment gjson.Result) {
	kind, index := fragment.Get("type").Str, fragment.Get("index").Raw
	var last *detail
	if len(d.details) > 0 {
		last = d.details[len(d.details)-1]
	}
	if last == nil || last.kind != kind || last.index != index || kind != "reasoning.text" && kind != "reasoning.summary" {
		last = &detail{kind: kind, index: index, fields: map[string]json.RawMessage{}}
		d.details = append(d.details, last)
	}
	for key, value := range fragment.ForEach {
		switch {
		case key.Str == "text" || key.Str == "summary":
			last.textField, last.text = key.Str, models.AppendText(last.text, value)
		case last.fields[key.Str] == nil || value.Type != gjson.Null && value.Raw != `""`:
			last.fields[key.Str] = json.RawMessage(models.Valid([]byte(value.Raw)))
		}
	}
}

// MarshalJSON joins the fragments.
func (d *detail) MarshalJSON() ([]byte, error) {
	if d.textField != "" {
		d.fields[d.textField] = new(models.Body).Text(string(d.text)).Bytes
	}
	return json.Marshal(d.fields)
}
