package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const invalidSignature = "messages.1.content.0: Invalid `signature` in `thinking` block"

func parseMessages(body []byte, header http.Header) (*Request, error) {
	root := gjson.ParseBytes(body)
	request := &Request{Body: body, System: root.Get("system.0.text").Str}
	var faults []error
	forbid := func(broken bool, reason string) {
		if broken {
			faults = append(faults, errors.New(reason))
		}
	}
	forbid(header.Get("X-Api-Key") == "" || header.Get("Anthropic-Version") == "", "x-api-key and anthropic-version are required")
	forbid(root.Get("max_tokens").Int() < 1, "max_tokens is required")
	forbid(root.Get("messages.0.role").Str != "user", "the first message must be the user's")
	forbid(strings.Count(string(body), `"cache_control":`) > 4, "at most 4 blocks may have cache_control")
	for _, name := range root.Get("tools.#.name").Array() {
		request.Tools = append(request.Tools, name.Str)
	}
	for _, m := range root.Get("messages").Array() {
		role, results := m.Get("role").Str, 0
		reply := Message{Role: role}
		forbid(len(m.Get("content").Array()) == 0, "a message is empty")
		for i, block := range m.Get("content").Array() {
			switch text := block.Get("text").Str; block.Get("type").Str {
			case "text":
				if forbid(strings.TrimSpace(text) == "", "text blocks must hold more than white space"); role == "user" {
					request.Messages = append(request.Messages, Message{Role: role, Text: text})
				}
				reply.Text += text
			case "tool_use":
				forbid(!block.Get("input").IsObject(), "a tool's input must be an object")
				reply.Calls = append(reply.Calls, Call{block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw})
			case "tool_result":
				forbid(i != results, "results must come first in their message")
				results++
				request.Messages = append(request.Messages, Message{Role: "tool", Text: block.Get("content").Str, CallID: block.Get("tool_use_id").Str})
			}
		}
		if role == "assistant" {
			request.Messages = append(request.Messages, reply)
		}
	}
	return request, errors.Join(faults...)
}

// bound signs thinking together with the start of its conversation.
func bound(body gjson.Result, thinking string) string {
	return Signature(body.Get("system.0.text").Str + body.Get("messages.0.content.0.text").Str + thinking)
}

func thinkingBack(_ *http.Request, body gjson.Result) string {
	for _, m := range assistants(body) {
		for _, block := range m.Get(`content.#(type=="thinking")#`).Array() {
			if block.Get("signature").Str != bound(body, block.Get("thinking").Str) {
				return invalidSignature + ". The block is bound to a different conversation."
			}
		}
	}
	// With a budget for thinking, the first reply of the turn under way must begin with it.
	var first gjson.Result
	for _, m := range body.Get("messages").Array() {
		if role := m.Get("role").Str; role == "user" && m.Get(`content.#(type=="text")`).Exists() {
			first = gjson.Result{}
		} else if role == "assistant" && !first.Exists() {
			first = m.Get("content.0.type")
		}
	}
	return when(body.Get("thinking.type").Str == "enabled" && first.Exists() && !strings.HasSuffix(first.Str, "thinking"),
		"messages.1.content.0.type: Expected `thinking` or `redacted_thinking`, but found `"+first.Str+"`.")
}

func (w *wire) event(kind string, fields object) {
	fields["type"] = kind
	data := encode(fields)
	w.write("event: %s\ndata: %s%*s}\n\n", kind, data[:len(data)-1], w.sent%5, "")
}

// streamMessage sends thinking as a signed block followed by a redacted one.
func (w *wire) streamMessage(reply Reply) {
	index := -1
	stop := func() {
		if index >= 0 {
			w.event("content_block_stop", object{"index": index})
		}
	}
	start := func(block object) {
		stop()
		index++
		w.event("content_block_start", object{"index": index, "content_block": block})
	}
	delta := func(kind, field, text string) {
		w.event("content_block_delta", object{"index": index, "delta": object{"type": kind, field: text}})
	}
	w.event("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": "fake", "content": []object{}, "usage": object{
			"input_tokens": InputTokens - CachedTokens - CacheWriteTokens, "output_tokens": 1,
			"cache_read_input_tokens": CachedTokens, "cache_creation_input_tokens": CacheWriteTokens,
		},
	}})
	w.event("ping", object{})
	if reply.Thinking != "" {
		start(object{"type": "thinking", "thinking": "", "signature": ""})
		for _, part := range fragments(reply.Thinking) {
			delta("thinking_delta", "thinking", part)
		}
		delta("signature_delta", "signature", bound(gjson.ParseBytes(w.request.Body), reply.Thinking))
		start(object{"type": "redacted_thinking", "data": Signature("redacted")})
	}
	if len(reply.Text) > 0 || reply.More != nil {
		start(object{"type": "text", "text": ""})
	}
	if !w.speak(reply, func(text string) { delta("text_delta", "text", text) }) {
		return
	}
	finish := "end_turn"
	for i, call := range reply.Calls {
		finish = "tool_use"
		start(object{"type": "tool_use", "id": fmt.Sprint("toolu_", i), "name": call.Name, "input": object{}})
		for _, part := range append([]string{""}, fragments(call.Arguments)...) {
			delta("input_json_delta", "partial_json", part)
		}
	}
	switch {
	case reply.Cut:
		panic(http.ErrAbortHandler)
	case reply.Fail:
		w.event("error", object{"error": object{"type": "overloaded_error", "message": "Overloaded"}})
	default:
		stop()
		finish = cmp.Or(map[string]string{"length": "max_tokens", "content_filter": "refusal"}[reply.Finish], finish)
		w.event("message_delta", object{"delta": object{"stop_reason": finish}, "usage": object{"output_tokens": OutputTokens}})
		w.event("message_stop", object{})
	}
}
