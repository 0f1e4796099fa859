// Package actors is the one way into a conversation. Every edge starts a turn
// with [Turns.RunTurn] and answers a gate with [Turns.ResumeTurn], and differs
// from the others only in its sink.
package actors

import (
	"context"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
	"github.com/parley/parley/actors/directory"
	"github.com/parley/parley/actors/subscriber"
)

// Parts is what Turns is made of.
type Parts struct {
	Router    chat.Router
	Hub       *subscriber.Hub
	Store     chat.Store
	Agents    *chat.Agents
	Catalog   *command.Catalog
	Directory *directory.Directory
	Limits    chat.Limits
}

// Turns is the chokepoint.
type Turns struct {
	parts    Parts
	aliases  *lru.Cache[aliasKey, int64]
	draining atomic.Bool
}

// New returns the chokepoint over its parts.
func New(parts Parts) *Turns {
	aliases, _ := lru.New[aliasKey, int64](16_384) // fails only for a size below 1
	return &Turns{parts: parts, aliases: aliases}
}

// Drain refuses new turns from now on.
func (t *Turns) Drain() { t.draining.Store(true) }

// Draining reports whether Drain was called.
func (t *Turns) Draining() bool { return t.draining.Load() }

// Receipt says what was stored.
type Receipt struct {
	ConversationID int64
	Message        *chat.Message  // from RunTurn
	Run            *chat.Run      // nil for a message that starts no turn
	Approval       *chat.Approval // from ResumeTurn
	Duplicate      bool

	subscription *subscriber.Subscription
}

// Close detaches the sink. The turn goes on.
func (r *Receipt) Close() {
	if r.subscription != nil {
		r.subscription.Close()
	}
}

// A stream is where a request's events go, and from where.
type stream struct {
	sink  chat.Sink
	after *chat.Cursor
}

// ask sends a request, and streams the run in its reply to the sink, if there is one.
func (t *Turns) ask(ctx context.Context, request *chat.Request, to stream) (*Receipt, error) {
	receipt := &Receipt{ConversationID: request.Key.ID}
	if to.sink != nil {
		var err error
		if receipt.subscription, err = t.parts.Hub.Open(request.Key, &request.From, to.sink); err != nil {
			return nil, err
		}
	}
	reply, err := t.parts.Router.Ask(ctx, request)
	if err != nil {
		receipt.Close()
		return nil, err
	}
	receipt.Message, receipt.Run, receipt.Approval, receipt.Duplicate = reply.Message, reply.Run, reply.Approval, reply.Duplicate
	if to.sink == nil {
		return receipt, nil
	}
	run := reply.Run
	switch {
	case run == nil:
		receipt.Close()
		return nil, chat.ErrNotFound.Withf("there is no such run")
	case reply.Snapshot == nil && request.Decide == nil:
		receipt.Close()
		return nil, chat.ErrRemoved
	case reply.Snapshot == nil:
		// An approver from outside the conversation learns nothing of it.
		receipt.Close()
		to.sink.Push(&chat.Event{Name: chat.EventDone, ConversationID: run.Key.ID, RunID: run.ID, Data: chat.Done{
			TraceID: run.Trace.ID, RunID: run.ID, ConversationID: run.Key.ID, Status: run.Status,
		}})
		to.sink.Close(nil)
		return receipt, nil
	}
	start := subscriber.Start{Snapshot: reply.Snapshot, Run: run, Cursor: chat.Cursor{Pos: run.FirstPos}}
	if reply.Approval != nil {
		start.Cursor.Pos = reply.Approval.DecidedPos - 1
	}
	// A cursor can only be from an earlier stream of this run, which a new run cannot have had.
	if to.after != nil && (reply.Duplicate || request.Post == nil) {
		if to.after.Pos > reply.Snapshot.Pos {
			receipt.Close()
			return nil, errCursorAhead
		}
		if start.Resumed = true; to.after.Pos >= start.Cursor.Pos {
			start.Cursor = *to.after
		}
	}
	receipt.subscription.Start(start)
	return receipt, nil
}

var errCursorAhead = chat.ErrInvalid.Withf("the cursor is past the end of this conversation")
