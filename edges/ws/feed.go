package ws

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
)

// A feed is the sink of one of a socket's subscriptions.
type feed struct {
	socket *socket
	id     int64
	watch  *actors.Watch

	mu      sync.Mutex
	cursor  chat.Cursor // after the last event pushed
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
	count := len(s.feeds)
	s.mu.Unlock()
	if limit := s.edge.Limits.Subscriptions; count >= limit {
		return nil, chat.ErrLimit.Withf("a socket has at most %d subscriptions (limits.subscriptions)", limit)
	}
	f := &feed{socket: s, id: id}
	var err error
	if f.watch, err = s.edge.Turns.Watch(s.edge.ctx, new(*by), id, after, afterSeq, f); err != nil {
		return nil, err
	}
	f.cursor = f.watch.Cursor
	return f, nil
}

func (f *feed) begin() {
	s := f.socket
	s.mu.Lock()
	if s.feeds[f.id] = f; s.lastRemoved == f.id {
		s.lastRemoved = 0
	}
	s.mu.Unlock()
	f.watch.Begin()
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
	return !f.stopped && f.socket.backlog.Push(event)
}

func (f *feed) Ready(ctx context.Context) error { return f.socket.backlog.Ready(ctx) }

func (f *feed) Close(reason error) {
	switch {
	case !f.detach():
	case errors.Is(reason, chat.ErrRemoved) || errors.Is(reason, chat.ErrDeleted):
		f.socket.changed(f.id, 0, true)
	default:
		f.socket.hangUp(reason) // the client cannot be left to think that it is up to date
	}
}
