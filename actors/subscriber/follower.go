package subscriber

import (
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/parley/parley/actors/chat"
)

var (
	errGap      = errors.New("an update was missed")
	errFinished = errors.New("the run's stream is complete")
)

// follower moves one viewer's cursor along a conversation, and pushes what it passes.
type follower struct {
	key    chat.Key
	viewer *chat.Principal
	sink   chat.Sink
	cursor chat.Cursor
	begun  bool
	admit  func(chat.Principal) (chat.Principal, error)
	// awaitRoom is set while catching up. It paces each event, since those of one entry can overflow a sink.
	awaitRoom func() error

	run       *chat.Run // nil to follow the whole conversation
	resumed   bool
	afterSeq  *int64
	withdrawn *int // code points that the client has of a failed reply that the replay left out
}

func (f *follower) begin(start *Start) {
	f.cursor, f.run, f.resumed, f.afterSeq, f.begun = start.Cursor, start.Run, start.Resumed || start.Run == nil, start.AfterSeq, true
	f.admit = start.Admit
	if f.run != nil && !f.run.Status.Active() && f.cursor.Pos >= f.run.LastPos {
		f.cursor = chat.BeforeEnd(f.run.LastPos) // every stream ends with done or error, even one with nothing new
	}
}

func (f *follower) wants(runID string) bool { return f.run == nil || f.run.ID == runID }

func (f *follower) removes(entry *chat.Entry) bool {
	return slices.Contains(entry.Removed, f.viewer.ID)
}

// follow delivers a live update.
func (f *follower) follow(update *chat.Update) error {
	if update.Pos-int64(len(update.Entries)) > f.cursor.Pos {
		return errGap
	}
	for _, entry := range update.Entries {
		switch {
		case entry.Pos <= f.cursor.Pos:
		case f.removes(entry):
			return chat.ErrRemoved
		case !f.wants(entry.RunID):
			f.cursor.Pos, f.cursor.Part = entry.Pos, 0
		default:
			if err := f.push(update.Render(f.cursor, entry, f.clearanceFor(entry))); err != nil {
				return err
			}
		}
	}
	if update.Deleted {
		return chat.ErrDeleted
	}
	if draft := update.Draft; draft != nil && update.Pos == f.cursor.Pos && f.wants(draft.RunID) {
		if draft.TextOffset > f.cursor.Text || draft.ThoughtOffset > f.cursor.Thought {
			return errGap
		}
		return f.push(update.Render(f.cursor, nil, f.clearance(draft)))
	}
	if f.run == nil {
		return f.presence(update)
	}
	return nil
}

func (f *follower) presence(update *chat.Update) error {
	var events []*chat.Event
	if update.Typing != nil && update.Typing.UserID != f.viewer.ID {
		events = append(events, &chat.Event{Name: chat.EventTyping, ConversationID: f.key.ID, Data: *update.Typing})
	}
	for _, read := range update.Read {
		events = append(events, &chat.Event{Name: chat.EventRead, ConversationID: f.key.ID, Data: read})
	}
	return f.push(events, f.cursor)
}

// clearanceFor goes by the rights that the viewer has now, where rights matter: at a gate.
func (f *follower) clearanceFor(entry *chat.Entry) chat.Clearance {
	if entry.Gate == nil || f.admit == nil {
		return entry.Clearance(f.viewer)
	}
	viewer, err := f.admit(*f.viewer)
	if err != nil {
		return chat.SeesText
	}
	return entry.Clearance(&viewer)
}

func (f *follower) clearance(draft *chat.Draft) chat.Clearance {
	if draft.UserID == f.viewer.ID {
		return chat.SeesAll
	}
	return chat.SeesText
}

// level finishes catching up, with the text that is not stored yet.
func (f *follower) level(snapshot *chat.Snapshot) error {
	if f.cursor.Pos != snapshot.Pos {
		f.cursor.Pos, f.cursor.Part = snapshot.Pos, 0
	}
	f.afterSeq = nil
	if draft := snapshot.Draft; draft != nil && f.wants(draft.RunID) {
		return f.push(f.cursor.RenderDraft(f.key.ID, draft, f.clearance(draft)))
	}
	return nil
}

// replay delivers a stored entry. The replay of a run leaves out endings that it has since moved past.
func (f *follower) replay(entry *chat.Entry, running string) error {
	switch {
	case f.afterSeq != nil:
		return f.replayRecent(entry, running)
	case f.run != nil && entry.End != nil && entry.Pos < f.run.LastPos:
		if entry.End.Status == chat.Failed {
			has := f.cursor.Text
			if entry.Streamed && f.cursor.HasText(entry) {
				has = utf8.RuneCountInString(entry.Text)
			}
			f.withdrawn, f.cursor.Text, f.cursor.Thought = &has, 0, 0
		}
		return nil
	case entry.Retried && f.withdrawn != nil:
		entry = new(*entry)
		entry.Discard, f.withdrawn = *f.withdrawn, nil
	}
	return f.push(f.cursor.Render(f.key.ID, entry, f.clearanceFor(entry)))
}

// replayRecent delivers messages that the client lacks, and the running turn from its start.
func (f *follower) replayRecent(entry *chat.Entry, running string) error {
	if entry.End != nil && entry.RunID == running {
		return nil
	}
	events, cursor := f.cursor.Render(f.key.ID, entry, f.clearanceFor(entry))
	return f.push(slices.DeleteFunc(events, func(event *chat.Event) bool {
		if event.Name == chat.EventMessage {
			return entry.Message.Seq <= *f.afterSeq
		}
		return entry.RunID != running || event.Name == chat.EventReset
	}), cursor)
}

func (f *follower) push(events []*chat.Event, after chat.Cursor) error {
	for _, event := range events {
		if f.awaitRoom != nil {
			if err := f.awaitRoom(); err != nil {
				return err
			}
		}
		switch {
		case event.Name == chat.EventReset && !f.resumed:
			return chat.ErrInterrupted
		case !f.sink.Push(event):
			return chat.ErrTooSlow
		case f.run != nil && (event.Name == chat.EventDone || event.Name == chat.EventError):
			return errFinished
		}
	}
	f.cursor = after
	return nil
}
