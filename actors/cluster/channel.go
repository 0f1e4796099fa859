package cluster

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// silence is how long a peer may leave this node's frames unanswered before it counts as unreachable.
	silence = 3 * time.Second
	// maxUnacked bounds what is kept for a peer. Past it all is dropped, and the peer's subscribers catch up from storage.
	maxUnacked = 64 << 20
)

// channel numbers the bodies between this node and one peer, so that each arrives once and
// in order, or else the receiver knows. The transport keeps order, so a gap proves a loss.
//
// The transport's queue has no bound. So it is given bodies only while the peer
// keeps up; the rest wait here, until the peer sees the gap and asks for them.
type channel struct {
	echoed atomic.Int64 // this node's last stamp that the peer has sent back

	mu       sync.Mutex
	first    int64 // the number of unacked[0]
	unacked  [][]byte
	bytes    int
	resend   bool
	resentAt int64

	expected int64
	missing  bool
	stamp    int64 // the peer's last
}

func newChannel() *channel {
	// Numbers start at the time, so those of a later channel to the same peer show as a loss.
	c := &channel{first: time.Now().UnixNano()}
	c.echoed.Store(clock())
	return c
}

func (c *channel) reachable() bool { return since(c.echoed.Load()) < silence }

// frames takes new bodies, and returns what to send now: at least one frame.
func (c *channel) frames(bodies [][]byte) []frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes > maxUnacked {
		c.forget(len(c.unacked))
	}
	from := len(c.unacked)
	for _, body := range bodies {
		c.unacked, c.bytes = append(c.unacked, body), c.bytes+len(body)
	}
	header := frame{First: c.first, Ack: c.expected, Missing: c.missing, Stamp: clock(), Echo: c.stamp}
	switch {
	case !c.reachable():
		from = len(c.unacked)
	case c.resend:
		from, c.resend, c.resentAt = 0, false, header.Stamp
	}
	header.Seq = c.first + int64(from)
	if from == len(c.unacked) {
		return []frame{header}
	}
	var frames []frame
	for _, header.Body = range c.unacked[from:] {
		frames = append(frames, header)
		header.Seq++
	}
	return frames
}

func (c *channel) forget(bodies int) {
	for i, body := range c.unacked[:bodies] {
		c.bytes, c.unacked[i] = c.bytes-len(body), nil
	}
	c.first, c.unacked = c.first+int64(bodies), c.unacked[bodies:]
}

// arrival is what a frame means for its receiver.
type arrival struct {
	next bool // its body is the next one
	lost bool // some before it will never come
	urge bool // the peer should hear from this node at once
}

func (c *channel) receive(f *frame) (a arrival) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stamp = max(c.stamp, f.Stamp)
	c.echoed.Store(max(c.echoed.Load(), f.Echo))
	c.forget(int(min(max(f.Ack-c.first, 0), int64(len(c.unacked)))))
	// A complaint from before the last resend has been answered already.
	if f.Missing && f.Echo >= c.resentAt {
		c.resend, a.urge = true, c.reachable()
	}
	if f.First > c.expected {
		c.expected, a.lost = f.First, true
	}
	if a.next = f.Seq == c.expected && len(f.Body) > 0; a.next {
		c.expected++
	}
	missing := f.Seq > c.expected
	a.urge, c.missing = a.urge || missing && !c.missing, missing
	return a
}

// urgent reports whether a frame is worth sending with no new body.
func (c *channel) urgent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.resend || c.missing
}

// delivered reports whether the peer has everything.
func (c *channel) delivered() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.unacked) == 0
}
