// Package mcptool offers the tools of an MCP server, over stdio or streamable HTTP.
//
// One goroutine a server connects, follows the list of tools and reconnects. The last
// list stays on offer while the server is away. A call that may have run is never sent again.
package mcptool

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/tools/httptool"
)

const (
	firstBackoff   = 200 * time.Millisecond
	longestBackoff = 30 * time.Second
	// relistEvery notices a changed list, or a lost session, on a server that announces neither.
	relistEvery = time.Minute
)

// Spec says how to reach a server. It has a Command or a URL.
type Spec struct {
	Name    string
	Command []string
	Env     map[string]string
	Dir     string
	URL     string
	Headers map[string]string
	// StartTimeout bounds connecting, and listing the tools.
	StartTimeout time.Duration
	// MessageBytes bounds one message from the server.
	MessageBytes int
	// Policy is the operator's word on a tool, by the server's name for it. The server's own hints count for nothing.
	Policy func(tool string) chat.Policy
	// Named are the tools that have settings of their own.
	Named []string
}

// Server is a command.LateSource.
type Server struct {
	spec   Spec
	log    *slog.Logger
	client *mcp.Client
	http   *httptool.Client
	redact func(string) string

	tools          atomic.Pointer[[]*chat.Tool]
	current        atomic.Pointer[attempt]
	stale, wanted  chan struct{} // the list has changed; a call is waiting for a connection
	tried, settled latch

	// initializeOnly is set once the server has shown that it cannot take server/discover. Run owns it.
	initializeOnly bool
}

// An attempt is one try at connecting, and the link if that worked.
type attempt struct {
	done, dropped chan struct{}
	link          *link
}

func newAttempt() *attempt {
	return &attempt{done: make(chan struct{}), dropped: make(chan struct{})}
}

type latch struct {
	opened chan struct{}
	open   func()
}

func newLatch() latch {
	opened := make(chan struct{})
	return latch{opened, sync.OnceFunc(func() { close(opened) })}
}

// New returns a server that has no tools until Run has reached it.
func New(spec Spec, version string, log *slog.Logger) *Server {
	s := &Server{
		spec: spec, log: log.With("mcp_server", spec.Name), http: httptool.NewClient(), redact: redactor(spec),
		stale: make(chan struct{}, 1), wanted: make(chan struct{}, 1), tried: newLatch(), settled: newLatch(),
	}
	s.client = mcp.NewClient(&mcp.Implementation{Name: "parley", Version: version}, &mcp.ClientOptions{
		// No roots: an empty list of them would replace the folders that a file server was started with.
		Capabilities: &mcp.ClientCapabilities{},
		// The SDK would send a call again when the server asks for more input.
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { nudge(s.stale) },
	})
	s.tools.Store(new([]*chat.Tool))
	s.current.Store(newAttempt())
	return s
}

// Tools implements chat.ToolSource.
func (s *Server) Tools() []*chat.Tool { return *s.tools.Load() }

// Prefix implements command.LateSource.
func (s *Server) Prefix() string { return s.spec.Name + "." }

// Tried implements command.LateSource.
func (s *Server) Tried() <-chan struct{} { return s.tried.opened }

// Settled implements command.LateSource.
func (s *Server) Settled() <-chan struct{} { return s.settled.opened }

// Run keeps the server connected until ctx is done, and then ends its process.
func (s *Server) Run(ctx context.Context) {
	defer s.http.Close()
	defer s.settle()
	defer time.AfterFunc(s.spec.StartTimeout, s.settle).Stop()
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		began := time.Now()
		err := s.serve(ctx, s.current.Load())
		if s.tried.open(); ctx.Err() != nil {
			return
		}
		s.log.Warn("an MCP server is not connected; trying again", "error", s.redact(err.Error()))
		if time.Since(began) > longestBackoff {
			backoff = firstBackoff
		}
		select {
		case <-s.settled.opened:
		default:
			backoff = min(backoff, time.Second) // resumed calls may be waiting
		}
		// A waiting call cuts the pause short, but never to nothing.
		pause(ctx, firstBackoff/2, nil)
		pause(ctx, backoff/2+rand.N(backoff/2), s.wanted)
	}
}

func (s *Server) settle() {
	s.tried.open()
	s.settled.open()
}

// serve makes one attempt, and returns why it failed or why its link ended.
func (s *Server) serve(ctx context.Context, a *attempt) error {
	link, listed, err := s.connect(ctx)
	if err != nil {
		s.drop(a)
		close(a.done)
		return err
	}
	s.publish(listed)
	a.link = link
	close(a.done)
	s.settle()
	s.log.Info("an MCP server is connected", "tools", len(listed.tools), "protocol", link.session.InitializeResult().ProtocolVersion)
	err = s.follow(ctx, a)
	s.drop(a)
	return link.close(err)
}

func (s *Server) follow(ctx context.Context, a *attempt) error {
	for tick := time.Tick(relistEvery); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-a.link.ended:
			return errors.New("the connection ended")
		case <-a.dropped:
			return errors.New("the session was lost")
		case <-s.stale:
		case <-tick:
		}
		listed, err := s.list(ctx, a.link)
		if err == nil {
			s.publish(listed)
		} else if a.link.calls.Load() == 0 { // or else it may only be busy
			return err
		}
		pause(ctx, firstBackoff, a.link.ended) // a server may announce changes without end
	}
}

// drop sends later calls to the next attempt.
func (s *Server) drop(a *attempt) {
	if s.current.CompareAndSwap(a, newAttempt()) {
		close(a.dropped)
	}
}

func (s *Server) publish(listed *listing) {
	same := func(a, b *chat.Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && slices.Equal(a.Schema, b.Schema)
	}
	if slices.EqualFunc(listed.tools, s.Tools(), same) {
		return
	}
	s.tools.Store(&listed.tools)
	for _, fault := range listed.faults {
		s.log.Warn("an MCP server's tools need attention", "error", fault)
	}
}

// Check connects once, and reports why that failed or what is wrong with the tools or their settings.
func Check(ctx context.Context, spec Spec) error {
	s := New(spec, "check", slog.New(slog.DiscardHandler))
	defer s.http.Close()
	link, listed, err := s.connect(ctx)
	if err != nil {
		return errors.New(s.redact(err.Error()))
	}
	_ = link.close(nil)
	return errors.Join(listed.faults...)
}

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func pause(ctx context.Context, length time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-wake:
	case <-ctx.Done():
	}
}
