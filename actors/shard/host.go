package shard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/conversation"
)

// askTimeout backs up the store's own deadlines.
const askTimeout = 10 * time.Second

// Host holds the shards that this node owns. It is the Router of a single node.
type Host struct {
	// Moved is told of each conversation that a leaving shard lets go, and whether its next owner has work to do in it.
	Moved func(key chat.Key, work bool)

	env    *conversation.Env
	root   *actor.RootContext
	held   [chat.Shards]atomic.Pointer[held]
	active atomic.Int64
	lost   chan struct{}

	moving sync.Mutex // Claim and Release take turns
}

type held struct {
	pid   *actor.PID
	lease *conversation.Lease
	lost  atomic.Bool
	woken atomic.Bool // its unfinished turns have been found

	alive context.Context // until its actors have stopped
	gone  context.CancelFunc

	finisher atomic.Int64 // the epoch of a last owner who still runs some of its conversations
	leaving  atomic.Bool  // this node is that last owner
	emptied  atomic.Bool  // and has no conversation left
}

// NewHost returns a host with no shards.
func NewHost(system *actor.ActorSystem, env *conversation.Env) *Host {
	return &Host{env: env, root: system.Root, lost: make(chan struct{}, 1)}
}

// All lists every shard.
func All() []int {
	all := make([]int, chat.Shards)
	for id := range all {
		all[id] = id
	}
	return all
}

// Owned lists the shards whose background work is this node's. During a move, that stays with the last owner.
// So a job that must run on one node alone runs where this has shard 0.
func (h *Host) Owned() []int { return h.where((*held).owned) }

func (s *held) owned() bool { return s != nil && !s.lost.Load() && s.finisher.Load() == 0 }

func (h *Host) where(match func(*held) bool) (ids []int) {
	for id := range h.held {
		if s := h.held[id].Load(); s != nil && match(s) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Conversations is the number that are in memory.
func (h *Host) Conversations() int { return int(h.active.Load()) }

// Lost signals that storage has fenced a shard. Claim takes it again.
func (h *Host) Lost() <-chan struct{} { return h.lost }

// Claim takes those of the shards that the node does not hold, and continues their unfinished turns.
func (h *Host) Claim(ctx context.Context, ids []int) error {
	h.moving.Lock()
	defer h.moving.Unlock()
	h.stop(h.where(func(s *held) bool { return s.lost.Load() }))
	var wanted []int
	for _, id := range ids {
		if h.held[id].Load() == nil {
			wanted = append(wanted, id)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	epochs, err := h.env.Store.Claim(ctx, wanted)
	if err != nil {
		return err
	}
	for id, epoch := range epochs {
		h.start(id, chat.Epochs{Owner: epoch})
	}
	h.wakeUnfinished(ctx)
	return nil
}

func (h *Host) start(id int, epochs chat.Epochs) {
	s := &held{lease: &conversation.Lease{Epoch: epochs.Owner}}
	s.alive, s.gone = context.WithCancel(context.Background())
	s.finisher.Store(epochs.Finisher)
	s.lease.Lost = func() {
		s.lost.Store(true)
		select {
		case h.lost <- struct{}{}:
		default:
		}
	}
	s.pid = h.root.Spawn(actor.PropsFromProducer(func() actor.Actor {
		return &shard{Host: h, held: s}
	}, actor.WithDispatcher(conversation.Inline)))
	h.held[id].Store(s)
}

// Release stops the shards from starting turns, waits until those that run have ended or ctx is done, and lets go.
// Until then the shards still store messages; queued turns are left for the next owner.
func (h *Host) Release(ctx context.Context, ids []int) {
	h.moving.Lock()
	defer h.moving.Unlock()
	var leases []*conversation.Lease
	for _, id := range ids {
		if s := h.held[id].Load(); s != nil {
			s.lease.Draining.Store(true)
			leases = append(leases, s.lease)
		}
	}
	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for _, lease := range leases {
		for lease.Running.Load() > 0 && ctx.Err() == nil {
			<-poll.C
		}
	}
	h.stop(ids)
}

func (h *Host) stop(ids []int) {
	var stopped []*actor.Future
	for _, id := range ids {
		if s := h.held[id].Swap(nil); s != nil {
			defer s.gone()
			stopped = append(stopped, h.root.StopFuture(s.pid))
		}
	}
	for _, future := range stopped {
		if err := future.Wait(); err != nil {
			h.env.Log.Error("a shard did not stop", "error", err)
		}
	}
}

// Deliver hands mail to its conversation. The reply is ErrMoved if the shard is not here.
func (h *Host) Deliver(mail *conversation.Mail) {
	s := h.held[mail.Request.Key.Shard()].Load()
	if s == nil || s.lost.Load() || !s.admits(mail) {
		mail.Reply(nil, chat.ErrMoved)
		return
	}
	// A stop overtakes the mail in an actor's queue, which is then dropped in silence.
	reply := mail.Reply
	unanswered := context.AfterFunc(s.alive, func() { reply(nil, chat.ErrMoved) })
	mail.Reply = func(given *chat.Reply, err error) {
		if unanswered() {
			reply(given, err)
		}
	}
	h.root.Send(s.pid, mail)
}

// Ask is Deliver for a caller who waits.
func (h *Host) Ask(ctx context.Context, request *chat.Request) (*chat.Reply, error) {
	type answer struct {
		reply *chat.Reply
		err   error
	}
	answered := make(chan answer, 1)
	h.Deliver(&conversation.Mail{Request: request, Reply: func(reply *chat.Reply, err error) { answered <- answer{reply, err} }})
	timeout := time.NewTimer(askTimeout)
	defer timeout.Stop()
	select {
	case a := <-answered:
		return a.reply, a.err
	case <-timeout.C:
		return nil, chat.ErrUnavailable
	case <-ctx.Done():
		return nil, errors.Join(chat.ErrUnavailable, ctx.Err())
	}
}
