// Package frontend is what the AG-UI and AI SDK edges share. The clients of both
// post their whole history, name their own threads, and insist that text comes in
// blocks and that every tool call is announced and then closed.
package frontend

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

// Thread is one request to a conversation that the caller names. It gathers the runs that the response streams.
type Thread struct {
	core   *api.Core
	r      *http.Request
	caller *chat.Principal
	agent  string
	target actors.Target
	legs   []leg
}

// A leg is one run's part of the response.
type leg struct {
	stream  *api.Stream
	receipt *actors.Receipt
	gate    *chat.Approval // that the run continues from, whose call the client has
}

// NewThread returns the caller's thread with the id, and the agent in the path. It must be closed.
func NewThread(core *api.Core, r *http.Request, id string) (*Thread, error) {
	caller := api.Caller(r)
	agent, err := core.Agents.For(caller, api.Path(r, "agentCode"))
	if err != nil {
		return nil, err
	}
	return &Thread{core: core, r: r, caller: caller, agent: agent.Code, target: actors.Session(caller.ID, id)}, nil
}

// Close detaches from the runs, which go on.
func (t *Thread) Close() {
	for _, leg := range t.legs {
		leg.receipt.Close()
	}
}

// attach adds the run that open returns to the response.
func (t *Thread) attach(gate *chat.Approval, open func(chat.Sink) (*actors.Receipt, error)) error {
	stream := t.core.NewStream()
	stream.Push(&chat.Event{Data: opened{}})
	receipt, err := open(stream)
	if err == nil {
		t.legs = append(t.legs, leg{stream, receipt, gate})
	}
	return err
}

// Say starts the message's turn, or follows it if the message was sent before.
func (t *Thread) Say(source string, message *Message, pageContext, metadata json.RawMessage) error {
	turn := &actors.TurnRequest{
		From: *t.caller, Source: source, To: t.target, Agent: t.agent, Text: message.Text, ClientMsgID: message.ID,
		PageContext: pageContext, Metadata: metadata, Parent: api.Parent(t.r),
	}
	run := func(sink chat.Sink) (*actors.Receipt, error) { return t.core.Turns.RunTurn(t.r.Context(), turn, sink) }
	err := t.attach(nil, run)
	if message.MayBeEdited && errors.Is(err, chat.ErrConflict) {
		if stored := chat.Public(err).Stored; stored != nil && stored.Content != message.Text {
			// Each wording is a message of its own, with a key that a repeat arrives at again.
			digest := sha256.Sum256([]byte(message.Text))
			turn.ClientMsgID = fmt.Sprintf("%s~%x", message.ID, digest[:8])
			return t.attach(nil, run)
		}
	}
	return err
}

// Decide answers a gate of this thread, and returns its run. If the gate was closed
// elsewhere, the client is shown what came of it: it has no other way to learn that.
func (t *Thread) Decide(decision actors.Decision) (*chat.Run, error) {
	ctx, turns := t.r.Context(), t.core.Turns
	gate, err := t.gate(decision.PendingTurnID)
	if err != nil {
		return nil, err
	}
	refusal := t.attach(gate, func(sink chat.Sink) (*actors.Receipt, error) { return turns.ResumeTurn(ctx, t.caller, decision, sink) })
	if refusal == nil {
		return t.legs[len(t.legs)-1].receipt.Run, nil
	}
	forbidden := errors.Is(refusal, chat.ErrForbidden)
	if !forbidden && !errors.Is(refusal, chat.ErrConflict) && !errors.Is(refusal, chat.ErrExpired) {
		return nil, refusal
	}
	if forbidden && gate.State == chat.ApprovalPending && !*decision.Confirmed {
		// The decision is a second person's, but the requester may withdraw the request.
		if _, err := turns.Cancel(ctx, t.caller, gate.RunID); err != nil {
			return nil, err
		}
	}
	if gate, err = t.gate(gate.ID); err != nil {
		return nil, err
	}
	if gate.State == chat.ApprovalPending {
		return nil, refusal
	}
	err = t.attach(gate, func(sink chat.Sink) (*actors.Receipt, error) {
		if gate.State == chat.ApprovalApproved || gate.State == chat.ApprovalDenied {
			notice := fmt.Sprintf("The request to run %s was already %s by %s.", gate.Call.Name, gate.State, gate.DecidedBy)
			sink.Push(&chat.Event{Name: chat.EventWarning, Data: chat.Warning{Warnings: []string{notice}}})
		}
		return turns.Follow(ctx, t.caller, gate.RunID, &chat.Cursor{Pos: gate.DecidedPos - 1}, sink)
	})
	if err != nil {
		return nil, err
	}
	return t.legs[len(t.legs)-1].receipt.Run, nil
}

func (t *Thread) gate(id string) (*chat.Approval, error) {
	conversationID, err := t.core.Turns.Find(t.r.Context(), t.caller.Tenant, t.target)
	if err != nil {
		return nil, err
	}
	gate, err := t.core.Store.Approval(t.r.Context(), t.caller.Tenant, id)
	if errors.Is(err, chat.ErrNotFound) || err == nil && gate.Key.ID != conversationID {
		return nil, chat.ErrNotFound.Withf("this chat has no such approval")
	}
	return gate, err
}

// Rejoin follows, from its start, the run that a client which lost its stream is waiting for. It reports whether there is one.
func (t *Thread) Rejoin() (bool, error) {
	ctx, turns := t.r.Context(), t.core.Turns
	conversationID, err := turns.Find(ctx, t.caller.Tenant, t.target)
	if conversationID == 0 || err != nil {
		return false, err
	}
	snapshot, err := turns.Look(ctx, t.caller, conversationID, chat.Look{Open: true})
	if errors.Is(err, chat.ErrNotFound) { // the thread's only message was refused
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var awaited *chat.Run
	for _, run := range snapshot.Open {
		// A gate that the user has typed past is not what the chat is waiting for.
		if run.Agent == t.agent && (run.Status.Active() || run.MessageSeq == snapshot.LastSeq) {
			awaited = run
		}
	}
	if awaited == nil {
		return false, nil
	}
	return true, t.attach(nil, func(sink chat.Sink) (*actors.Receipt, error) {
		return turns.Follow(ctx, t.caller, awaited.ID, nil, sink)
	})
}

// Serve streams the runs, one after the other, as one response.
func (t *Thread) Serve(w http.ResponseWriter, protocol Protocol) {
	out := translator{Protocol: protocol}
	for i, leg := range t.legs {
		out.follow(leg, i == len(t.legs)-1)
		leg.stream.Serve(w, t.r, leg.receipt, out.encode)
	}
	t.legs = nil // Serve has closed them
}
