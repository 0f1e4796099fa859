package chat

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// Risk is what a tool can do.
type Risk string

// The risks, least first.
const (
	RiskRead        Risk = "read"
	RiskWrite       Risk = "write"
	RiskDestructive Risk = "destructive"
)

// Policy is what the operator decided about a tool.
type Policy struct {
	Permission  string
	Risk        Risk
	Gated       bool
	Approvers   string
	ApprovalTTL time.Duration
	Idempotent  bool
	Timeout     time.Duration
}

// Repeatable reports whether a call whose outcome is unknown may be made again.
func (p Policy) Repeatable() bool { return p.Risk == RiskRead || p.Idempotent }

// Tool is something that a model can ask for. Only the command pipeline calls Invoke.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	Policy
	// Invoke makes the call once and never resends it. An error means that the
	// outcome is unknown, unless it wraps ErrNotSent.
	Invoke func(context.Context, Invocation) (Output, error)
}

// ErrNotSent marks a failure from before the tool could have acted.
var ErrNotSent = errors.New("the tool was not reached")

// ToolSource is a set of tools that may change. It returns the same slice until it does.
type ToolSource interface {
	Tools() []*Tool
}

// FixedTools is a ToolSource that never changes.
type FixedTools []*Tool

// Tools implements ToolSource.
func (f FixedTools) Tools() []*Tool { return f }

// Invocation is one call as the tool receives it.
type Invocation struct {
	CallID      string // stable across repeats: the Idempotency-Key
	Input       json.RawMessage
	Tenant      string
	UserID      string
	RunID       string
	Traceparent string
	MaxBytes    int // of the output
}

// Output is a tool's answer.
type Output struct {
	Body       []byte // JSON, or else text
	Failure    string // why the tool says that it failed
	Structured bool   // the tool declared Body to be structured content
	Truncated  bool   // there was more than MaxBytes
}

// Call is a model's request for a tool.
type Call struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
	// Malformed holds arguments that were not a JSON object. Such a call never runs.
	Malformed string `json:"malformed,omitempty"`
	// State is whatever the model needs back with this call.
	State json.RawMessage `json:"state,omitempty"`
}

// Dispatch is the ledger's record that a call is being made.
type Dispatch struct {
	Call       Call      `json:"call"`
	Changing   bool      `json:"changing,omitempty"`
	Repeatable bool      `json:"repeatable,omitempty"`
	At         time.Time `json:"at"`
	// Again says that the call was dispatched before, and may have acted then.
	Again bool `json:"again,omitempty"`
}

// Result is how a call ended.
type Result struct {
	CallID     string          `json:"callId"`
	Name       string          `json:"name"`
	Value      json.RawMessage `json:"value"` // always an object
	Success    bool            `json:"success"`
	Structured bool            `json:"structured,omitempty"`
	Unknown    bool            `json:"unknown,omitempty"`
	Refused    string          `json:"refused,omitempty"` // why it was never made: a code
	Start      time.Time       `json:"start"`
}

// RefusedUnknown is the refusal of a name that is no tool's.
const RefusedUnknown = "unknown_tool"

// Label is the tool's name for telemetry, where a name that a model made up must not go.
func (r *Result) Label() string {
	if r.Refused == RefusedUnknown {
		return "unknown"
	}
	return r.Name
}

// Failure is the result of a call that failed for the given reason.
func (c Call) Failure(reason string, start time.Time) *Result {
	value, _ := json.Marshal(map[string]string{"error": reason})
	return &Result{CallID: c.ID, Name: c.Name, Value: value, Start: start}
}

// UnknownOutcome is the entry for a call that may or may not have acted.
func (d *Dispatch) UnknownOutcome(cause string) *Entry {
	result := d.Call.Failure("The outcome is unknown: "+cause+". The tool may have acted. Check before calling it again.", d.At)
	result.Unknown = true
	return &Entry{Result: result, Warnings: []string{"The outcome of " + d.Call.Name + " is unknown: " + cause + "."}}
}
