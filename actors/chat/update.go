package chat

import "sync"

// Update is a conversation's news. It may be lost between nodes: Pos and the
// offsets of Draft let a subscriber notice.
type Update struct {
	Key     Key
	Pos     int64 // the last stored position, Entries included
	Entries []*Entry
	Draft   *Draft
	Typing  *Presence
	Read    []Presence
	// Deleted ends every subscription.
	Deleted bool
	// Sidebar is set when the conversation's line in its members' lists has changed.
	Sidebar *Sidebar

	mu       sync.Mutex
	rendered []rendered
}

// Draft is text of the reply being written, from the given offsets in code points.
type Draft struct {
	RunID, UserID             string
	Text, Thinking            string
	TextOffset, ThoughtOffset int
}

// Sidebar says whose lists have changed.
type Sidebar struct {
	LastSeq int64
	Members Members
	Removed []string
}

// Members is a set of user ids. A change makes a new set.
type Members map[string]struct{}

// Has reports whether the user is a member.
func (m Members) Has(userID string) bool {
	_, ok := m[userID]
	return ok
}

type rendered struct {
	entry     *Entry // nil for the draft
	clearance Clearance
	from, to  Cursor
	events    []*Event
}

// Render renders one of the update's entries, or its draft if entry is nil.
// Subscribers that are level with each other share the result, and so its encoding.
func (u *Update) Render(from Cursor, entry *Entry, clearance Clearance) ([]*Event, Cursor) {
	const remembered = 16
	u.mu.Lock()
	defer u.mu.Unlock()
	for i := range u.rendered {
		if r := &u.rendered[i]; r.entry == entry && r.clearance == clearance && r.from == from {
			return r.events, r.to
		}
	}
	r := rendered{entry: entry, clearance: clearance, from: from}
	if entry == nil {
		r.events, r.to = from.RenderDraft(u.Key.ID, u.Draft, clearance)
	} else {
		r.events, r.to = from.Render(u.Key.ID, entry, clearance)
	}
	if len(u.rendered) < remembered+3*len(u.Entries) {
		u.rendered = append(u.rendered, r)
	}
	return r.events, r.to
}
