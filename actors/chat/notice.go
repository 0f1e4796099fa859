package chat

import "time"

// The types of notice, which are also the webhook events.
const (
	TurnCompleted     = "turn.completed"
	TurnFailed        = "turn.failed"
	ApprovalRequested = "approval.requested"
	ApprovalClosed    = "approval.decided"
)

// Notice is a change that the outside world may need to hear of.
type Notice struct {
	Type     string
	Run      *Run
	Entry    *Entry
	Approval *Approval // at a gate
}

// Announcer turns a notice into parcels, which are stored with the change itself.
// It runs inside the conversation, so it must not block or keep the run.
type Announcer func(Notice) []Parcel

// Parcel is something to deliver at least once.
type Parcel struct {
	ID          string // stable across attempts; set by the conversation
	Destination string // names the courier
	// Lane, if set, makes the parcel wait for those of its destination and lane that have a lower ID.
	Lane      string
	Body      []byte
	Attempts  int
	CreatedAt time.Time
}

// Observer hears of each entry of a run once it is stored. It must not block or keep the run.
type Observer func(*Run, *Entry)
