package chat

import (
	"context"
	"encoding/json"
)

// Router takes a request to its conversation, on whichever node that lives.
type Router interface {
	Ask(context.Context, *Request) (*Reply, error)
}

// Request is a message to a conversation. It is plain data, so it can cross a
// network, and sending it twice does no harm. One of the operations is set, or
// none to wake the conversation.
type Request struct {
	Key  Key
	From Principal
	// Resent says that an earlier copy may have been stored.
	Resent bool
	// Create makes the conversation if it does not exist.
	Create *Create

	Post   *Post
	Decide *Decide
	Cancel *Cancel
	Look   *Look
	Edit   *Edit
	Read   *int64 // the seq that the user has read up to
	Typing bool
}

// Create describes a new conversation.
type Create struct {
	Ref     int64
	Type    string
	Name    string
	Owner   string
	Members []string
	Agents  []string
	// Join admits the sender of a Post, and the user of its rule: a chat platform has vouched for them.
	Join bool
}

// Post stores a message and, if Turn is set, runs a turn on it.
type Post struct {
	Message  Posted
	Text     string
	DedupKey string
	Turn     *Turn
}

// Turn is the run that a Post asks for.
type Turn struct {
	Run    Run // all but what only the conversation knows
	Input  Input
	OnBusy string
	Rule   *Rule
}

// Decide answers a gate.
type Decide struct {
	ApprovalID string
	Confirmed  bool
	ToolID     string
	Input      json.RawMessage // already validated
	Reason     string
}

// Cancel stops a run.
type Cancel struct {
	RunID string
}

// Look asks for a snapshot, with the named run if any.
type Look struct {
	RunID         string
	Open, Members bool
}

// Edit changes a conversation's settings or members.
type Edit struct {
	Name   *string
	Rules  *[]Rule
	Add    []string
	Remove []string
	Delete bool
}

// Reply is a conversation's answer. Everything in it is stored, but for the draft.
type Reply struct {
	Message   *Message
	Run       *Run
	Approval  *Approval
	Duplicate bool
	// Snapshot is nil for someone who is not a member.
	Snapshot *Snapshot
}

// Snapshot is a conversation at one moment.
type Snapshot struct {
	Conversation *Conversation
	Pos, LastSeq int64
	Draft        *Draft
	// Open is the runs that have not ended, oldest first, and Members the members. A Look must ask for them.
	Open    []*Run
	Members Members
}
