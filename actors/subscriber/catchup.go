package subscriber

import (
	"context"
	"errors"
	"time"

	"github.com/parley/parley/actors/chat"
)

const (
	pageEntries = 64
	retryEvery  = 250 * time.Millisecond
	// patience is how long a client hears nothing before it is told to try again, perhaps through another node.
	patience = 10 * time.Second
)

// catchUp reads what the follower lacks from storage, at the sink's pace. It outlasts faults that may pass.
func (f *follower) catchUp(ctx context.Context, hub *Hub, snapshot *chat.Snapshot) error {
	f.awaitRoom = func() error { return errors.Join(f.sink.Ready(ctx), ctx.Err()) }
	defer func() { f.awaitRoom = nil }()
	for reached, progress := f.cursor, time.Now(); ; {
		var err error
		if snapshot == nil {
			snapshot, err = f.look(ctx, hub.Router)
		}
		if err == nil {
			err = f.replayTo(ctx, hub.store, snapshot)
		}
		if errors.Is(err, chat.ErrForbidden) {
			return chat.ErrRemoved
		}
		if !errors.Is(err, chat.ErrUnavailable) && !errors.Is(err, chat.ErrMoved) && !errors.Is(err, chat.ErrLimit) {
			return err
		}
		if f.cursor != reached {
			reached, progress = f.cursor, time.Now()
		} else if time.Since(progress) >= patience {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(retryEvery):
		}
	}
}

func (f *follower) look(ctx context.Context, router chat.Router) (*chat.Snapshot, error) {
	reply, err := router.Ask(ctx, &chat.Request{Key: f.key, From: *f.viewer, Look: &chat.Look{}})
	if err != nil {
		return nil, err
	}
	if reply.Snapshot.Pos < f.cursor.Pos {
		return nil, chat.ErrMoved // from an owner that does not know yet that it was replaced
	}
	return reply.Snapshot, nil
}

func (f *follower) replayTo(ctx context.Context, store chat.Reader, snapshot *chat.Snapshot) error {
	query := chat.EntryQuery{After: f.cursor.Pos, Through: snapshot.Pos, Limit: pageEntries}
	var running string
	if snapshot.Draft != nil {
		running = snapshot.Draft.RunID
	}
	switch {
	case f.run != nil:
		if query.RunID = f.run.ID; !f.run.Status.Active() {
			query.Through = min(query.Through, f.run.LastPos)
		}
	case f.afterSeq != nil:
		query.RunID, query.OrMessages = running, true
	}
	for query.After < query.Through {
		entries, err := store.Entries(ctx, snapshot.Conversation.Ref, query)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := f.replay(entry, running); err != nil {
				return err
			}
			query.After = entry.Pos
		}
		if len(entries) < pageEntries {
			break
		}
	}
	return f.level(snapshot)
}
