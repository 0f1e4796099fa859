package testkit

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
)

// Server is a running Parley.
type Server struct {
	*World
	URL string
	// App is nil for a server in its own process.
	App *app.App
	// Stop shuts the server down as SIGTERM does, and waits. It can be repeated.
	Stop func()

	log  *logBuffer
	http *http.Client
}

// Start is NewWorld, with a server started in it.
func Start(t testing.TB, overlays ...string) *Server {
	t.Helper()
	return NewWorld(t, overlays...).Start()
}

// Start runs a server in this process, until Stop or the end of the test.
func (w *World) Start(customise ...func(*app.Options)) *Server {
	w.t.Helper()
	cfg, err := config.Load(w.WriteConfig())
	if err != nil {
		w.t.Fatal(err)
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		w.t.Fatal(err)
	}
	s := w.newServer(listener.Addr().String())
	options := app.Options{Log: slog.New(slog.NewTextHandler(s.log, nil)), Version: "test"}
	for _, change := range customise {
		change(&options)
	}
	ctx, cancel := context.WithCancel(context.Background())
	if s.App, err = app.New(ctx, cfg, options); err != nil {
		w.t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- s.App.Serve(ctx, listener) }()
	s.Stop = sync.OnceFunc(func() {
		s.http.CloseIdleConnections()
		cancel()
		if err := <-served; err != nil {
			w.t.Errorf("serve: %v", err)
		}
	})
	w.t.Cleanup(s.Stop)
	return s
}

func (w *World) newServer(address string) *Server {
	s := &Server{World: w, URL: "http://" + address, log: &logBuffer{}, http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	w.t.Cleanup(func() {
		s.http.CloseIdleConnections()
		if log := s.Log(); w.t.Failed() {
			w.t.Logf("the log of %s ends:\n%s", s.URL, log[max(0, len(log)-4000):])
		}
	})
	return s
}

// Log is what the server has logged.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
