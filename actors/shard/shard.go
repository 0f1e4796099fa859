// Package shard starts, supervises and stops conversations, in fixed slices that
// a node claims from storage. Requests pass through a shard; tokens never do.
package shard

import (
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/conversation"
)

type shard struct {
	*Host
	held     *held
	children map[chat.Key]*child
	stopping bool
}

type child struct {
	pid  *actor.PID
	sent int
}

func (s *shard) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *conversation.Mail:
		s.forward(ctx, message)
	case *conversation.Idle:
		// Mail that is on its way keeps the conversation alive; mail after this starts a new one.
		if c := s.children[message.Key]; c != nil && c.sent == message.Received {
			delete(s.children, message.Key)
			s.active.Add(-1)
			ctx.Stop(c.pid)
			if s.held.lease.Leaving.Load() {
				s.held.emptied.Store(len(s.children) == 0)
				s.Moved(message.Key, message.Queued)
			}
		}
	case leave:
		s.held.lease.Draining.Store(bool(message))
		s.held.lease.Leaving.Store(bool(message))
		s.held.emptied.Store(bool(message) && len(s.children) == 0)
		ctx.Send(ctx.Self(), conversation.Tick{})
	case *actor.Terminated:
		conversation.Bury(ctx, message.Who)
	case conversation.Tick:
		if len(s.children) == 0 {
			s.children = nil // a map never shrinks
		}
		for _, c := range s.children {
			ctx.Send(c.pid, message)
		}
	case *actor.Stopping, *actor.Restarting:
		s.active.Add(-int64(len(s.children)))
		s.children, s.stopping = nil, true
	}
}

func (s *shard) forward(ctx actor.Context, mail *conversation.Mail) {
	if s.stopping {
		mail.Reply(nil, chat.ErrMoved)
		return
	}
	key := mail.Request.Key
	c := s.children[key]
	if c == nil && s.held.lease.Leaving.Load() {
		mail.Reply(nil, &Passed{Epoch: s.held.lease.Epoch})
		return
	}
	if c == nil {
		if s.children == nil {
			s.children = map[chat.Key]*child{}
		}
		c = &child{pid: ctx.Spawn(conversation.Props(s.env, s.held.lease, key))}
		s.children[key] = c
		s.active.Add(1)
	}
	c.sent++
	ctx.Send(c.pid, mail)
}

// HandleFailure restarts a conversation that panicked, later each time, and never gives up on it.
func (s *shard) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, pid *actor.PID, stats *actor.RestartStatistics, reason, _ any) {
	const step, longest = 20 * time.Millisecond, 2 * time.Second
	if stats.NumberOfFailures(time.Minute) == 0 {
		stats.Reset()
	}
	stats.Fail()
	s.env.Log.Error("a conversation panicked and will restart", slog.Any("panic", reason), slog.Int("failures", stats.FailureCount()))
	time.AfterFunc(min(longest, step<<min(stats.FailureCount(), 10)), func() { supervisor.RestartChildren(pid) })
}
