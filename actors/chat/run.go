package chat

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"time"
)

// Status is where a run stands.
type Status string

// A run is queued, running or pending until it takes one of the final statuses.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Pending   Status = "pending"
	Success   Status = "success"
	Denied    Status = "denied"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Failed    Status = "failed"
)

// Active reports whether the run goes on without anyone's help.
func (s Status) Active() bool { return s == Queued || s == Running }

// Final reports whether the run has ended.
func (s Status) Final() bool { return !s.Active() && s != Pending }

// The doors that a turn comes through.
const (
	SourceACP   = "acp"
	SourceDM    = "im_dm"
	SourceGroup = "im_group"
	SourceRule  = "im_rule"
	SourceAGUI  = "agui"
	SourceAISDK = "aisdk"
	SourceMCP   = "mcp"
)

// Run is the record of one turn.
type Run struct {
	ID     string    `json:"id"`
	Key    Key       `json:"key"`
	Ref    int64     `json:"ref"`
	Status Status    `json:"status"`
	Source string    `json:"source"`
	Agent  string    `json:"agent"`
	Model  string    `json:"model"`
	User   Principal `json:"user"`   // who the run acts as
	Author string    `json:"author"` // who wrote its message
	Caller string    `json:"caller"` // who held the token
	Group  bool      `json:"group,omitempty"`
	// RuleTools are the only tools of a run that a rule started.
	RuleTools    []string `json:"ruleTools,omitempty"`
	Instructions string   `json:"instructions,omitempty"` // the digest of the agent's
	Trace        Trace    `json:"trace"`

	ClientMsgID string          `json:"clientMsgId,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	// Origin is the edge's own note of where answers go, such as a chat thread.
	Origin json.RawMessage `json:"origin,omitempty"`

	MessageID  int64 `json:"messageId"` // the answer's id is the next number
	MessageSeq int64 `json:"messageSeq"`
	FirstPos   int64 `json:"firstPos"`
	LastPos    int64 `json:"lastPos"`
	QueuedPos  int64 `json:"queuedPos"` // its place in line
	// RestoredPos is where the run stood in a backup. It may have gone further, so only a later approval lets it change anything.
	RestoredPos int64 `json:"restoredPos,omitempty"`

	Gate           *Approval     `json:"gate,omitempty"`     // open while the run is pending
	InFlight       *Dispatch     `json:"inFlight,omitempty"` // a changing call with no result yet
	Usage          Usage         `json:"usage"`
	Error          *Error        `json:"error,omitempty"`
	OutcomeUnknown bool          `json:"outcomeUnknown,omitempty"`
	Shown          int           `json:"shown,omitempty"`   // code points that a retry must withdraw
	Crashes        int           `json:"crashes,omitempty"` // since its last step
	Retries        int           `json:"retries,omitempty"`
	Worked         time.Duration `json:"worked,omitempty"` // time spent running since the last retry
	CreatedAt      time.Time     `json:"createdAt"`
	RetriedAt      time.Time     `json:"retriedAt,omitzero"`
	CompletedAt    time.Time     `json:"completedAt,omitzero"`
}

// Lent reports whether the run uses one user's rights on words that anyone may have typed.
func (r *Run) Lent() bool { return r.Source == SourceRule }

// Usage counts tokens and their cost. The cost is nil when no price is configured.
type Usage struct {
	InputTokens      int64    `json:"inputTokens"` // cached ones included
	OutputTokens     int64    `json:"outputTokens"`
	CacheReadTokens  int64    `json:"cacheReadTokens,omitempty"`
	CacheWriteTokens int64    `json:"cacheWriteTokens,omitempty"`
	CostUSD          *float64 `json:"costUsd"`
}

// Plus returns the sum.
func (u Usage) Plus(more Usage) Usage {
	u.InputTokens += more.InputTokens
	u.OutputTokens += more.OutputTokens
	u.CacheReadTokens += more.CacheReadTokens
	u.CacheWriteTokens += more.CacheWriteTokens
	switch {
	case u.CostUSD == nil:
		u.CostUSD = more.CostUSD
	case more.CostUSD != nil:
		u.CostUSD = new(*u.CostUSD + *more.CostUSD)
	}
	return u
}

// Trace places a run in a W3C trace.
type Trace struct {
	ID        string `json:"id"`
	Parent    string `json:"parent,omitempty"` // the caller's span
	Unsampled bool   `json:"unsampled,omitempty"`
}

// Traceparent is the header for work done under the span of the named thing.
func (t Trace) Traceparent(name string) string {
	flags := "-01"
	if t.Unsampled {
		flags = "-00"
	}
	return "00-" + t.ID + "-" + SpanID(name) + flags
}

// SpanID derives a span's id from the id of what it covers, so every node agrees on it.
func SpanID(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:8])
}

// RootSpanID is the id of the span around one try of the run.
func (r *Run) RootSpanID(try int) string { return SpanID(r.ID + "/" + strconv.Itoa(try)) }
