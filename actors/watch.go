package actors

import (
	"context"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/subscriber"
)

// Follow streams a run to a member, from its start or from after the cursor.
func (t *Turns) Follow(ctx context.Context, by *chat.Principal, runID string, after *chat.Cursor, sink chat.Sink) (*Receipt, error) {
	request, err := t.lookAtRun(ctx, by, runID)
	if err != nil {
		return nil, err
	}
	return t.ask(ctx, request, stream{sink, after})
}

// RunState returns a run to a member, with its answer or the text so far.
func (t *Turns) RunState(ctx context.Context, by *chat.Principal, runID string) (run *chat.Run, content string, err error) {
	request, err := t.lookAtRun(ctx, by, runID)
	if err != nil {
		return nil, "", err
	}
	reply, err := t.parts.Router.Ask(ctx, request)
	switch {
	case err != nil:
		return nil, "", err
	case reply.Run == nil:
		return nil, "", chat.ErrNotFound.Withf("there is no such run")
	case reply.Run.Status == chat.Running:
		return reply.Run, reply.Snapshot.Draft.Text, nil
	}
	run = reply.Run
	last, err := t.parts.Store.Entries(ctx, run.Ref, chat.EntryQuery{After: run.LastPos - 1, Through: run.LastPos, Limit: 1})
	if len(last) == 1 && last[0].End != nil {
		content = last[0].End.Content + last[0].Text
	}
	return run, content, err
}

func (t *Turns) lookAtRun(ctx context.Context, by *chat.Principal, runID string) (*chat.Request, error) {
	run, err := t.parts.Store.Run(ctx, by.Tenant, runID)
	if err != nil {
		return nil, err
	}
	return &chat.Request{Key: run.Key, From: *by, Look: &chat.Look{RunID: runID}}, nil
}

// Watch is a member's subscription to a whole conversation. Nothing is delivered before Begin.
type Watch struct {
	Snapshot *chat.Snapshot
	// Cursor is where delivery begins.
	Cursor chat.Cursor

	subscription *subscriber.Subscription
	start        subscriber.Start
}

// Watch subscribes to everything after the cursor. Without one, it begins with
// the messages after afterSeq, if that is given, and the running turn from its start.
func (t *Turns) Watch(ctx context.Context, by *chat.Principal, conversationID int64, after *chat.Cursor, afterSeq *int64, sink chat.Sink) (*Watch, error) {
	subscription, err := t.parts.Hub.Open(chat.Key{Tenant: by.Tenant, ID: conversationID}, by, sink)
	if err != nil {
		return nil, err
	}
	w := &Watch{subscription: subscription, start: subscriber.Start{Admit: t.parts.Directory.Admit}}
	switch w.Snapshot, err = t.Look(ctx, by, conversationID, chat.Look{Open: true}); {
	case err != nil:
	case after == nil:
		err = t.rewind(ctx, w, afterSeq)
	case after.Pos > w.Snapshot.Pos:
		err = errCursorAhead
	default:
		w.Cursor, err = *after, t.stillKept(ctx, w.Snapshot, *after)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// stillKept refuses a cursor whose next entry was pruned, rather than skip what the client missed.
func (t *Turns) stillKept(ctx context.Context, snapshot *chat.Snapshot, cursor chat.Cursor) error {
	if cursor.Pos == snapshot.Pos {
		return nil
	}
	next, err := t.parts.Store.Entries(ctx, snapshot.Conversation.Ref, chat.EntryQuery{After: cursor.Pos, Through: cursor.Pos + 1, Limit: 1})
	if err == nil && len(next) == 0 {
		return chat.ErrPruned
	}
	return err
}

func (t *Turns) rewind(ctx context.Context, w *Watch, afterSeq *int64) error {
	w.Cursor.Pos, w.start.AfterSeq = w.Snapshot.Pos, &w.Snapshot.LastSeq
	for _, run := range w.Snapshot.Open {
		if run.Status == chat.Running {
			w.Cursor.Pos = run.FirstPos - 1
		}
	}
	if afterSeq == nil || *afterSeq >= w.Snapshot.LastSeq {
		return nil
	}
	w.start.AfterSeq = afterSeq
	first, err := t.parts.Store.Messages(ctx, w.Snapshot.Conversation.Ref, chat.MessageQuery{AfterSeq: afterSeq, Limit: 1})
	if len(first) == 1 {
		w.Cursor.Pos = min(w.Cursor.Pos, first[0].Pos-1)
	}
	return err
}

// Begin starts delivery, and lets go of the snapshot.
func (w *Watch) Begin() {
	start := w.start
	start.Snapshot, start.Cursor, w.Snapshot = w.Snapshot, w.Cursor, nil
	w.subscription.Start(start)
}

// Close ends the subscription.
func (w *Watch) Close() { w.subscription.Close() }

// WatchSidebar reports changes to the user's list of conversations. The callback must not block.
func (t *Turns) WatchSidebar(by *chat.Principal, changed func(conversationID, lastSeq int64, removed bool)) (stop func()) {
	return t.parts.Hub.WatchSidebar(by, changed)
}
