package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// The usage that every reply reports.
const (
	InputTokens  = 100
	OutputTokens = 10
)

type object = map[string]any

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (s *Server) chatCompletions(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := parseChat(body)
	request.Header = r.Header
	if err := request.validate(); err != nil {
		s.t.Errorf("the model refused a request: %v\n%.2000s", err, body)
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	reply := s.replyTo(request)
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		refuse(w, reply.Status, "scripted failure")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	streamChat(w, r, reply)
}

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

func (r *Request) validate() error {
	if !json.Valid(r.Body) || len(r.Messages) == 0 || r.Last().Role == "assistant" {
		return errors.New("there is nothing to answer")
	}
	for i, name := range r.Tools {
		if !toolName.MatchString(name) || slices.Index(r.Tools, name) != i {
			return fmt.Errorf("the tool name %q is not valid or not unique", name)
		}
	}
	var unanswered []string
	for _, message := range r.Messages {
		at := slices.Index(unanswered, message.CallID)
		switch {
		case message.Role == "tool" && at < 0:
			return fmt.Errorf("the result %q follows no call", message.CallID)
		case message.Role == "tool":
			unanswered = slices.Delete(unanswered, at, at+1)
		case len(unanswered) > 0:
			return fmt.Errorf("the calls %v have no result", unanswered)
		}
		for _, call := range message.Calls {
			if !toolName.MatchString(call.Name) || call.ID == "" || len(call.ID) > 40 || !json.Valid([]byte(call.Arguments)) {
				return fmt.Errorf("the call %+v is not valid", call)
			}
			unanswered = append(unanswered, call.ID)
		}
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("the calls %v have no result", unanswered)
	}
	return nil
}

func streamChat(w http.ResponseWriter, r *http.Request, reply Reply) {
	send := func(choices []object, usage object) {
		chunk, _ := json.Marshal(object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "fake", "choices": choices, "usage": usage})
		_, _ = fmt.Fprintf(w, "data: %s\n\n", chunk)
		w.(http.Flusher).Flush()
	}
	delta := func(delta object) { send([]object{{"index": 0, "delta": delta, "finish_reason": nil}}, nil) }
	delta(object{"role": "assistant", "content": ""})
	if reply.Thinking != "" {
		delta(object{"reasoning_content": reply.Thinking})
	}
	for _, text := range reply.Text {
		delta(object{"content": text})
	}
	for open := reply.More != nil; open; {
		var text string
		select {
		case text, open = <-reply.More:
			delta(object{"content": text})
		case <-r.Context().Done():
			return
		}
	}
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		id := cmp.Or(call.ID, fmt.Sprint("call_", i))
		delta(object{"tool_calls": []object{{"index": i, "id": id, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for part := range slices.Chunk([]rune(call.Arguments), 7) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": string(part)}}}})
		}
	}
	if reply.Cut {
		panic(http.ErrAbortHandler)
	}
	send([]object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(reply.Finish, finish)}}, nil)
	send([]object{}, object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens})
	_, _ = io.WriteString(w, "data: [DONE]\n\n")
}
