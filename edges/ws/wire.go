package ws

import (
	"bytes"
	"context"
	"encoding/binary"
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

// The first byte of an unfragmented frame (RFC 6455, section 5.2).
const (
	finalText  = 0x81
	finalClose = 0x88
	finalPing  = 0x89
)

// appendFrame frames a server's message. The library does all the rest of the protocol, but its
// Write flushes each message, and its Ping parks a goroutine until the pong.
func appendFrame(dst []byte, kind byte, payload []byte) []byte {
	switch n := len(payload); {
	case n < 126:
		dst = append(dst, kind, byte(n))
	case n < 1<<16:
		dst = binary.BigEndian.AppendUint16(append(dst, kind, 126), uint16(n))
	default:
		dst = binary.BigEndian.AppendUint64(append(dst, kind, 127), uint64(n))
	}
	return append(dst, payload...)
}

// wire is a connection whose Write never blocks. What the kernel does not take
// at once is left to a goroutine, and the wire is stuck until that is through.
type wire struct {
	net.Conn
	raw     syscall.RawConn // nil if the connection has no descriptor
	unstuck func()
	heard   atomic.Bool // the client has shown life since this was last cleared

	mu      sync.Mutex
	drained chan struct{} // set while stuck
	waiting []byte        // written while stuck
	sealed  bool          // by a close frame, which nothing may follow
	// try is writeOnce on rest, bound to the wire: a closure for each flush would be garbage.
	try  func(fd uintptr) bool
	rest []byte
}

func (w *wire) attach(conn net.Conn) {
	w.Conn = conn
	if plain, ok := conn.(syscall.Conn); ok {
		w.raw, _ = plain.SyscallConn()
	}
	w.try = func(fd uintptr) bool {
		w.rest = w.rest[writeOnce(fd, w.rest):]
		return true
	}
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	w.heard.Store(true)
	return n, err
}

// Write takes whole frames, and never fails. A broken connection is closed, which its reader notices.
func (w *wire) Write(frames []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.sealed || len(frames) == 0:
		return len(frames), nil
	case w.drained != nil:
		w.waiting = append(w.waiting, frames...)
	default:
		w.send(frames)
	}
	w.sealed = frames[0] == finalClose
	return len(frames), nil
}

func (w *wire) send(frames []byte) {
	if w.rest = frames; w.raw != nil {
		_ = w.raw.Write(w.try) // drain meets the same error
	}
	if len(w.rest) > 0 {
		w.drained = make(chan struct{})
		go w.drain(bytes.Clone(w.rest))
	}
	w.rest = nil
}

func (w *wire) stuck() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.drained != nil
}

func (w *wire) drain(rest []byte) {
	for len(rest) > 0 {
		n, err := w.Conn.Write(rest[:min(len(rest), pieceBytes)])
		if rest = rest[n:]; err != nil {
			_ = w.Close()
			rest = nil
		}
		if n == pieceBytes {
			w.heard.Store(true)
		}
		if len(rest) == 0 {
			rest = w.more()
		}
	}
}

// more returns what was written meanwhile. If that is nothing, the wire is no longer stuck.
func (w *wire) more() []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	if waiting := w.waiting; waiting != nil {
		w.waiting = nil
		return waiting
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
	return len(w.waiting) < pongBytes
}
