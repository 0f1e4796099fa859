package api

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/parley/parley/actors/chat"
)

// Approval is a gate and its state, for someone who may see its input.
type Approval struct {
	chat.ConfirmRequired
	Status         string          `json:"status"`
	RunID          string          `json:"runId"`
	ConversationID int64           `json:"conversationId"`
	AgentCode      string          `json:"agentCode"`
	UserID         string          `json:"userId"`
	Approvers      string          `json:"approvers,omitempty"`
	CreatedAt      time.Time       `json:"createdAt"`
	DecidedBy      string          `json:"decidedBy,omitempty"`
	DecidedAt      time.Time       `json:"decidedAt,omitzero"`
	Reason         string          `json:"reason,omitempty"`
	EditedInput    json.RawMessage `json:"editedInput,omitempty"`
}

// ApprovalOf returns the view of an approval.
func ApprovalOf(a *chat.Approval) Approval {
	view := Approval{
		ConfirmRequired: a.Prompt(true), Status: a.State, RunID: a.RunID, ConversationID: a.Key.ID, AgentCode: a.Agent, UserID: a.Requester,
		Approvers: a.Approvers, CreatedAt: a.CreatedAt, DecidedBy: a.DecidedBy, DecidedAt: a.DecidedAt, Reason: a.Reason, EditedInput: a.EditedInput,
	}
	if a.State == chat.ApprovalPending && time.Now().After(a.ExpiresAt) {
		view.Status = chat.ApprovalExpired // the sweep is about to store that
	}
	return view
}

// RunError is why a run did not succeed.
type RunError struct {
	Error     string `json:"error,omitempty"`
	ErrorCode string `json:"errorCode,omitempty"`
	Retryable bool   `json:"retryable,omitempty"`
}

// ErrorOf returns the view of a run's error.
func ErrorOf(run *chat.Run) RunError {
	if run.Error == nil {
		return RunError{}
	}
	return RunError{Error: run.Error.Message, ErrorCode: run.Error.Code, Retryable: run.Error.Retryable}
}

// Conversation is a line of a user's list.
type Conversation struct {
	ConversationID int64         `json:"conversationId"`
	Type           string        `json:"type"`
	Name           string        `json:"name"`
	OwnerID        string        `json:"ownerId"`
	AgentCodes     []string      `json:"agentCodes"`
	LastSeq        int64         `json:"lastSeq"`
	ReadSeq        int64         `json:"readSeq"`
	UnreadCount    int           `json:"unreadCount"`
	LastMessage    *chat.Message `json:"lastMessage"`
	CreatedAt      time.Time     `json:"createdAt"`
	UpdatedAt      time.Time     `json:"updatedAt"`
}

// ConversationOf returns the view of a listing.
func ConversationOf(l chat.Listing) Conversation {
	c := l.Conversation
	return Conversation{
		ConversationID: c.Key.ID, Type: c.Type, Name: c.Name, OwnerID: c.Owner, AgentCodes: append([]string{}, c.Agents...),
		LastSeq: l.LastSeq, ReadSeq: l.ReadSeq, UnreadCount: l.Unread, LastMessage: l.LastMessage, CreatedAt: c.CreatedAt, UpdatedAt: l.UpdatedAt,
	}
}

// Conversations answers with a page of the caller's conversations of one type, or of all.
func (c *Core) Conversations(r *http.Request, kind string) (any, error) {
	query, caller := QueryOf(r), Caller(r)
	page := query.Page()
	if query.Err != nil {
		return nil, query.Err
	}
	listings, total, err := c.Store.Conversations(r.Context(), chat.ConversationQuery{Tenant: caller.Tenant, UserID: caller.ID, Type: kind, Page: page})
	return ListOf(listings, total, page, ConversationOf), err
}

// Messages answers with the history of the conversation whose id is in the path.
func (c *Core) Messages(r *http.Request) (any, error) {
	id, err := PathID(r, "id")
	if err != nil {
		return nil, err
	}
	query := QueryOf(r)
	wanted := query.Messages()
	if query.Err != nil {
		return nil, query.Err
	}
	return c.Turns.History(r.Context(), Caller(r), id, wanted)
}
