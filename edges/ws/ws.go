// Package ws is the WebSocket edge: many conversations on one socket.
//
// A socket costs one parked reader. Its frames are handled in order, in a lane
// for each conversation. Everything that it is told waits in one bounded backlog,
// which a few shared flushers write without ever blocking; only a socket whose
// kernel buffer is full gets a writer of its own, for as long as that lasts.
package ws

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/auth"
)

// Path is where the socket is served.
const Path = "/api/im/ws"

// farewell is how long clients get to answer the close frame at shutdown.
const farewell = time.Second

// Edge is this node's sockets.
type Edge struct {
	*api.Core
	verifier *auth.Verifier
	origins  []string
	flushers *flushers
	ctx      context.Context // of every frame's work
	cancel   context.CancelFunc
	work     sync.WaitGroup // readers, which wait for their sockets' other goroutines

	mu      sync.Mutex
	sockets map[*socket]struct{}
	closed  bool
}

// New returns the edge. Browsers may connect from the server's own origin and from the given ones.
func New(core *api.Core, verifier *auth.Verifier, origins []string) *Edge {
	e := &Edge{Core: core, verifier: verifier, origins: originPatterns(origins), flushers: newFlushers(), sockets: map[*socket]struct{}{}}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	return e
}

// Count is the number of open sockets.
func (e *Edge) Count() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.sockets)
}

func (e *Edge) all() []*socket {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.AppendSeq(make([]*socket, 0, len(e.sockets)), maps.Keys(e.sockets))
}

// start reports false once the edge is closed.
func (e *Edge) start(s *socket) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return false
	}
	e.sockets[s] = struct{}{}
	e.work.Go(func() {
		s.serve()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.sockets, s)
	})
	return true
}

// KeepAlive pings quiet sockets, and ends those that are dead or have lost their right to be open, until ctx is done.
func (e *Edge) KeepAlive(ctx context.Context) {
	for tick := time.Tick(min(time.Second, e.Limits.Heartbeat/2)); ; {
		select {
		case <-ctx.Done():
			return
		case now := <-tick:
			for _, s := range e.all() {
				s.inspect(now)
			}
		}
	}
}

// Close tells every client to come back, and waits until the sockets are gone.
func (e *Edge) Close(ctx context.Context) {
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	for _, s := range e.all() {
		s.hangUp(chat.ErrDraining)
	}
	ctx, cancel := context.WithTimeout(ctx, farewell)
	cut := make(chan struct{})
	context.AfterFunc(ctx, func() {
		defer close(cut)
		e.cancel()
		for _, s := range e.all() {
			_ = s.wire.Close()
		}
	})
	e.work.Wait()
	cancel()
	<-cut
	e.flushers.stop()
}
