package openai

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

const (
	maxCalls          = 256
	maxArgumentsBytes = 4 << 20
)

// decoder reads the chunks of one reply.
type decoder struct {
	completion chat.Completion
	calls      []*partialCall
	callBytes  int
	// Most chunks differ from the last only in their text. These hold what stands around it.
	head, tail []byte
}

type partialCall struct {
	index     int64
	id, name  string
	arguments []byte
}

func (d *decoder) decode(data []byte, into *models.Gathered) (end bool, err error) {
	if text, ok := d.likeTheLast(data); ok {
		into.Text = append(into.Text, text...)
		return false, nil
	}
	if len(data) == 0 || string(data) == "[DONE]" {
		return len(data) > 0, nil
	}
	line := string(data)
	if !gjson.Valid(line) {
		return false, errors.New("a chunk is not valid JSON")
	}
	var choice gjson.Result
	onlyText := true
	for key, value := range gjson.Parse(line).ForEach {
		switch {
		case value.Type == gjson.Null:
		case key.Str == "error":
			return false, fmt.Errorf("the stream held an error: %.500s", value.Raw)
		case key.Str == "choices":
			choice = value.Get("0")
		case key.Str == "usage":
			onlyText, d.completion.Usage = false, chat.Usage{
				InputTokens: value.Get("prompt_tokens").Int(), OutputTokens: value.Get("completion_tokens").Int(),
				CacheReadTokens: value.Get("prompt_tokens_details.cached_tokens").Int(),
			}
		}
	}
	if finish := choice.Get("finish_reason").Str; finish != "" {
		onlyText, d.completion.Finish = false, finish
	}
	delta := choice.Get("delta")
	content, calls := delta.Get("content"), delta.Get("tool_calls").Array()
	thinking := cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str)
	into.Text, into.Thinking = append(into.Text, content.Str...), append(into.Thinking, thinking...)
	if onlyText && content.Str != "" && thinking == "" && len(calls) == 0 {
		d.head, d.tail = append(d.head[:0], line[:content.Index+1]...), append(d.tail[:0], line[content.Index+len(content.Raw)-1:]...)
	}
	for _, call := range calls {
		if err := d.addCall(call); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (d *decoder) likeTheLast(data []byte) (text []byte, ok bool) {
	if text, ok = bytes.CutPrefix(data, d.head); !ok || d.head == nil {
		return nil, false
	}
	text, ok = bytes.CutSuffix(text, d.tail)
	return text, ok && bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\\') < 0
}

// addCall finds the call that a delta belongs to: servers leave out index, or id, or both.
func (d *decoder) addCall(delta gjson.Result) error {
	index, id, name := delta.Get("index"), delta.Get("id").Str, delta.Get("function.name").Str
	var call *partialCall
	for _, earlier := range d.calls {
		sameSlot := !index.Exists() || earlier.index == index.Int()
		if sameSlot && (id == "" || earlier.id == "" || earlier.id == id) {
			call = earlier
		}
	}
	if call == nil || name != "" && call.name != "" && (name != call.name || id == "" && gjson.ValidBytes(call.arguments)) {
		call = &partialCall{index: index.Int()}
		d.calls = append(d.calls, call)
	}
	arguments := delta.Get("function.arguments").String()
	call.id, call.name, call.arguments = cmp.Or(call.id, id), cmp.Or(call.name, name), append(call.arguments, arguments...)
	if d.callBytes += len(arguments); len(d.calls) > maxCalls || d.callBytes > maxArgumentsBytes {
		return errors.New("the reply's tool calls are too many or too large")
	}
	return nil
}

func (d *decoder) finish() *chat.Completion {
	for _, call := range d.calls {
		d.completion.Calls = append(d.completion.Calls, chat.RawCall{Name: call.name, Arguments: string(call.arguments)})
	}
	return &d.completion
}
