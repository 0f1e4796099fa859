package ws

import (
	"runtime"
	"sync"
)

// flushers write the sockets that have something to say. A socket is in line at most once.
type flushers struct {
	mu         sync.Mutex
	ready      sync.Cond
	head, tail *socket
	started    int
	idle       int
	stopped    bool
	running    sync.WaitGroup
}

func newFlushers() *flushers {
	f := &flushers{}
	f.ready.L = &f.mu
	return f
}

// add never blocks.
func (f *flushers) add(s *socket) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.inLine || f.stopped {
		return
	}
	if s.inLine = true; f.head == nil {
		f.head = s
	} else {
		f.tail.next = s
	}
	f.tail = s
	switch {
	case f.idle > 0:
		f.idle--
		f.ready.Signal()
	case f.started == 0 || f.head != s && f.started < runtime.GOMAXPROCS(0):
		f.started++
		f.running.Go(func() {
			for s := f.take(); s != nil; s = f.take() {
				s.flush(false)
			}
		})
	}
}

// take returns nil once the flushers are stopped.
func (f *flushers) take() *socket {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.head == nil {
		if f.tail = nil; f.stopped {
			return nil
		}
		f.idle++
		f.ready.Wait()
	}
	s := f.head
	f.head, s.next, s.inLine = s.next, nil, false
	return s
}

func (f *flushers) stop() {
	f.mu.Lock()
	f.stopped = true
	f.ready.Broadcast()
	f.mu.Unlock()
	f.running.Wait()
}
