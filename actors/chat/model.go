package chat

import (
	"context"
	"encoding/json"
	"sync"
	"time"
)

// Provider speaks one model server's protocol.
type Provider interface {
	// Complete asks once and never retries, except to reword a request whose form was refused.
	// It calls emit after every read from the server, with or without text. Failures are
	// *ModelError. One that comes after the server began to answer has a Completion too, for its usage.
	Complete(ctx context.Context, prompt *Prompt, emit func(Piece)) (*Completion, error)
}

// Model is an entry under `models`.
type Model struct {
	Name          string
	ID            string
	ProviderName  string
	Provider      Provider
	ContextTokens int
	OutputTokens  int // 0 leaves the limit to the server
	Price         *Price
	Fallback      *Model
}

// Price is in USD for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
}

// Cost returns usage with its cost filled in.
func (p *Price) Cost(u Usage) Usage {
	if p != nil {
		fresh := u.InputTokens - u.CacheReadTokens - u.CacheWriteTokens
		u.CostUSD = new((float64(fresh)*p.Input + float64(u.OutputTokens)*p.Output +
			float64(u.CacheReadTokens)*p.CacheRead + float64(u.CacheWriteTokens)*p.CacheWrite) / 1e6)
	}
	return u
}

// Prompt is everything that a model reads. Tool names in it are already fit for the wire.
type Prompt struct {
	System   string          `json:"system"`
	Messages []PromptMessage `json:"messages"`
	Tools    []*ToolOffer    `json:"-"`
}

// Question is the index of the message that the turn answers. What follows it is the turn's own work.
func (p *Prompt) Question() int {
	i := len(p.Messages) - 1
	for i > 0 && p.Messages[i].Role != RoleUser {
		i--
	}
	return i
}

// Bytes is the size of the prompt's texts.
func (p *Prompt) Bytes() int {
	size := len(p.System)
	for _, offer := range p.Tools {
		size += len(offer.Name) + len(offer.Description) + len(offer.Schema)
	}
	for i := range p.Messages {
		m := &p.Messages[i]
		if size += len(m.Text) + len(m.Thinking); m.From != nil {
			size += len(m.From.State)
		}
		for _, call := range m.Calls {
			size += len(call.ID) + len(call.Name) + len(call.Input) + len(call.State)
		}
	}
	return size
}

// The roles of a PromptMessage.
const (
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// PromptMessage is one message of a prompt. Every call is followed by its result.
type PromptMessage struct {
	Role   string `json:"role"`
	Text   string `json:"content"`
	Calls  []Call `json:"calls,omitempty"`
	CallID string `json:"callId,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// From is the call that wrote an assistant message. It, Thinking and the
	// Calls' State are set only in a prompt for the model that made that call.
	From     *ModelCall `json:"-"`
	Thinking string     `json:"-"`
}

// ToolOffer is a tool as a model sees it. The pointer is stable while the tool is unchanged.
type ToolOffer struct {
	Name        string
	Description string
	Schema      json.RawMessage

	encoded sync.Map // by protocol
}

// Encoded is the offer as JSON in a protocol's form, made once.
func (o *ToolOffer) Encoded(protocol string, form func(*ToolOffer) any) []byte {
	if ready, ok := o.encoded.Load(protocol); ok {
		return ready.([]byte)
	}
	encoded, _ := json.Marshal(form(o)) // the catalog has parsed the schema
	o.encoded.Store(protocol, encoded)
	return encoded
}

// Piece is what one read from the model held. Its strings are valid UTF-8.
type Piece struct {
	Text, Thinking string
	// Drained says that the stream goes on, but nothing more has arrived yet.
	Drained bool
}

// Why a model stopped.
const (
	FinishStop     = "stop"
	FinishCalls    = "tool_calls"
	FinishLength   = "length"
	FinishFiltered = "content_filter"
)

// Completion is the rest of a finished reply, whose text went to emit.
type Completion struct {
	Calls  []RawCall
	Usage  Usage
	Finish string
	State  json.RawMessage
}

// RawCall is a tool call as the model wrote it.
type RawCall struct {
	Name, Arguments string
	State           json.RawMessage
}

// ModelError is a provider's failure. Public is for the caller; Cause, for the log, holds no key.
type ModelError struct {
	Public     *Error
	Cause      string
	RetryAfter time.Duration
}

func (e *ModelError) Error() string { return e.Public.Message + ": " + e.Cause }

func (e *ModelError) Unwrap() error { return e.Public }

// The ways in which a model fails.
var (
	ErrModelUnavailable = &Error{Code: "model_unavailable", Message: "the model server failed or could not be reached", Retryable: true}
	ErrModelRateLimited = &Error{Code: "model_rate_limited", Message: "the model server is limiting requests", Retryable: true}
	ErrModelSilent      = &Error{Code: "model_timeout", Message: "the model was silent for longer than limits.model_silence", Retryable: true}
	ErrModelAuth        = &Error{Code: "model_auth", Message: "the model server refused Parley's credentials"}
	ErrModelQuota       = &Error{Code: "model_quota", Message: "the account at the model server is out of credit"}
	ErrModelNotFound    = &Error{Code: "model_not_found", Message: "the model server has no such model, or base_url is wrong"}
	ErrModelFiltered    = &Error{Code: "content_filtered", Message: "the model server's content filter refused the request"}
	ErrModelRejected    = &Error{Code: "model_rejected", Message: "the model server rejected the request"}
	ErrBudget           = &Error{Code: "budget_exceeded", Message: "the daily budget is spent"}
	ErrContextTooLong   = &Error{Code: "context_too_long", Message: "the message does not fit in the model's context"}
)
