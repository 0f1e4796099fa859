package im

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

const maxMentions = 1000

// Draft is a member's message, as the socket and REST both take it.
type Draft struct {
	ConversationID api.ID          `json:"conversationId"`
	Content        string          `json:"content"`
	ClientMsgID    string          `json:"clientMsgId"`
	Mentions       []string        `json:"mentions"`
	ReplyToID      api.ID          `json:"replyToId"`
	Category       string          `json:"category"`
	OnBusy         string          `json:"onBusy"`
	PageContext    json.RawMessage `json:"pageContext"`
	Metadata       json.RawMessage `json:"metadata"`

	Parent trace.SpanContext `json:"-"`
}

// Ack says that a message is stored.
type Ack struct {
	ConversationID int64  `json:"conversationId"`
	ClientMsgID    string `json:"clientMsgId"`
	MessageID      int64  `json:"messageId"`
	Seq            int64  `json:"seq"`
	RunID          string `json:"runId,omitempty"`
	Duplicate      bool   `json:"duplicate"`
}

// Send stores a member's message and starts the turn that it asks for, if any. Subscribers get the rest.
func Send(ctx context.Context, core *api.Core, from *chat.Principal, d *Draft) (*Ack, error) {
	if len(d.Mentions) > maxMentions || slices.ContainsFunc(d.Mentions, func(name string) bool { return len(name) > chat.MaxNameBytes }) {
		return nil, chat.ErrInvalid.Withf("mentions holds at most %d names, of at most %d bytes each", maxMentions, chat.MaxNameBytes)
	}
	id := int64(d.ConversationID)
	snapshot, err := core.Turns.Look(ctx, from, id, chat.Look{})
	if err != nil {
		return nil, err
	}
	request := Adapt(core.Agents, snapshot.Conversation, Message{Text: d.Content, Mentions: d.Mentions, Category: d.Category, SenderID: from.ID})
	request.From, request.To, request.Parent = *from, actors.Target{ConversationID: id}, d.Parent
	request.ClientMsgID, request.ReplyToID = d.ClientMsgID, int64(d.ReplyToID)
	request.OnBusy, request.PageContext, request.Metadata = d.OnBusy, d.PageContext, d.Metadata
	receipt, err := core.Turns.RunTurn(ctx, request, nil)
	if err != nil {
		return nil, err
	}
	stored := receipt.Message
	return &Ack{ConversationID: id, ClientMsgID: d.ClientMsgID, MessageID: stored.ID, Seq: stored.Seq, RunID: stored.RunID, Duplicate: receipt.Duplicate}, nil
}

func (e edge) send(r *http.Request, id int64) (any, error) {
	var draft Draft
	if err := e.Decode(r, &draft); err != nil {
		return nil, err
	}
	draft.ConversationID, draft.Parent = api.ID(id), api.Parent(r)
	draft.ClientMsgID = cmp.Or(draft.ClientMsgID, r.Header.Get("Idempotency-Key"))
	return Send(r.Context(), e.Core, api.Caller(r), &draft)
}

// Mark is how far a member has read.
type Mark struct {
	Seq *int64 `json:"seq"`
}

// Save moves the member's mark, never backwards.
func (m Mark) Save(ctx context.Context, core *api.Core, by *chat.Principal, conversationID int64) error {
	if m.Seq == nil || *m.Seq < 0 {
		return chat.ErrInvalid.Withf("seq is required: a whole number from 0")
	}
	return core.Turns.MarkRead(ctx, by, conversationID, *m.Seq)
}

func (e edge) read(r *http.Request, id int64) (any, error) {
	var mark Mark
	if err := e.Decode(r, &mark); err != nil {
		return nil, err
	}
	if err := mark.Save(r.Context(), e.Core, api.Caller(r), id); err != nil {
		return nil, err
	}
	return e.show(r, id)
}
