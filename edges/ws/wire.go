package ws

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	// pieceBytes is how much a slow client must take to count as alive.
	pieceBytes = 16 << 10
	// pongBytes bounds what a client can pile up by pinging and never reading.
	pongBytes = 64 << 10
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// wire is a connection whose Write never blocks. What the kernel does not take
// at once is left to a goroutine, and the wire is stuck until that is through.
type wire struct {
	net.Conn
	raw     syscall.RawConn // nil if the connection has no descriptor
	unstuck func()
	heard   atomic.Bool // the client has shown life since this was last cleared

	mu      sync.Mutex
	out     *[]byte // nil when nothing waits
	corked  bool
	drained chan struct{} // set while stuck
	// write is writeOnce bound to the wire, and sent its result: a closure for each flush would be garbage.
	write func(fd uintptr) bool
	sent  int
}

func (w *wire) attach(conn net.Conn) {
	w.Conn = conn
	if plain, ok := conn.(syscall.Conn); ok {
		w.raw, _ = plain.SyscallConn()
	}
	w.write = func(fd uintptr) bool {
		w.sent = writeOnce(fd, *w.out)
		return true
	}
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.heard.Store(true)
	return n, err
}

// Write never fails. A broken connection is closed, which its reader notices.
func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		w.out = buffers.Get().(*[]byte)
	}
	*w.out = append(*w.out, p...)
	w.send()
	return len(p), nil
}

// cork gathers writes until uncork, so that they cost one system call. Unless forced, it refuses while the wire is stuck.
func (w *wire) cork(force bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.corked = force || w.drained == nil
	return w.corked
}

func (w *wire) uncork() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.corked = false
	w.send()
}

func (w *wire) send() {
	if w.out == nil || w.corked || w.drained != nil {
		return
	}
	if w.sent = 0; w.raw != nil {
		_ = w.raw.Write(w.write) // drain meets the same error
	}
	out := w.out
	if w.out = nil; w.sent < len(*out) {
		w.drained = make(chan struct{})
		go w.drain((*out)[w.sent:])
	} else if *out = (*out)[:0]; cap(*out) <= pongBytes {
		buffers.Put(out)
	}
}

func (w *wire) drain(rest []byte) {
	for len(rest) > 0 {
		n, err := w.Conn.Write(rest[:min(len(rest), pieceBytes)])
		if rest = rest[n:]; err != nil {
			_ = w.Close()
			rest = nil
		}
		w.heard.Store(true)
		if len(rest) == 0 {
			rest = w.more()
		}
	}
}

// more returns what was written meanwhile. If that is nothing, the wire is no longer stuck.
func (w *wire) more() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	if out := w.out; out != nil {
		w.out = nil
		return *out
	}
	w.unstuck()
	close(w.drained)
	w.drained = nil
	return nil
}

// wait returns once the kernel has taken everything, or the connection has failed.
func (w *wire) wait() {
	w.mu.Lock()
	drained := w.drained
	w.mu.Unlock()
	if drained != nil {
		<-drained
	}
}

func (w *wire) mayPong(context.Context, []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.drained == nil || w.out == nil || len(*w.out) < pongBytes
}
