package actors

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"
	"go.opentelemetry.io/otel/trace"

	"github.com/parley/parley/actors/chat"
)

// TurnRequest is a message from any edge.
type TurnRequest struct {
	From   chat.Principal
	Source string
	To     Target

	Text        string
	ClientMsgID string
	ReplyToID   int64
	Category    string
	Mentions    []string

	// NoTurn stores a group message that asks nothing of an agent.
	NoTurn bool
	// Agent is the conversation's own if empty, or else the default one.
	Agent string
	// Prompt is what the model reads, if that is not Text.
	Prompt string
	// Rule runs the turn as the rule's user, with its agent and tools. The message is stored even if the rule cannot fire.
	Rule *chat.Rule
	// Call runs one tool, and no model.
	Call *chat.RawCall

	OnBusy      string
	PageContext json.RawMessage
	Metadata    json.RawMessage
	// Origin comes back in the run's notices, for an edge that answers through the outbox.
	Origin json.RawMessage
	// Parent is the caller's span, if any.
	Parent trace.SpanContext
	// After is the client's cursor, if it is resuming.
	After *chat.Cursor
}

// RunTurn stores a message and runs its turn. It returns once the message is
// committed; the turn outlives ctx. The sink, if not nil, gets the run's events
// until its next done or error, or until the receipt is closed.
func (t *Turns) RunTurn(ctx context.Context, r *TurnRequest, sink chat.Sink) (*Receipt, error) {
	if t.Draining() {
		return nil, chat.ErrDraining
	}
	if err := t.validate(r); err != nil {
		return nil, err
	}
	turn, err := t.plan(ctx, r)
	if err != nil {
		return nil, err
	}
	id, err := t.parts.Store.NewID(ctx)
	if err != nil {
		return nil, err
	}
	post := &chat.Post{Text: r.Text, DedupKey: r.ClientMsgID, Turn: turn, Message: chat.Posted{
		ID: id, Sender: chat.SenderUser, SenderID: r.From.ID, SenderName: r.From.Name,
		ClientMsgID: r.ClientMsgID, ReplyToID: r.ReplyToID, Category: r.Category, Mentions: r.Mentions,
	}}
	if post.DedupKey == "" {
		post.DedupKey = "\x00" + ulid.Make().String() // so that a resend between nodes is recognised too
	}
	target := r.To
	if target.ConversationID == 0 && target.Name == "" && r.ClientMsgID != "" {
		target = named("message", r.From.ID, r.ClientMsgID)
	}
	var receipt *Receipt
	err = t.reach(ctx, &r.From, target, id, func(request *chat.Request) (err error) {
		if request.Post = post; request.Create != nil && request.Create.Agents == nil && turn != nil && turn.Run.Agent != "" {
			request.Create.Agents = []string{turn.Run.Agent}
		}
		receipt, err = t.ask(ctx, request, stream{sink, r.After})
		return err
	})
	return receipt, err
}

func (t *Turns) validate(r *TurnRequest) error {
	limits := t.parts.Limits
	switch {
	case strings.TrimSpace(r.Text) == "":
		return chat.ErrInvalid.Withf("the message is empty")
	case len(r.Text) > limits.RequestBytes:
		return chat.ErrTooLarge.Withf("a message is at most %d bytes (limits.request_bytes)", limits.RequestBytes)
	case !utf8.ValidString(r.Text) || !utf8.ValidString(r.ClientMsgID):
		return chat.ErrInvalid.Withf("the message or its clientMsgId is not valid UTF-8")
	case len(r.ClientMsgID) > limits.KeyBytes || len(r.To.session) > limits.KeyBytes || len(r.Category) > limits.KeyBytes:
		return chat.ErrInvalid.Withf("clientMsgId, sessionId and category are at most %d bytes each (limits.key_bytes)", limits.KeyBytes)
	case !slices.Contains([]string{"", chat.OnBusyQueue, chat.OnBusyReject, chat.OnBusyInterrupt}, r.OnBusy):
		return chat.ErrInvalid.Withf("onBusy must be queue, reject or interrupt")
	}
	return nil
}

// plan returns the turn that the message asks for, or nil.
func (t *Turns) plan(ctx context.Context, r *TurnRequest) (*chat.Turn, error) {
	if r.NoTurn {
		return nil, nil
	}
	turn := &chat.Turn{
		Rule: r.Rule, OnBusy: r.OnBusy, Input: chat.Input{Prompt: r.Prompt, PageContext: present(r.PageContext)},
		Run: chat.Run{
			ID: ulid.Make().String(), Source: r.Source, User: r.From, Author: r.From.ID, Caller: r.From.Caller(),
			ClientMsgID: r.ClientMsgID, Metadata: present(r.Metadata), Origin: r.Origin, Trace: traceUnder(r.Parent),
		},
	}
	if r.Call != nil {
		turn.Input.Call = new(t.parts.Catalog.NewCall(*r.Call))
		return turn, nil
	}
	code, disabled := r.Agent, error(nil)
	if r.Rule != nil {
		turn.Run.User, disabled = t.parts.Directory.Admit(r.Rule.RunAs)
		code, turn.Run.Source, turn.Run.RuleTools, turn.OnBusy = r.Rule.Agent, chat.SourceRule, r.Rule.Tools, chat.OnBusyQueue
	}
	if code == "" && len(t.parts.Agents.ByCode) > 1 {
		var err error
		if code, err = t.agentOf(ctx, &r.From, r.To); err != nil {
			return nil, err
		}
	}
	agent, err := t.parts.Agents.For(&turn.Run.User, code)
	switch {
	case r.Rule != nil && errors.Join(disabled, err) != nil:
		return nil, nil //nolint:nilerr // the rule stays quiet, and the message is still stored
	case err != nil:
		return nil, err
	}
	turn.Run.Agent, turn.Run.Model, turn.Run.Instructions = agent.Code, agent.Model.ID, agent.Digest
	turn.Input.Agent, turn.OnBusy = agent.Code, cmp.Or(turn.OnBusy, agent.OnBusy)
	return turn, nil
}

// present treats JSON's null as absent.
func present(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

func traceUnder(parent trace.SpanContext) chat.Trace {
	if parent.IsValid() {
		return chat.Trace{ID: parent.TraceID().String(), Parent: parent.SpanID().String(), Unsampled: !parent.IsSampled()}
	}
	var id trace.TraceID
	for i := range id {
		id[i] = byte(rand.Uint32())
	}
	return chat.Trace{ID: hex.EncodeToString(id[:])}
}
