package chat

import (
	"encoding/json"
	"time"
)

// Entry is one record of a conversation's log. Several of its parts may be
// set, which lets a plain turn be two entries: the question and the answer.
type Entry struct {
	Pos   int64  `json:"-"` // 1, 2, 3… with no gaps
	RunID string `json:"-"`
	Text  string `json:"-"`
	// DedupKey is unique in the conversation, on every message that a client sent.
	DedupKey string    `json:"-"`
	At       time.Time `json:"at"`
	// UserID is who the run acts as: the only one who sees its tool data.
	UserID string `json:"user,omitempty"`
	Try    int    `json:"try,omitempty"` // how often the run had been retried

	// Restarted says that text streamed since the last stored reply was lost in a crash.
	Restarted bool `json:"restarted,omitempty"`
	// Retried reopens a failed run, and withdraws the last Discard code points of its text.
	Retried bool `json:"retried,omitempty"`
	Discard int  `json:"discard,omitempty"`
	// Streamed says that Text and Thinking are the draft that was sent live.
	Streamed bool   `json:"streamed,omitempty"`
	Thinking string `json:"thinking,omitempty"`

	Message  *Posted      `json:"message,omitempty"`
	Input    *Input       `json:"input,omitempty"`
	Started  *TurnStarted `json:"started,omitempty"`
	Model    *ModelCall   `json:"model,omitempty"`
	Calls    []Call       `json:"calls,omitempty"`    // what the model asked for
	Dispatch *Dispatch    `json:"dispatch,omitempty"` // a call is about to be made
	Result   *Result      `json:"result,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
	Gate     *Approval    `json:"gate,omitempty"`    // a gate opens
	Decided  *Approval    `json:"decided,omitempty"` // a gate closes
	End      *End         `json:"end,omitempty"`     // the run pauses or ends

	Removed []string `json:"removed,omitempty"` // users who stop being members
}

// AsMessage returns the message that the entry holds, or nil.
func (e *Entry) AsMessage() *Message {
	if e.Message == nil {
		return nil
	}
	message := &Message{Posted: *e.Message, Content: e.Text, RunID: e.RunID, CreatedAt: e.At}
	if e.End != nil {
		message.RunStatus = e.End.Status
	}
	return message
}

// Size is roughly the memory that the entry holds.
func (e *Entry) Size() int {
	size := 512 + len(e.Text) + len(e.Thinking)
	if e.Message != nil {
		for _, name := range e.Message.Mentions {
			size += 16 + len(name)
		}
	}
	if e.Input != nil {
		size += len(e.Input.Prompt) + len(e.Input.PageContext)
	}
	if e.Result != nil {
		size += len(e.Result.Value)
	}
	for _, call := range e.Calls {
		size += len(call.Input) + len(call.Malformed) + len(call.State)
	}
	if e.Model != nil {
		size += len(e.Model.State)
	}
	return size
}

// Input is what a turn was asked, beyond the text of its message.
type Input struct {
	Agent       string          `json:"agent"`
	Prompt      string          `json:"prompt,omitempty"` // what the model reads, if it is not the message
	PageContext json.RawMessage `json:"pageContext,omitempty"`
	// Call makes the turn run this one tool and no model.
	Call *Call `json:"call,omitempty"`
}

// ModelCall records one request to a model, with its retries.
type ModelCall struct {
	Name     string    `json:"name"` // the entry under `models`
	ID       string    `json:"id"`   // the provider's name for it
	Provider string    `json:"provider"`
	Start    time.Time `json:"start"`
	Usage    Usage     `json:"usage"`
	Finish   string    `json:"finish,omitempty"`
	// Estimated says that the server did not report all of Usage.
	Estimated bool `json:"estimated,omitempty"`
	// Room is the tokens that the prompt's messages were cut to, if they were. Forgot leaves out all history.
	Room   int  `json:"room,omitempty"`
	Forgot bool `json:"forgot,omitempty"`
	// State is whatever this model needs back, such as signed thinking blocks.
	State json.RawMessage `json:"state,omitempty"`
	Error string          `json:"error,omitempty"` // a code
}

// End says why a stream of the run ends.
type End struct {
	Status         Status `json:"status"`
	TraceID        string `json:"traceId"`
	Usage          Usage  `json:"usage"`
	Error          *Error `json:"error,omitempty"`
	OutcomeUnknown bool   `json:"outcomeUnknown,omitempty"`
	// Since is when the run was accepted or last retried.
	Since time.Time `json:"since"`
	// Content is the model's last reply, at a gate. A final entry has it in Text.
	Content string `json:"content,omitempty"`
}

// Now is the time as it is stored.
func Now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
