package shard

import (
	"context"
	"errors"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/conversation"
)

const (
	sweepEvery = time.Second
	// With more than this in memory, a conversation is stopped after a few idle seconds.
	manyConversations = 10_000
)

// Sweep does the work that no client asks for, until ctx is done: it expires
// gates and stops idle conversations. That is one query a node, not one a shard.
func (h *Host) Sweep(ctx context.Context) {
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	idle := time.NewTicker(h.env.Limits.IdleConversation / 2)
	defer idle.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-idle.C:
			h.tick()
		case now := <-sweep.C:
			if h.Conversations() > manyConversations {
				h.tick()
			}
			h.wakeUnfinished(ctx)
			if owned := h.Owned(); len(owned) > 0 {
				keys, _ := h.env.Store.Overdue(ctx, owned, now) // the store logs its faults, and the next sweep tries again
				h.wake(keys)
			}
		}
	}
}

func (h *Host) tick() {
	for id := range h.held {
		if s := h.held[id].Load(); s != nil {
			h.root.Send(s.pid, conversation.Tick{})
		}
	}
}

// KeepAll is the placement of a single node: it claims again any shard that was fenced, until ctx is done.
func (h *Host) KeepAll(ctx context.Context) {
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-h.lost:
			retry = time.After(sweepEvery)
		case <-retry:
			if err := h.Claim(ctx, All()); err != nil {
				h.env.Log.Error("shards could not be claimed", "error", err)
				retry = time.After(sweepEvery)
			}
		}
	}
}

func (h *Host) wakeUnfinished(ctx context.Context) {
	var fresh []*held
	ids := h.where(func(s *held) bool {
		if s.woken.Load() || !s.owned() {
			return false
		}
		fresh = append(fresh, s)
		return true
	})
	if len(ids) == 0 {
		return
	}
	keys, err := h.env.Store.Unfinished(ctx, ids)
	if err != nil {
		return
	}
	for _, s := range fresh {
		s.woken.Store(true)
	}
	h.wake(keys)
}

// wake needs no answer: a conversation that is woken keeps trying until it has loaded.
func (h *Host) wake(keys []chat.Key) {
	for _, key := range keys {
		h.Deliver(&conversation.Mail{Request: &chat.Request{Key: key}, Reply: func(_ *chat.Reply, err error) {
			if _, passed := errors.AsType[*Passed](err); passed {
				h.Moved(key, true)
			}
		}})
	}
}
