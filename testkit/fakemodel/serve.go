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
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// The usage that every reply reports. In a dialect that has a cache, CachedTokens of the input come from it.
const (
	InputTokens  = 100
	OutputTokens = 10
	CachedTokens = 40
	// CacheWriteTokens of the input go to Anthropic's cache.
	CacheWriteTokens = 20
)

type object = map[string]any

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	s.mu.Lock()
	dialect, limit := s.dialect, s.context
	s.mu.Unlock()
	var request *Request
	stream := (*wire).streamChat
	if strings.HasSuffix(r.URL.Path, "/messages") {
		dialect, stream = Anthropic, (*wire).streamMessage
		request, err = parseMessages(body, r.Header)
	} else {
		request = parseChat(body)
	}
	request.Header = r.Header
	if err = errors.Join(err, request.validate()); err != nil {
		s.t.Errorf("the model refused a request: %v\n%.2000s", err, body)
		refuse(w, http.StatusBadRequest, errorOf(err.Error()))
		return
	}
	status, objection := dialect.objection(r, gjson.ParseBytes(body))
	if status == 0 && limit > 0 && request.Tokens() > limit {
		status, objection = http.StatusBadRequest, dialect.tooLong
	}
	s.mu.Lock()
	script := s.script
	if status == 0 {
		s.requests = append(s.requests, request)
	} else {
		s.refusals++
	}
	s.mu.Unlock()
	if status != 0 {
		refuse(w, status, objection)
		return
	}
	reply := script(request)
	w.Header().Set("Content-Type", "text/event-stream")
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Status != 0:
		refuse(w, reply.Status, cmp.Or(reply.Raw, errorOf("scripted failure")))
	case reply.Raw != "":
		_, _ = io.WriteString(w, reply.Raw)
	default:
		stream(&wire{w: w, r: r, Dialect: dialect, request: request}, reply)
	}
}

func refuse(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func errorOf(message string) string {
	return encode(object{"error": object{"message": message, "type": "invalid_request_error"}})
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// Tokens counts as common tokenizers roughly do: four ASCII characters, or one other, to a token.
func (r *Request) Tokens() int {
	quarters := 0
	count := func(text string) {
		for _, c := range text {
			if quarters++; c >= utf8.RuneSelf {
				quarters += 3
			}
		}
	}
	count(r.System + gjson.GetBytes(r.Body, "tools").Raw)
	for _, message := range r.Messages {
		count(message.Role + message.Text)
		for _, call := range message.Calls {
			count(call.Name + call.Arguments)
		}
	}
	return quarters / 4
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

// A wire is one reply being sent.
type wire struct {
	*Dialect
	w       http.ResponseWriter
	r       *http.Request
	request *Request
	sent    int
}

func (w *wire) write(format string, args ...any) {
	_, _ = fmt.Fprintf(w.w, format, args...)
	w.w.(http.Flusher).Flush()
	w.sent++
}

// speak sends the reply's text, and reports whether the client is still there.
func (w *wire) speak(reply Reply, send func(text string)) bool {
	for _, text := range reply.Text {
		send(text)
	}
	for open := reply.More != nil; open; {
		var text string
		select {
		case text, open = <-reply.More:
			send(text)
		case <-w.r.Context().Done():
			return false
		}
	}
	return true
}

// fragments splits a text as a stream would.
func fragments(text string) (parts []string) {
	for part := range slices.Chunk([]rune(text), 7) {
		parts = append(parts, string(part))
	}
	return parts
}
