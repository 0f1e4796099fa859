package shard

import (
	"context"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/conversation"
)

// A planned move goes one conversation at a time, so that a long turn delays no other.
//
// The last owner, now the finisher, keeps a conversation only while a turn runs
// in it, and never starts one again. It is asked first, and answers Passed for
// any other. The new owner serves only requests that carry that answer, until
// the finisher is done and its epoch is fenced: then the shard is sealed.

// Passed is a finisher's answer about a conversation that it does not have.
type Passed struct{ Epoch int64 }

func (*Passed) Error() string { return "the conversation has moved" }

// leave tells a shard to let its conversations go, or to keep them after all.
type leave bool

func (s *held) admits(mail *conversation.Mail) bool {
	finisher := s.finisher.Load()
	return finisher == 0 || finisher == mail.Passed
}

// Holding is how this node holds a shard.
type Holding struct {
	Epoch     int64
	Unsealed  bool // a finisher is still at work
	Finishing bool // this node is the finisher
}

// Holdings lets go of the shards that were fenced or have nothing left to finish, and returns the rest.
func (h *Host) Holdings() map[int]Holding {
	h.Drop(h.where(func(s *held) bool { return s.lost.Load() || s.leaving.Load() && s.emptied.Load() }))
	holdings := map[int]Holding{}
	for id := range h.held {
		if s := h.held[id].Load(); s != nil {
			holdings[id] = Holding{Epoch: s.lease.Epoch, Unsealed: s.finisher.Load() != 0, Finishing: s.leaving.Load()}
		}
	}
	return holdings
}

// Changing reports whether a call that changes something is under way in the shard.
func (h *Host) Changing(id int) bool { return h.env.Runner.Tools.Changing(id) }

// Drop lets go of shards at once, whatever runs in them.
func (h *Host) Drop(ids []int) {
	h.moving.Lock()
	defer h.moving.Unlock()
	h.stop(ids)
}

// HandOver makes this node the finisher of a sealed shard.
func (h *Host) HandOver(id int) {
	if s := h.held[id].Load(); s != nil {
		h.setLeaving(s, true)
	}
}

func (h *Host) setLeaving(s *held, leaving bool) {
	s.leaving.Store(leaving)
	h.root.Send(s.pid, leave(leaving))
}

// Adopt acts on what storage answered to this node's own claims and seals. It
// starts new shards, seals held ones, and takes back those that it was finishing.
func (h *Host) Adopt(ctx context.Context, claims map[int]chat.Epochs) {
	h.moving.Lock()
	defer h.moving.Unlock()
	for id, epochs := range claims {
		switch s := h.held[id].Load(); {
		case s != nil && s.lease.Epoch == epochs.Owner:
			s.finisher.Store(epochs.Finisher)
		case s != nil && s.lease.Epoch == epochs.Finisher:
			h.setLeaving(s, false)
			s.woken.Store(false)
		default:
			h.stop([]int{id})
			h.start(id, epochs)
		}
	}
	h.wakeUnfinished(ctx)
}

// Verify gives up the shards that storage says have a newer owner. An idle shard would never learn that from a write.
func (h *Host) Verify(stored map[int]chat.Epochs) {
	for id, epochs := range stored {
		if s := h.held[id].Load(); s != nil && s.lease.Epoch < epochs.Owner && s.lease.Epoch != epochs.Finisher {
			s.lease.Lost()
		}
	}
}
