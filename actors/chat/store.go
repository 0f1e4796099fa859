package chat

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrFenced says that another process has taken the shard.
var ErrFenced = errors.New("the shard has a newer owner")

// Store is the storage that conversations write. No edge holds one.
type Store interface {
	Reader
	// Commit queues a change and never blocks. It calls done once, from another
	// goroutine or this one. After an error the change may or may not be stored.
	Commit(change *Change, done func(error))
	// Load returns nil for a conversation that does not exist.
	Load(ctx context.Context, key Key) (*Stored, error)
	// ByDedupKey returns nil if no message has the key.
	ByDedupKey(ctx context.Context, ref int64, key string) (*Entry, error)
	// NewID returns an unused even number from FirstServerID up. The odd one after it is the caller's too.
	NewID(ctx context.Context) (int64, error)
	// Alias returns the id of the conversation with the name. If there is none it
	// gives the name to id, or returns 0 if id is 0.
	Alias(ctx context.Context, tenant, name string, id int64) (int64, error)
	// Claim raises the epochs of the shards, which fences their last owner.
	Claim(ctx context.Context, shards []int) (epochs map[int]int64, err error)
	// Unfinished lists the conversations in the shards that have a queued or running turn.
	Unfinished(ctx context.Context, shards []int) ([]Key, error)
	// Overdue lists conversations in the shards that have a gate past its time.
	Overdue(ctx context.Context, shards []int, now time.Time) ([]Key, error)
}

// Reader is the part of storage that any package may read. A missing record is ErrNotFound.
type Reader interface {
	Run(ctx context.Context, tenant, id string) (*Run, error)
	Approval(ctx context.Context, tenant, id string) (*Approval, error)
	Entries(ctx context.Context, ref int64, query EntryQuery) ([]*Entry, error)
	// Messages returns entries that are messages, oldest first.
	Messages(ctx context.Context, ref int64, query MessageQuery) ([]*Entry, error)
	// Context returns the run's entries, with those of the given number of messages before it and of their runs.
	Context(ctx context.Context, run *Run, messages int) ([]*Entry, error)
	Conversations(ctx context.Context, query ConversationQuery) (listings []Listing, total int, err error)
	// Decidable returns the oldest open gates that p may decide, from after the given id.
	Decidable(ctx context.Context, p *Principal, after string, limit int) ([]*Approval, error)
	Runs(ctx context.Context, query RunQuery) (runs []*Run, total int, err error)
	Audit(ctx context.Context, query AuditQuery) (records []Audit, total int, err error)
	Usage(ctx context.Context, query UsageQuery) ([]Spend, error)
	// Stats returns one sum for each step of the query.
	Stats(ctx context.Context, query StatsQuery) ([]Stats, error)
	// Instructions returns the text with the digest that a run holds.
	Instructions(ctx context.Context, digest string) (string, error)
}

// Stored is what a conversation starts from.
type Stored struct {
	Conversation *Conversation
	Members      Members
	Pos, Seq     int64
	Open         []*Run
}

// Change is stored whole or not at all.
type Change struct {
	Key Key
	Ref int64
	// Epoch is the writer's claim on the conversation's shard. Zero, for audit alone, is not checked.
	Epoch        int64
	Pos, Seq     int64 // after the change
	Conversation *Conversation
	Members      map[string]bool  // true to add, false to remove
	Read         map[string]int64 // user → seq
	Entries      []*Entry
	Withdrawn    []int64 // positions of answers that a retry will replace
	Runs         []*Run
	Approvals    []*Approval
	Audit        []Audit
	Spend        []Spend
	Parcels      []Parcel
}

// Empty reports whether there is nothing to store.
func (c *Change) Empty() bool {
	return c.Conversation == nil && len(c.Members)+len(c.Read)+len(c.Entries) == 0
}

// Audit is a record that outlives its conversation.
type Audit struct {
	Tenant         string          `json:"-"`
	Action         string          `json:"action"`
	Source         string          `json:"source"`
	Caller         string          `json:"caller"`
	UserID         string          `json:"userId"`
	AgentCode      string          `json:"agentCode"`
	Model          string          `json:"model"`
	TraceID        string          `json:"traceId"`
	RunID          string          `json:"runId"`
	ConversationID int64           `json:"conversationId,omitempty"`
	At             time.Time       `json:"at"`
	Detail         json.RawMessage `json:"detail"`
}

// Audit makes a record about the run. The detail must be encodable.
func (r *Run) Audit(action string, at time.Time, detail any) Audit {
	encoded, _ := json.Marshal(detail)
	return Audit{
		Tenant: r.Key.Tenant, Action: action, Source: r.Source, Caller: r.Caller, UserID: r.User.ID, AgentCode: r.Agent,
		Model: r.Model, TraceID: r.Trace.ID, RunID: r.ID, ConversationID: r.Key.ID, At: at, Detail: encoded,
	}
}

// Audit makes a record of something that p did outside any run.
func (p *Principal) Audit(action string, at time.Time, detail any) Audit {
	encoded, _ := json.Marshal(detail)
	return Audit{Tenant: p.Tenant, Action: action, Source: "admin", Caller: p.Caller(), UserID: p.ID, At: at, Detail: encoded}
}

// Spend is the usage of one user, agent and model on one UTC day.
type Spend struct {
	Tenant     string `json:"-"`
	Day        string `json:"day"`
	AgentCode  string `json:"agentCode"`
	Model      string `json:"model"`
	UserID     string `json:"userId"`
	ModelCalls int64  `json:"modelCalls"`
	Usage
}

// Page is a window on a list. Numbers start at 1.
type Page struct {
	Number, Size int
}

// Period runs from From up to, but not including, To. A zero time leaves that end open.
type Period struct {
	From, To time.Time
}

// EntryQuery selects entries in order of position.
type EntryQuery struct {
	After, Through int64
	RunID          string // only this run's…
	OrMessages     bool   // …and all messages
	Limit          int
}

// MessageQuery selects the first messages after AfterSeq if it is set, or else the last before BeforeSeq.
type MessageQuery struct {
	AfterSeq  *int64
	BeforeSeq int64
	Limit     int
}

// ConversationQuery selects a user's conversations, the latest active first.
type ConversationQuery struct {
	Tenant, UserID string
	Type           string
	ID             int64
	Page           Page
}

// RunQuery selects runs, newest first.
type RunQuery struct {
	Tenant, Status, Agent, Source, UserID string
	ConversationID                        int64
	Period                                Period
	Page                                  Page
}

// AuditQuery selects records, newest first.
type AuditQuery struct {
	Tenant, RunID, Action, UserID, Source string
	Period                                Period
	Page                                  Page
}

// UsageQuery selects spend by day.
type UsageQuery struct {
	Tenant, Agent, Model, UserID string
	Period                       Period
}
