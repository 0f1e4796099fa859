package persistence

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/parley/parley/actors/beat"
	"github.com/parley/parley/actors/chat"
)

const (
	maxQueued     = 1 << 16
	maxBatch      = 512
	maxBatchBytes = 16 << 20
	// A commit costs about as much as a dozen changes. So when changes crowd in,
	// commits wait for a beat to gather more; on a quiet node nothing is held back.
	crowded    = 2
	crowdLasts = 200 * time.Millisecond
)

var errBacklog = errors.New("writes are queued faster than the database takes them")

type committer struct {
	period time.Duration

	mu      sync.Mutex
	queue   []*write
	closed  bool
	wake    chan struct{}
	stopped sync.WaitGroup
}

func (s *Store) startCommitter(shared bool) {
	if s.period = beat.Beat / 2; shared {
		s.period = beat.Beat // a node of a cluster has only a part of the changes
	}
	s.wake = make(chan struct{}, 1)
	s.stopped.Go(s.commitLoop)
}

func (s *Store) stopCommitter() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.nudge()
	s.stopped.Wait()
}

func (s *Store) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Commit implements chat.Store.
func (s *Store) Commit(change *chat.Change, done func(error)) { s.enqueue(rowsOf(change), done) }

// commitNow joins the next group and waits for it.
func (s *Store) commitNow(w *write) error {
	stored := make(chan error, 1)
	s.enqueue(w, func(err error) { stored <- err })
	return <-stored
}

func (s *Store) enqueue(w *write, done func(error)) {
	w.done, w.queued = done, time.Now()
	s.mu.Lock()
	accepted := !s.closed && len(s.queue) < maxQueued
	if accepted {
		s.queue = append(s.queue, w)
	}
	s.mu.Unlock()
	if !accepted {
		done(chat.ErrUnavailable)
		return
	}
	s.nudge()
}

// Queued is the number of changes that wait for a commit.
func (s *Store) Queued() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue)
}

func (s *Store) commitLoop() {
	pulse := time.NewTicker(time.Second)
	defer pulse.Stop()
	var lastCrowd time.Time
	for {
		writes, more, closed := s.take()
		switch {
		case len(writes) > 0:
			if s.commit(writes); len(writes) >= crowded {
				lastCrowd = time.Now()
			}
		case closed:
			return
		default:
			select {
			case <-s.wake:
			case <-pulse.C:
				s.checkPulse()
			}
		}
		if !more && time.Since(lastCrowd) < crowdLasts {
			beat.Await(s.period, 0)
		}
	}
}

func (s *Store) take() (writes []*write, more, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, bytes := 0, 0
	for ; n < min(len(s.queue), maxBatch) && bytes < maxBatchBytes; n++ {
		bytes += s.queue[n].bytes
	}
	if writes, s.queue = s.queue[:n:n], s.queue[n:]; len(s.queue) == 0 {
		s.queue = nil
	}
	return writes, s.queue != nil, s.closed
}

// commit writes a group. If the database rejects it, each half is tried alone, so one bad write fails no other.
func (s *Store) commit(writes []*write) {
	err := errBacklog
	if time.Since(writes[0].queued) < quick {
		err = s.unblocked(func() error { return s.write(batchOf(writes)) })
	} else if len(writes) > 1 && time.Since(writes[len(writes)-1].queued) < quick {
		s.split(writes)
		return
	}
	rejected := err != nil && s.engine.rejected(err)
	if rejected && len(writes) > 1 {
		s.split(writes)
		return
	}
	s.failing.Store(err != nil && !rejected)
	if err != nil && !errors.Is(err, chat.ErrFenced) {
		s.complain(err)
		err = fmt.Errorf("%w: %w", chat.ErrUnavailable, err)
	}
	for _, w := range writes {
		w.done(err)
	}
}

func (s *Store) split(writes []*write) {
	s.commit(writes[:len(writes)/2])
	s.commit(writes[len(writes)/2:])
}

func (s *Store) write(b *batch) error {
	ctx, cancel := context.WithTimeout(context.Background(), quick)
	defer cancel()
	conn, err := s.commits.DB.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // only returns it to the pool
	return conn.Raw(func(driverConn any) error { return s.engine.write(ctx, driverConn, b) })
}

// checkPulse notices, while nothing is written, that the database has gone or come back.
func (s *Store) checkPulse() {
	if s.failing.Load() {
		s.commit([]*write{{rows: []row{{statement: probe}}, queued: time.Now(), done: func(error) {}}})
		return
	}
	s.failing.Store(s.within(context.Background(), quick, s.commits.PingContext) != nil)
}
