package conversation

import (
	"context"
	"runtime/debug"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/agent"
	"github.com/parley/parley/actors/chat"
)

// turn is the conversation's child. Its I/O runs in a goroutine, since a blocked actor cannot be stopped.
type turn struct {
	env    *Env
	root   *actor.RootContext
	parent *actor.PID
	self   *actor.PID
	run    *chat.Run // a copy, as it was at the start
	stint  int64
	meter  agent.Meter
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// What a turn sends to its conversation.
type (
	piece struct {
		turn           *turn
		text, thinking string
	}
	step struct {
		turn    *turn
		entries []*chat.Entry
		stored  chan struct{}
	}
	history struct {
		turn    *turn
		entries []*chat.Entry
	}
	stalled struct {
		turn *turn
		err  error
	}
)

func (c *conversation) startTurn(ctx actor.Context) {
	t := &turn{env: c.env, root: c.root, parent: c.self, run: new(*c.state.running), stint: c.state.stint}
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	messages := c.env.Runner.History(t.run)
	entries := c.state.recent.context(t.run, messages)
	c.turn, c.state.meter = t, &t.meter
	t.self = ctx.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch ctx.Message().(type) {
		case *actor.Started:
			t.env.Work.Go(func() { t.work(entries, messages) })
		case *actor.Stopping, *actor.Restarting:
			t.cancel(chat.ErrMoved)
		}
	}, actor.WithDispatcher(Inline)))
}

func (c *conversation) stopTurn(ctx actor.Context, cause error) {
	if t := c.turn; t != nil {
		c.turn = nil
		t.cancel(cause)
		ctx.Stop(t.self)
	}
}

// stream publishes text at once, even while a commit is under way.
func (c *conversation) stream(p *piece) {
	if s := c.state; p.turn == c.turn && s.running != nil && s.stint == p.turn.stint {
		c.env.Publisher.Publish(&chat.Update{Key: c.key, Pos: c.storedAt, Draft: s.draft.add(s.running, p.text, p.thinking)})
	}
}

func (t *turn) work(entries []*chat.Entry, messages int) {
	defer func() {
		if reason := recover(); reason != nil {
			t.env.Log.Error("a turn panicked", "run", t.run.ID, "panic", reason, "stack", string(debug.Stack()))
			t.send(agent.Failure(chat.ErrInternal))
		}
	}()
	var (
		last *chat.Entry
		err  error
	)
	if entries == nil {
		if entries, err = t.env.Store.Context(t.ctx, t.run, messages); err == nil {
			t.root.Send(t.parent, &history{t, entries})
		}
	}
	if err == nil {
		last, err = t.env.Runner.Run(t.ctx, agent.Job{Run: t.run, Entries: entries, Journal: t, Meter: &t.meter})
	}
	switch {
	case err == nil:
		t.send(last)
	case t.ctx.Err() == nil:
		t.root.Send(t.parent, &stalled{t, err})
	}
}

func (t *turn) send(entries ...*chat.Entry) <-chan struct{} {
	stored := make(chan struct{})
	t.root.Send(t.parent, &step{t, entries, stored})
	return stored
}

func (t *turn) Record(ctx context.Context, entries ...*chat.Entry) error {
	if ctx.Err() == nil {
		select {
		case <-t.send(entries...):
		case <-ctx.Done():
		}
	}
	// A turn that was stopped in the same cycle must not act on what it stored.
	return context.Cause(ctx)
}

func (t *turn) Stream(text, thinking string) { t.root.Send(t.parent, &piece{t, text, thinking}) }

func (t *turn) Audience() int { return t.env.Publisher.Audience(t.run.Key) }
