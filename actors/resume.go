package actors

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
)

const maxReasonBytes = 4096

// Decision is a person's answer at a gate, in the form that every edge accepts.
type Decision struct {
	PendingTurnID string          `json:"pendingTurnId"`
	Confirmed     *bool           `json:"confirmed"`
	ToolID        string          `json:"toolId"`
	Input         json.RawMessage `json:"input"`
	Reason        string          `json:"reason"`
	// After is the client's cursor, if it is resuming.
	After *chat.Cursor `json:"-"`
}

// ResumeTurn decides a gate and continues its run. The sink is as in RunTurn.
func (t *Turns) ResumeTurn(ctx context.Context, by *chat.Principal, d Decision, sink chat.Sink) (*Receipt, error) {
	switch {
	case t.Draining():
		return nil, chat.ErrDraining
	case d.PendingTurnID == "":
		return nil, chat.ErrInvalid.Withf("pendingTurnId is required")
	case d.Confirmed == nil:
		return nil, chat.ErrInvalid.Withf("confirmed is required: true or false")
	case len(d.Reason) > maxReasonBytes:
		return nil, chat.ErrInvalid.Withf("reason is at most %d bytes", maxReasonBytes)
	}
	approval, err := t.parts.Store.Approval(ctx, by.Tenant, d.PendingTurnID)
	if err != nil {
		return nil, err
	}
	decide := &chat.Decide{ApprovalID: approval.ID, Confirmed: *d.Confirmed, ToolID: d.ToolID, Reason: d.Reason}
	if input := present(d.Input); input != nil && decide.Confirmed && approval.MayDecide(by) {
		if decide.Input, err = t.edited(ctx, approval, input); err != nil {
			return nil, chat.ErrInvalid.Withf("the new input is not valid: %v", err)
		}
	}
	return t.ask(ctx, &chat.Request{Key: approval.Key, From: *by, Decide: decide}, stream{sink, d.After})
}

// edited returns the checked input, or nil if it is the one that was shown.
func (t *Turns) edited(ctx context.Context, approval *chat.Approval, input json.RawMessage) (json.RawMessage, error) {
	input, err := command.Canonical(input)
	if err != nil {
		return nil, err
	}
	if bytes.Equal(input, approval.Call.Input) {
		return nil, nil
	}
	tool := t.parts.Catalog.AwaitTool(ctx, approval.Call.Name)
	if tool == nil {
		return nil, errors.New("the tool is not available")
	}
	return input, tool.Validate(input)
}

// Cancel stops a queued, running or paused turn. A run that has ended is returned as it is.
func (t *Turns) Cancel(ctx context.Context, by *chat.Principal, runID string) (*chat.Run, error) {
	run, err := t.parts.Store.Run(ctx, by.Tenant, runID)
	if err != nil {
		return nil, err
	}
	reply, err := t.parts.Router.Ask(ctx, &chat.Request{Key: run.Key, From: *by, Cancel: &chat.Cancel{RunID: runID}})
	if err != nil {
		return nil, err
	}
	return reply.Run, nil
}
