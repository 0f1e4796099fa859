package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/models"
)

const reasoningContent = "reasoning_content"

// decoder reads the chunks of one reply.
type decoder struct {
	mustFinish    bool
	assumedFinish bool

	completion chat.Completion
	spoke      bool
	calls      []*partialCall
	details    []*detail
	kept       int
	// reasoningField is where the server puts its reasoning, even if that is empty.
	reasoningField string

	pattern         models.Pattern
	patternThinking bool
}

// state is a completion's State.
type state struct {
	Field   string    `json:"field,omitempty"`
	Details []*detail `json:"details,omitempty"`
}

// NewDecoder returns a decoder for one reply.
func NewDecoder() models.Decoder { return &decoder{} }

// Decode implements models.Decoder.
func (d *decoder) Decode(data []byte, into *models.Gathered) (end bool, err error) {
	target := &into.Text
	if d.patternThinking {
		target = &into.Thinking
	}
	if d.pattern.Append(target, data) {
		return false, nil
	}
	d.pattern.Forget()
	if string(data) == "[DONE]" {
		d.assumeFinish()
		return true, nil
	}
	event := string(data)
	if !gjson.Valid(event) {
		return false, models.ErrNotJSON
	}
	var choice, failure gjson.Result
	root := gjson.Parse(event)
	for key, value := range root.ForEach {
		switch {
		case value.Type == gjson.Null:
		case key.Str == "error":
			failure = value
		case key.Str == "object" && value.Str == "error": // vLLM
			failure = root
		case key.Str == "choices":
			choice = value.Get("0")
		case key.Str == "usage" && value.IsObject():
			d.completion.Usage = usageOf(value)
		}
	}
	if failure.Exists() {
		return false, models.Reported(failure.Raw)
	}
	return false, d.addChoice(event, choice, into)
}

func usageOf(usage gjson.Result) chat.Usage {
	input, details := usage.Get("prompt_tokens").Int(), usage.Get("prompt_tokens_details")
	return chat.Usage{
		InputTokens: input,
		// Gemini counts thinking in the total only.
		OutputTokens:     max(usage.Get("completion_tokens").Int(), usage.Get("total_tokens").Int()-input),
		CacheReadTokens:  max(details.Get("cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int()),
		CacheWriteTokens: max(details.Get("cache_write_tokens").Int(), details.Get("cache_creation_input_tokens").Int()),
	}
}

func (d *decoder) addChoice(event string, choice gjson.Result, into *models.Gathered) error {
	var delta gjson.Result
	for key, value := range choice.ForEach {
		switch {
		case key.Str == "delta", key.Str == "message" && !delta.Exists():
			delta = value
		case key.Str == "error" && value.Type != gjson.Null:
			return models.Reported(value.Raw)
		case key.Str == "finish_reason" && value.Str != "":
			d.completion.Finish = finishOf(value.Str)
		}
	}
	var text, thinking gjson.Result
	carriers := 0 // of things that must not be skipped in the next chunk
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content", "refusal":
			if value.Str != "" {
				text, into.Text, d.spoke, carriers = value, models.AppendText(into.Text, value), true, carriers+1
			}
		case reasoningContent, "reasoning":
			if value.Type == gjson.String && d.reasoningField != reasoningContent {
				d.reasoningField = strings.Clone(key.Str)
			}
			if value.Str != "" {
				thinking, carriers = value, carriers+1 // vLLM sends both, with one text
			}
		case "tool_calls", "reasoning_details":
			add := d.addCall
			if key.Str != "tool_calls" {
				add = d.addDetail
			}
			for _, part := range value.Array() {
				add(part)
				if carriers, d.kept = carriers+2, d.kept+len(part.Raw); max(len(d.calls), len(d.details)) > models.MaxParts || d.kept > models.MaxKeptBytes {
					return models.ErrTooMuch
				}
			}
		}
	}
	into.Thinking = models.AppendText(into.Thinking, thinking)
	if carriers == 1 {
		if d.patternThinking = thinking.Exists(); d.patternThinking {
			text = thinking
		}
		d.pattern.Learn(event, text)
	}
	return nil
}

const finishFailed = "error"

func finishOf(reason string) string {
	switch reason = strings.ToLower(reason); {
	case reason == "length" || reason == "max_tokens" || reason == "model_length":
		return chat.FinishLength
	case strings.HasPrefix(reason, "content_filter") || reason == "safety" || reason == "recitation":
		return chat.FinishFiltered
	case strings.Contains(reason, "error") || strings.Contains(reason, "malformed") || reason == "abort" || reason == "insufficient_system_resource":
		return finishFailed
	case reason == "tool_calls":
		return chat.FinishCalls
	default:
		return chat.FinishStop
	}
}

// assumeFinish takes [DONE] for the end of a reply that looks whole, from a server that never says more.
func (d *decoder) assumeFinish() {
	partial := slices.ContainsFunc(d.calls, func(call *partialCall) bool { return !gjson.ValidBytes(call.arguments) })
	if d.assumedFinish = d.completion.Finish == "" && !d.mustFinish && !partial && (d.spoke || len(d.calls) > 0); d.assumedFinish {
		d.completion.Finish = chat.FinishStop
	}
}

// Finish implements models.Decoder.
func (d *decoder) Finish() (*chat.Completion, error) {
	for _, call := range d.calls {
		d.completion.Calls = append(d.completion.Calls, chat.RawCall{Name: call.name, Arguments: models.Valid(call.arguments), State: call.state})
	}
	if len(d.calls) > 0 && (d.reasoningField != "" || d.details != nil) {
		d.completion.State, _ = json.Marshal(state{d.reasoningField, d.details}) // made of valid JSON
	}
	if finish := d.completion.Finish; finish == "" || finish == finishFailed {
		return &d.completion, fmt.Errorf("%w: its finish_reason is %s", models.ErrUnfinished, cmp.Or(finish, "missing"))
	}
	return &d.completion, nil
}
