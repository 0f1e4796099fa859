package subscriber

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
)

// maxHeld bounds the updates kept while catching up. Past it they are dropped, which shows as a gap.
const maxHeld = 1024

var (
	inline = actor.NewSynchronizedDispatcher(300)
	// A subscriber that panics is stopped, which closes its sink. The client resumes from its cursor.
	stopOnPanic = actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.StopDirective })
)

// Subscription is the actor that feeds one sink.
type Subscription struct {
	hub *Hub
	key chat.Key
	pid *actor.PID
	// listed is set from when the hub takes the subscription until it stops.
	listed atomic.Bool

	// The rest belongs to the actor, except that a goroutine which catches up borrows follower.
	follower *follower
	live     bool
	held     []*chat.Update
	overflow bool
	cancel   context.CancelFunc // set while catching up
	ended    bool
	reason   error
}

// Start says where a subscription begins.
type Start struct {
	Snapshot *chat.Snapshot
	Cursor   chat.Cursor
	// Run limits the subscription to one run, and ends it with that run's next done or error.
	Run *chat.Run
	// Resumed says that the client sent a cursor, and so understands reset.
	Resumed bool
	// AfterSeq limits the replay to the messages after it, and the running turn.
	AfterSeq *int64
	// Admit renews the viewer's rights, for a subscription that may outlast them.
	Admit func(chat.Principal) (chat.Principal, error)
}

type (
	end      struct{ reason error }
	caughtUp struct{ err error }
)

// Open makes a subscription that holds updates until Start. Opening it before
// asking for the snapshot leaves no gap between the two.
func (h *Hub) Open(key chat.Key, viewer *chat.Principal, sink chat.Sink) (*Subscription, error) {
	s := &Subscription{hub: h, key: key, follower: &follower{key: key, viewer: viewer, sink: sink}}
	s.pid = h.root.Spawn(actor.PropsFromFunc(s.receive, actor.WithDispatcher(inline), actor.WithGuardian(stopOnPanic)))
	if err := h.add(s); err != nil {
		h.root.Send(s.pid, end{context.Canceled})
		return nil, err
	}
	return s, nil
}

// Start begins delivery.
func (s *Subscription) Start(start Start) { s.send(&start) }

// Close ends the subscription. It may be called more than once. A sink that was never started is left untouched.
func (s *Subscription) Close() { s.send(end{context.Canceled}) }

func (s *Subscription) send(message any) {
	if s.listed.Load() {
		s.hub.root.Send(s.pid, message)
	}
}

func (s *Subscription) receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *Start:
		s.follower.begin(message)
		s.catchUp(ctx, message.Snapshot)
	case *chat.Update:
		s.take(ctx, message)
	case caughtUp:
		s.cancel()
		s.cancel = nil
		s.goLive(ctx, message.err)
	case end:
		s.end(ctx, message.reason)
	case *actor.Stopping:
		if !s.ended {
			s.reason = chat.ErrInternal
		}
		s.hub.remove(s)
		if s.cancel != nil {
			s.cancel()
		}
		if s.follower.begun {
			s.follower.sink.Close(s.reason)
		}
		if s.cancel == nil {
			s.follower.sink, s.held = nil, nil // the topic may list the subscription a while longer
		}
	}
}

func (s *Subscription) take(ctx actor.Context, update *chat.Update) {
	switch {
	case s.ended:
	case s.live:
		if err := s.follower.follow(update); errors.Is(err, errGap) {
			s.catchUp(ctx, nil)
		} else if err != nil {
			s.end(ctx, err)
		}
	case s.cancel != nil && slices.ContainsFunc(update.Entries, s.follower.removes):
		s.end(ctx, chat.ErrRemoved)
	case len(s.held) < maxHeld:
		s.held = append(s.held, update)
	default:
		s.held, s.overflow = nil, true
	}
}

// catchUp brings the follower level with a snapshot, or with a new one if it is nil.
func (s *Subscription) catchUp(ctx actor.Context, snapshot *chat.Snapshot) {
	s.live = false
	if s.ended {
		s.end(ctx, s.reason)
		return
	}
	if snapshot != nil && s.follower.cursor.Pos == snapshot.Pos {
		s.goLive(ctx, s.follower.level(snapshot))
		return
	}
	background, cancel := context.WithCancel(context.Background())
	s.cancel = cancel
	s.hub.work.Go(func() { s.hub.root.Send(s.pid, caughtUp{s.follower.catchUp(background, s.hub, snapshot)}) })
}

func (s *Subscription) goLive(ctx actor.Context, err error) {
	held, overflow := s.held, s.overflow
	s.held, s.overflow = nil, false
	switch {
	case err != nil || s.ended:
		s.end(ctx, err)
	case overflow:
		s.catchUp(ctx, nil)
	default:
		s.live = true
		for _, update := range held {
			s.take(ctx, update)
		}
	}
}

// end stops the actor once nothing else can touch the sink.
func (s *Subscription) end(ctx actor.Context, reason error) {
	if errors.Is(reason, errFinished) {
		s.ended, s.reason = true, nil // the sink has its done or error, whatever came up during the replay
	} else if !s.ended {
		s.ended, s.reason = true, reason
	}
	switch {
	case s.cancel != nil:
		s.cancel()
	case s.follower.begun || errors.Is(reason, context.Canceled):
		ctx.Stop(ctx.Self())
	}
}
