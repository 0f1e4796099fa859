package fakemodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

func parseChat(body []byte) *Request {
	request := &Request{Body: body}
	for _, tool := range gjson.GetBytes(body, "tools").Array() {
		request.Tools = append(request.Tools, tool.Get("function.name").Str)
	}
	for _, m := range gjson.GetBytes(body, "messages").Array() {
		message := Message{Role: m.Get("role").Str, Text: m.Get("content").Str, CallID: m.Get("tool_call_id").Str}
		for _, call := range m.Get("tool_calls").Array() {
			message.Calls = append(message.Calls, Call{call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Str})
		}
		if message.Role == "system" {
			request.System = message.Text
		} else {
			request.Messages = append(request.Messages, message)
		}
	}
	return request
}

func (w *wire) streamChat(reply Reply) {
	finish := "stop"
	if len(reply.Calls) > 0 && !w.stopsAfterCalls {
		finish = "tool_calls"
	}
	if finish = cmp.Or(reply.Finish, finish); w.unstreamed {
		w.answerWhole(reply, finish)
		return
	}
	w.write("%s", w.preamble)
	w.delta(object{"role": "assistant", "content": ""})
	w.think(reply.Thinking)
	if !w.speak(reply, w.say) {
		return
	}
	for i, call := range reply.Calls {
		w.call(i, call)
	}
	last := []object{{"index": 0, "delta": object{}, "finish_reason": finish}}
	switch {
	case reply.Cut:
		panic(http.ErrAbortHandler)
	case reply.Fail:
		w.write("%s\n\n", cmp.Or(w.failure, `data: {"error":{"message":"The server had an error.","type":"server_error"}}`))
	case w.neverFinishes:
	case w.usageWithFinish:
		w.chunk(last, w.usage())
	default:
		if w.chunk(last, nil); gjson.GetBytes(w.request.Body, "stream_options.include_usage").Bool() {
			w.chunk([]object{}, w.usage())
		}
	}
	w.write("data: [DONE]\n\n")
}

func (w *wire) usage() object {
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	maps.Copy(usage, w.moreUsage)
	return usage
}

func (w *wire) chunk(choices []object, usage object) {
	chunk := encode(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "fake", "choices": choices, "usage": usage})
	if w.obfuscates {
		chunk = chunk[:len(chunk)-1] + `,"obfuscation":"` + "Xk3Zq9w"[w.sent%8:] + `"}`
	}
	w.write("data: %s\n\n", chunk)
}

func (w *wire) delta(delta object) {
	w.chunk([]object{{"index": 0, "delta": delta, "finish_reason": nil}}, nil)
}

func (w *wire) say(text string) {
	raw := func(piece string) {
		w.write(`data: {"choices":[{"index":0,"delta":{"content":"%s"}}]}`+"\r\n\r\n", piece)
	}
	switch w.splits {
	case inUnits:
		for _, unit := range utf16.Encode([]rune(text)) {
			raw(fmt.Sprintf(`\u%04x`, unit))
		}
	case inBytes:
		for _, c := range []byte(text) {
			if c < 0x80 {
				w.delta(object{"content": string(rune(c))})
			} else {
				raw(string([]byte{c}))
			}
		}
	default:
		w.delta(object{"content": text})
	}
}

func (w *wire) think(thinking string) {
	switch {
	case w.signsReasoning && thinking != "":
		for _, part := range fragments(thinking) {
			w.delta(object{"reasoning": part, "reasoning_details": []object{{"type": "reasoning.text", "text": part, "index": 0}}})
		}
		w.delta(object{"reasoning_details": []object{{"type": "reasoning.text", "signature": Signature(thinking), "index": 0}}})
	case w.alwaysReasons || w.reasoning != "" && thinking != "":
		w.delta(object{w.reasoning: thinking})
	}
}

func (w *wire) call(i int, call Call) {
	send := func(part object) {
		if w.reshape != nil {
			w.reshape(part)
		}
		w.delta(object{"tool_calls": []object{part}})
	}
	first := object{"index": i, "id": cmp.Or(call.ID, fmt.Sprint("call_", i)), "type": "function", "function": object{"name": call.Name, "arguments": ""}}
	if w.signsCalls && i == 0 {
		first["extra_content"] = object{"google": object{"thought_signature": Signature(call.Name)}}
	}
	if w.wholeCalls {
		first["function"] = object{"name": call.Name, "arguments": call.Arguments}
		send(first)
		return
	}
	send(first)
	for _, part := range fragments(call.Arguments) {
		send(object{"index": i, "function": object{"arguments": part}})
	}
}

func (w *wire) answerWhole(reply Reply, finish string) {
	var calls []object
	for i, call := range reply.Calls {
		calls = append(calls, object{"id": fmt.Sprint("call_", i), "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
	}
	answer := object{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "fake", "usage": w.usage(), "choices": []object{
		{"index": 0, "finish_reason": finish, "message": object{"role": "assistant", "content": strings.Join(reply.Text, ""), "tool_calls": calls}},
	}}
	if reply.Fail {
		answer = object{"error": object{"message": "The upstream server failed.", "code": http.StatusBadGateway}}
	}
	text, _ := json.MarshalIndent(answer, "", "  ")
	if reply.Cut {
		text = text[:len(text)/2]
	}
	w.w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.write("%s\n", text)
}
