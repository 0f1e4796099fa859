package ws

import (
	"slices"
	"time"
)

const (
	// patience is how long a frame may keep those of other conversations behind it.
	patience = 200 * time.Millisecond
	// maxPending bounds the frames in a socket's lanes, as limits.request_bytes does their size.
	maxPending = 256
)

// A lane is the frames of one conversation, which are handled in order. It exists only while it has some.
type lane struct {
	waiting []*request
	acking  bool // a reply is due that must come before the conversation's sidebar line
}

// enqueue puts a frame in its lane. It waits for room, and the client with it.
func (s *socket) enqueue(r *request, size int) {
	limit := s.edge.Limits.RequestBytes
	r.cost = max(size, limit/maxPending+1)
	s.mu.Lock()
	for s.pending > limit {
		s.room.Wait()
	}
	if l := s.lanes[r.conversation]; l != nil {
		if !r.isTyping() || !slices.ContainsFunc(l.waiting, (*request).isTyping) {
			l.waiting, s.pending = append(l.waiting, r), s.pending+r.cost
		}
		s.mu.Unlock()
		return
	}
	alone, done := s.lanes == nil, make(chan struct{})
	if alone {
		s.lanes = map[int64]*lane{}
	}
	s.lanes[r.conversation], s.pending = &lane{}, s.pending+r.cost
	s.mu.Unlock()
	s.working.Go(func() {
		defer close(done)
		for r := r; r != nil; r = s.after(r) {
			s.carryOut(r)
		}
	})
	if alone { // while nothing is held up, a client gets one frame's work at a time
		select {
		case <-done:
		case <-time.After(patience):
		}
	}
}

func (r *request) isTyping() bool { return r.Type == "typing" && r.fault == nil }

// after returns the frame that follows a finished one in its lane, or nil.
func (s *socket) after(done *request) (next *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending -= done.cost
	s.room.Signal()
	if l := s.lanes[done.conversation]; len(l.waiting) > 0 {
		next = l.waiting[0]
		l.waiting = slices.Delete(l.waiting, 0, 1)
	} else if delete(s.lanes, done.conversation); len(s.lanes) == 0 {
		s.lanes = nil
	}
	return next
}

func (s *socket) setAcking(r *request, acking bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes[r.conversation].acking = acking
}
