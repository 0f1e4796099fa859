// Package fakemodel is a scripted model server that is as strict as a real one.
package fakemodel

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Request is what the model was asked.
type Request struct {
	System   string
	Messages []Message
	Tools    []string
	Header   http.Header
	Body     []byte
}

// Message is one message of a request, other than the system's.
type Message struct {
	Role, Text string
	Calls      []Call
	CallID     string
}

// Call is a tool call. Name is as on the wire.
type Call struct {
	ID, Name, Arguments string
}

// Last is the request's last message.
func (r *Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Reply is what the model does.
type Reply struct {
	// Status, if set, fails the request with that HTTP status and Header.
	Status int
	Header http.Header
	// Raw is the whole body, as it is, of the failure or else of the stream.
	Raw string

	Thinking string
	// Text is sent first, one chunk each. Then come the chunks of More, until it is closed.
	Text  []string
	More  <-chan string
	Calls []Call
	// Finish is the finish reason, if not the usual one.
	Finish string
	// Cut drops the connection instead of finishing.
	Cut bool
	// Fail sends an error in the stream instead of finishing.
	Fail bool
}

// Script decides a reply.
type Script func(*Request) Reply

// Default obeys the last user message. Each line "call NAME {JSON}" in it is a tool call, and
// results are answered with "result: …". Anything else is answered with "echo: …".
func Default(r *Request) Reply {
	last := r.Last()
	if last.Role == "tool" {
		return Reply{Text: []string{"result: ", last.Text}}
	}
	var reply Reply
	for line := range strings.Lines(last.Text) {
		if _, order, ok := strings.Cut(line, "call "); ok {
			name, arguments, _ := strings.Cut(strings.TrimSpace(order), " ")
			reply.Calls = append(reply.Calls, Call{Name: strings.ReplaceAll(name, ".", "_"), Arguments: arguments})
		}
	}
	if reply.Calls == nil {
		reply.Text = []string{"echo: ", last.Text}
	}
	return reply
}

// Server is a running model.
type Server struct {
	// URL is the base_url.
	URL string

	t        testing.TB
	mu       sync.Mutex
	script   Script
	requests []*Request
	dialect  *Dialect
	context  int
	refusals int
}

// New starts a model that follows Default. A request that a real server would refuse fails the test.
func New(t testing.TB) *Server {
	s := &Server{t: t, script: Default, dialect: &Dialect{reasoning: "reasoning_content", tooLong: OpenAI.tooLong}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.serve)
	mux.HandleFunc("POST /v1/messages", s.serve)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Script replaces the script.
func (s *Server) Script(script Script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Next makes the next request, and only that, get the reply.
func (s *Server) Next(reply Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	usual, once := s.script, make(chan Reply, 1)
	once <- reply
	s.script = func(r *Request) Reply {
		select {
		case reply := <-once:
			return reply
		default:
			return usual(r)
		}
	}
}

// Hold makes the next reply begin with the text and then wait. It sends what is put in the channel, and ends when that is closed.
func (s *Server) Hold(text ...string) chan<- string {
	more := make(chan string, 1024)
	s.Next(Reply{Text: text, More: more})
	return more
}

// Requests returns every request so far.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[:len(s.requests):len(s.requests)]
}

// Speak gives the server a real one's habits.
func (s *Server) Speak(dialect *Dialect) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dialect = dialect
}

// LimitContext makes the server refuse a request of more tokens.
func (s *Server) LimitContext(tokens int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.context = tokens
}

// Refusals counts the requests that the dialect or the context limit turned down. Requests leaves them out.
func (s *Server) Refusals() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals
}
