package chat

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"
)

// The events of a run.
const (
	EventChunk           = "chunk"
	EventThinking        = "thinking"
	EventToolStart       = "tool_start"
	EventToolResult      = "tool_result"
	EventResultContract  = "result_contract"
	EventConfirmRequired = "confirm_required"
	EventWarning         = "warning"
	EventDone            = "done"
	EventError           = "error"
	EventReset           = "reset"
)

// The events of a conversation, which an ACP stream leaves out.
const (
	EventMessage         = "message"
	EventTurnStarted     = "turn_started"
	EventApprovalDecided = "approval_decided"
	EventTyping          = "typing"
	EventRead            = "read"
)

// Event is what a client is told. Many sinks share one, so it is never modified.
type Event struct {
	Name           string
	ConversationID int64
	RunID          string
	Cursor         Cursor // where to resume after it; zero for an event that is not stored
	Data           any    // one of the types below, or *Message

	data, frame atomic.Pointer[[]byte]
}

// JSON is Data, encoded once.
func (e *Event) JSON() []byte {
	return cached(&e.data, func() []byte {
		encoded, _ := json.Marshal(e.Data) // the payloads hold only valid JSON
		return encoded
	})
}

// Frame is the broadcast edge's encoding of the event, made once for all its sockets.
func (e *Event) Frame(encode func(*Event) []byte) []byte {
	return cached(&e.frame, func() []byte { return encode(e) })
}

func cached(slot *atomic.Pointer[[]byte], build func() []byte) []byte {
	if ready := slot.Load(); ready != nil {
		return *ready
	}
	built := build()
	slot.Store(&built)
	return built
}

// Sink receives one subscriber's events, in order.
type Sink interface {
	// Push must not block. It returns false if the sink takes no more.
	Push(*Event) bool
	// Ready waits for room, so that a long replay does not overflow the sink.
	Ready(context.Context) error
	// Close is the last call. The error is nil after a run's done or error event.
	Close(error)
}

// Text is the data of chunk and thinking.
type Text struct {
	Content string `json:"content"`
}

// ToolStart is the data of tool_start.
type ToolStart struct {
	ToolID   string          `json:"toolId"`
	ToolName string          `json:"toolName"`
	Input    json.RawMessage `json:"input,omitempty"`
}

// ToolResult is the data of tool_result.
type ToolResult struct {
	ToolID  string          `json:"toolId"`
	Result  json.RawMessage `json:"result,omitempty"`
	Success bool            `json:"success"`
	// ToolName is for protocols that must name a refused call, which has no tool_start.
	ToolName string `json:"-"`
}

// ConfirmRequired is the data of confirm_required.
type ConfirmRequired struct {
	ToolID        string          `json:"toolId"`
	ToolName      string          `json:"toolName"`
	Description   string          `json:"description"`
	Input         json.RawMessage `json:"input,omitempty"`
	PendingTurnID string          `json:"pendingTurnId"`
	Risk          Risk            `json:"risk"`
	ExpiresAt     time.Time       `json:"expiresAt"`
	// Approvers is the permission of the second person, if one is needed.
	Approvers string `json:"-"`
}

// Warning is the data of warning.
type Warning struct {
	Warnings []string `json:"warnings"`
}

// Done is the data of done.
type Done struct {
	Content        string `json:"content"`
	TraceID        string `json:"traceId"`
	RunID          string `json:"runId"`
	ConversationID int64  `json:"conversationId"`
	Status         Status `json:"status"`
	Usage          Usage  `json:"usage"`
	OutcomeUnknown bool   `json:"outcomeUnknown,omitempty"`
}

// Failure is the data of error.
type Failure struct {
	Error          string `json:"error"`
	Code           string `json:"code"`
	Retryable      bool   `json:"retryable"`
	TraceID        string `json:"traceId"`
	RunID          string `json:"runId"`
	OutcomeUnknown bool   `json:"outcomeUnknown,omitempty"`
}

// AsFailure is the error as the last event of a run's stream.
func (e *Error) AsFailure(runID, traceID string) Failure {
	return Failure{Error: e.Message, Code: e.Code, Retryable: e.Retryable, TraceID: traceID, RunID: runID}
}

// Reset is the data of reset.
type Reset struct {
	Discard int `json:"discard"`
}

// TurnStarted is the data of turn_started.
type TurnStarted struct {
	AgentCode string `json:"agentCode"`
	UserID    string `json:"userId"`
	MessageID int64  `json:"messageId"`
}

// ApprovalDecided is the data of approval_decided.
type ApprovalDecided struct {
	PendingTurnID string `json:"pendingTurnId"`
	ToolID        string `json:"toolId"`
	ToolName      string `json:"toolName"`
	State         string `json:"status"`
	Confirmed     bool   `json:"confirmed"`
	DecidedBy     string `json:"decidedBy,omitempty"`
	// Input is for protocols that must show the call in a replay, which leaves out its gate.
	Input json.RawMessage `json:"-"`
}

// Presence is the data of typing and read.
type Presence struct {
	UserID string `json:"userId"`
	Seq    int64  `json:"seq,omitempty"`
}
