package ws

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/subscriber"
)

// A feed is the sink of one of a socket's subscriptions.
type feed struct {
	socket *socket
	id     int64
	watch  *actors.Watch

	mu      sync.Mutex
	out     *subscriber.Backlog // the socket's, or during a hold its own
	cursor  chat.Cursor         // after the last event pushed
	stopped bool
}

func (s *socket) feedOf(id int64) *feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.feeds[id]
}

// openFeed subscribes. The caller must call begin.
func (s *socket) openFeed(by *chat.Principal, id int64, after *chat.Cursor, afterSeq *int64) (*feed, error) {
	s.mu.Lock()
	if limit := s.edge.Limits.Subscriptions; len(s.feeds)+s.opening >= limit {
		s.mu.Unlock()
		return nil, chat.ErrLimit.Withf("a socket has at most %d subscriptions (limits.subscriptions)", limit)
	}
	s.opening++
	s.mu.Unlock()
	f := &feed{socket: s, id: id, out: s.backlog}
	var err error
	if f.watch, err = s.edge.Turns.Watch(s.edge.ctx, new(*by), id, after, afterSeq, f); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.opening--
		return nil, err
	}
	f.cursor = f.watch.Cursor
	return f, nil
}

func (f *feed) begin() {
	s := f.socket
	s.mu.Lock()
	s.opening--
	if s.feeds[f.id] = f; s.lastRemoved == f.id {
		s.lastRemoved = 0
	}
	s.mu.Unlock()
	f.watch.Begin()
}

// hold keeps this conversation's events back, and no other's, until letGo.
func (f *feed) hold() *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.out = subscriber.NewBacklog(f.socket.edge.Limits.SubscriberBytes, func() {})
	return f
}

func (f *feed) letGo() {
	f.mu.Lock()
	defer f.mu.Unlock()
	events, overflowed, reason := f.out.Take(nil)
	if overflowed {
		f.socket.hangUp(reason)
	}
	for _, event := range events {
		f.socket.queue(event)
	}
	f.out = f.socket.backlog
}

// stop ends the subscription. Nothing is pushed once it has returned.
func (f *feed) stop() {
	f.detach()
	f.watch.Close()
}

// detach reports false if the feed was stopped before.
func (f *feed) detach() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		return false
	}
	f.stopped = true
	f.socket.mu.Lock()
	defer f.socket.mu.Unlock()
	delete(f.socket.feeds, f.id)
	return true
}

func (f *feed) Push(event *chat.Event) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cursor = cmp.Or(event.Cursor, f.cursor)
	return !f.stopped && f.out.Push(event)
}

func (f *feed) Ready(ctx context.Context) error {
	f.mu.Lock()
	out := f.out
	f.mu.Unlock()
	if err := out.Ready(ctx); err != nil || out == f.socket.backlog {
		return err
	}
	return f.socket.backlog.Ready(ctx)
}

func (f *feed) Close(reason error) {
	switch {
	case !f.detach():
	case errors.Is(reason, chat.ErrRemoved) || errors.Is(reason, chat.ErrDeleted):
		f.socket.changed(f.id, 0, true)
	default:
		f.socket.hangUp(reason) // the client cannot be left to think that it is up to date
	}
}
