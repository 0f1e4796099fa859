package conversation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
)

const (
	// maxInbox leaves room for every member of the largest group to reconnect at once.
	maxInbox   = 1 << 15
	retryAfter = 250 * time.Millisecond // a failed load or commit
)

// Inline runs an actor on the goroutine that finds it idle, which saves a wake-up
// for each token at each hop. It suits only actors that never block.
var Inline = actor.NewSynchronizedDispatcher(300)

// Bury frees a stopped child. Its parent's list of children keeps the PID, and a
// PID keeps the whole actor until it is next sent something.
func Bury(ctx actor.Context, child *actor.PID) { ctx.Unwatch(child) }

// Props returns the recipe for one conversation's actor.
func Props(env *Env, lease *Lease, key chat.Key) *actor.Props {
	received := new(int) // counted across restarts, as the shard does
	return actor.PropsFromProducer(func() actor.Actor {
		return &conversation{env: env, lease: lease, key: key, received: received}
	}, actor.WithDispatcher(Inline))
}

type conversation struct {
	env      *Env
	lease    *Lease
	key      chat.Key
	received *int
	root     *actor.RootContext
	self     *actor.PID

	state    *state // nil until loaded
	storedAt int64  // the last position that is committed
	turn     *turn
	inbox    []*letter
	steps    []*step
	cycle    *cycle // the one being decided or stored
	waiting  *task  // the storage operation under way
	backoff  *time.Timer
	// unsure is set while storage may hold work that only loading will find.
	unsure   bool
	quiet    int // ticks without mail
	stopping bool
}

type letter struct {
	*Mail
	facts *facts
	reply *chat.Reply
	err   error
}

// A task is a storage operation. Its answer comes back as a message.
type task struct {
	then func(actor.Context)
	err  error
}

func (c *conversation) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		c.root, c.self, c.unsure = ctx.ActorSystem().Root, ctx.Self(), *c.received > 0
		c.load()
	case *actor.Restarting:
		c.stopping = true
		c.forget(ctx, chat.ErrUnavailable.Withf("the conversation is restarting; try again"))
	case *actor.Stopping:
		c.stopping = true
		c.forget(ctx, chat.ErrMoved)
	case *Mail:
		c.accept(message)
	case *piece:
		c.stream(message)
		return
	case *step:
		c.steps = append(c.steps, message)
	case *history:
		if message.turn == c.turn {
			c.state.recent.backfill(message.turn.run, message.entries)
		}
	case *stalled:
		if message.turn == c.turn {
			c.fail(ctx, message.err)
		}
	case *task:
		c.resume(ctx, message)
	case *actor.Terminated:
		Bury(ctx, message.Who)
		return
	case Tick:
		c.tick(ctx)
	}
	c.work(ctx)
	if c.lease.Leaving.Load() && c.turn == nil && c.waiting == nil && !c.stopping {
		c.offerToStop(ctx)
	}
}

func (c *conversation) accept(mail *Mail) {
	*c.received++
	c.quiet = 0
	c.unsure = c.unsure || c.state == nil && mail.Request.From.ID == "" // woken for work that storage holds
	switch {
	case c.stopping:
		mail.Reply(nil, chat.ErrMoved)
	case len(c.inbox) >= maxInbox:
		mail.Reply(nil, chat.ErrLimit.Withf("the conversation has too many requests waiting"))
	default:
		c.inbox = append(c.inbox, &letter{Mail: mail})
		if c.state == nil && c.waiting == nil {
			c.load()
		}
	}
}

// await runs a read in the background. The conversation decides nothing until it is back.
func (c *conversation) await(read func(context.Context) error, then func(actor.Context)) {
	t := &task{then: then}
	c.waiting = t
	c.env.Work.Go(func() {
		t.err = read(context.Background()) // the store sets its own deadlines
		c.root.Send(c.self, t)
	})
}

func (c *conversation) resume(ctx actor.Context, t *task) {
	if t != c.waiting {
		return // from before a restart
	}
	c.waiting = nil
	if t.err != nil {
		c.fail(ctx, t.err)
		return
	}
	t.then(ctx)
}

func (c *conversation) load() {
	var stored *chat.Stored
	reloading := c.unsure
	c.await(func(ctx context.Context) (err error) {
		if reloading {
			// An empty change comes back after any that an earlier life left in the queue.
			flushed := make(chan error, 1)
			c.env.Store.Commit(&chat.Change{}, func(err error) { flushed <- err })
			if err := <-flushed; err != nil {
				return err
			}
		}
		stored, err = c.env.Store.Load(ctx, c.key)
		return err
	}, func(actor.Context) {
		c.state, c.unsure = newState(c.env, c.lease, c.key, stored, chat.Now()), false
		if c.storedAt = 0; stored != nil {
			c.storedAt = stored.Pos
			// Subscribers learn here of a commit whose outcome was unknown.
			c.env.Publisher.Publish(&chat.Update{Key: c.key, Pos: stored.Pos, Deleted: stored.Conversation.Deleted})
		}
	})
}

// fail gives up on memory after a storage error, and loads again shortly.
func (c *conversation) fail(ctx actor.Context, err error) {
	if errors.Is(err, chat.ErrFenced) {
		c.stopping = true
		c.forget(ctx, chat.ErrMoved)
		c.lease.Lost()
		return
	}
	c.unsure = c.unsure || c.state != nil
	c.forget(ctx, chat.ErrUnavailable)
	if c.unsure {
		t := &task{then: func(actor.Context) { c.load() }}
		c.waiting, c.backoff = t, time.AfterFunc(retryAfter, func() { c.root.Send(c.self, t) })
	}
}

// forget drops all state, and refuses whoever is waiting.
func (c *conversation) forget(ctx actor.Context, refusal error) {
	c.stopTurn(ctx, refusal)
	letters := c.inbox
	if c.cycle != nil {
		letters = append(c.cycle.letters, letters...)
	}
	if c.state != nil {
		c.state.releaseSlot()
		c.state.told()
	}
	if c.backoff != nil {
		c.backoff.Stop()
	}
	c.state, c.inbox, c.steps, c.cycle, c.waiting = nil, nil, nil, nil, nil
	for _, letter := range letters {
		letter.Reply(nil, refusal)
	}
}

func (c *conversation) tick(ctx actor.Context) {
	c.quiet++
	if c.turn != nil || c.waiting != nil || c.unsure {
		c.quiet = 0
	}
	if c.quiet > 2 {
		c.offerToStop(ctx)
	}
}

func (c *conversation) offerToStop(ctx actor.Context) {
	queued := c.state != nil && slices.ContainsFunc(c.state.open, func(run *chat.Run) bool { return run.Status == chat.Queued })
	ctx.Send(ctx.Parent(), &Idle{Key: c.key, Received: *c.received, Queued: queued})
}
