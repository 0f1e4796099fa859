package conversation

import (
	"context"
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
)

// A cycle is one round of deciding, storing and telling.
type cycle struct {
	letters []*letter
	steps   []*step
	change  *chat.Change
}

// work runs cycles until it has to wait for storage or has nothing to do.
func (c *conversation) work(ctx actor.Context) {
	for c.state != nil && c.waiting == nil {
		c.decide()
		if !c.cycle.change.Empty() {
			t := &task{then: c.tell}
			c.waiting = t
			c.env.Store.Commit(c.cycle.change, func(err error) {
				t.err = err
				c.root.Send(c.self, t)
			})
			return
		}
		c.tell(ctx)
		if len(c.inbox) == 0 {
			return
		}
		c.lookUp(c.inbox[0])
	}
}

// decide takes the turn's steps, then mail up to the first letter that needs something from storage.
func (c *conversation) decide() {
	s := c.state
	s.now, c.cycle = chat.Now(), &cycle{}
	var looked *letter
	if len(c.inbox) > 0 && c.inbox[0].facts != nil {
		looked = c.inbox[0] // goes first, while what it found is still true
		c.decideLetter(looked, *looked.facts)
	}
	for _, step := range c.steps {
		if step.turn == c.turn && s.running != nil && s.stint == step.turn.stint {
			for _, entry := range step.entries {
				s.step(entry)
			}
			c.cycle.steps = append(c.cycle.steps, step)
		}
	}
	c.steps = nil
	s.expire()
	s.advance()
	for len(c.inbox) > 0 && !s.needsFacts(c.inbox[0].Request) {
		c.decideLetter(c.inbox[0], facts{})
	}
	c.cycle.change = s.takeChange()
}

func (c *conversation) decideLetter(l *letter, f facts) {
	c.inbox[0], c.inbox = nil, c.inbox[1:]
	c.cycle.letters = append(c.cycle.letters, l)
	l.reply, l.err = c.state.decide(l.Request, f)
	c.state.advance()
}

func (c *conversation) lookUp(l *letter) {
	var (
		found            facts
		store, r, ref    = c.env.Store, l.Request, c.state.conversation.Ref
		tenant, runToGet = c.key.Tenant, runAskedFor(r)
	)
	c.await(func(ctx context.Context) (err error) {
		switch {
		case r.Post != nil:
			if found.entry, err = store.ByDedupKey(ctx, ref, r.Post.DedupKey); found.entry != nil {
				runToGet = found.entry.RunID
			}
		case r.Decide != nil:
			if found.approval, err = store.Approval(ctx, tenant, r.Decide.ApprovalID); err == nil {
				runToGet = found.approval.RunID
			}
		}
		if err == nil && runToGet != "" {
			found.run, err = store.Run(ctx, tenant, runToGet)
		}
		if errors.Is(err, chat.ErrNotFound) || found.run != nil && found.run.Ref != ref {
			found = facts{}
			return nil
		}
		return err
	}, func(actor.Context) { l.facts = &found })
}

// tell does everything that had to wait for the commit.
func (c *conversation) tell(ctx actor.Context) {
	s, change := c.state, c.cycle.change
	if c.turn != nil && (s.running == nil || s.stint != c.turn.stint) {
		c.stopTurn(ctx, chat.ErrCancelled)
	}
	c.storedAt = s.pos
	if !change.Empty() {
		s.recent.add(change.Entries)
		observe(c.env.Observe, change)
		c.env.Publisher.Publish(s.news(change))
	}
	for len(c.cycle.letters) > 0 {
		l := c.cycle.letters[0]
		if l.err == nil {
			if l.err = s.complete(l.Request, l.reply); l.err != nil {
				l.reply = nil
			} else if l.Request.Typing {
				c.env.Publisher.Publish(&chat.Update{Key: c.key, Pos: s.pos, Typing: &chat.Presence{UserID: l.Request.From.ID}})
			}
		}
		c.cycle.letters = c.cycle.letters[1:]
		l.Reply(l.reply, l.err)
	}
	for _, step := range c.cycle.steps {
		close(step.stored)
	}
	c.cycle = nil
	s.told()
	if s.running != nil && c.turn == nil {
		c.startTurn(ctx)
	}
}

func observe(observer chat.Observer, change *chat.Change) {
	for _, run := range change.Runs {
		for _, entry := range change.Entries {
			if entry.RunID == run.ID {
				observer(run, entry)
			}
		}
	}
}

func (s *state) news(change *chat.Change) *chat.Update {
	update := &chat.Update{Key: s.key, Pos: s.pos, Entries: change.Entries, Deleted: s.conversation.Deleted}
	for userID, seq := range change.Read {
		update.Read = append(update.Read, chat.Presence{UserID: userID, Seq: seq})
	}
	listed := change.Conversation != nil || len(change.Members) > 0
	for _, entry := range change.Entries {
		listed = listed || entry.Message != nil
	}
	if listed && s.conversation.Type != chat.TypeCall {
		update.Sidebar = &chat.Sidebar{LastSeq: s.seq, Members: s.members}
		for userID, member := range change.Members {
			if !member {
				update.Sidebar.Removed = append(update.Sidebar.Removed, userID)
			}
		}
	}
	return update
}
