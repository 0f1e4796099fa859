// Package faketools is an HTTP server of tools that records its calls.
package faketools

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Call is one request that a tool received.
type Call struct {
	Method, URI, Body string
	Header            http.Header
}

// Server serves a tool at /NAME for every name.
type Server struct {
	URL string

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	calls    map[string][]Call
}

// New starts a server whose tools all answer {"ok":true}.
func New(t testing.TB) *Server {
	s := &Server{handlers: map[string]http.HandlerFunc{}, calls: map[string][]Call{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	name, _, _ := strings.Cut(r.URL.Path[1:], "/")
	s.mu.Lock()
	s.calls[name] = append(s.calls[name], Call{r.Method, r.RequestURI, string(body), r.Header})
	handler := s.handlers[name]
	s.mu.Unlock()
	if handler == nil {
		_, _ = io.WriteString(w, `{"ok":true}`)
		return
	}
	handler(w, r)
}

// Handle sets how a tool answers.
func (s *Server) Handle(name string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[name] = handler
}

// Answer makes a tool answer with a fixed status and body.
func (s *Server) Answer(name string, status int, body string) {
	s.Handle(name, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// Hold makes a tool wait. Each call is signalled on called, and all answer once release has been called.
func (s *Server) Hold(name string) (called <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}, 1024), make(chan struct{})
	s.Handle(name, func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-released:
			_, _ = io.WriteString(w, `{"ok":true}`)
		case <-r.Context().Done():
		}
	})
	return arrived, sync.OnceFunc(func() { close(released) })
}

// Calls returns a tool's calls so far.
func (s *Server) Calls(name string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Call(nil), s.calls[name]...)
}
