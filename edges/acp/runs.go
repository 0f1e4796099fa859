package acp

import (
	"encoding/json"
	"net/http"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

type runState struct {
	RunID          string          `json:"runId"`
	RunStatus      chat.Status     `json:"runStatus"`
	ConversationID int64           `json:"conversationId"`
	Content        string          `json:"content"`
	PendingTurnID  string          `json:"pendingTurnId,omitempty"`
	OutcomeUnknown bool            `json:"outcomeUnknown,omitempty"`
	Metadata       json.RawMessage `json:"metadata,omitempty"`
	api.RunError
}

func stateOf(run *chat.Run, content string) runState {
	state := runState{RunID: run.ID, RunStatus: run.Status, ConversationID: run.Key.ID, Content: content, OutcomeUnknown: run.OutcomeUnknown, RunError: api.ErrorOf(run)}
	if run.Gate != nil {
		state.PendingTurnID = run.Gate.ID
	}
	return state
}

func (e edge) run(r *http.Request) (any, error) {
	run, content, err := e.Turns.RunState(r.Context(), api.Caller(r), api.Path(r, "runId"))
	if err != nil {
		return nil, err
	}
	state := stateOf(run, content)
	if api.Caller(r).ID == run.Author { // it is the sender's own, and no business of a group's other members
		state.Metadata = run.Metadata
	}
	return state, nil
}

func (e edge) cancel(r *http.Request) (any, error) {
	run, err := e.Turns.Cancel(r.Context(), api.Caller(r), api.Path(r, "runId"))
	if err != nil {
		return nil, err
	}
	return map[string]any{"runId": run.ID, "runStatus": run.Status}, nil
}

func (e edge) approvals(r *http.Request) (any, error) {
	query := api.QueryOf(r)
	after, limit := query.Name("after"), int(query.Number("limit", 1, 1000, 100))
	if query.Err != nil {
		return nil, query.Err
	}
	approvals, err := e.Store.Decidable(r.Context(), api.Caller(r), after, limit)
	items := make([]api.Approval, len(approvals))
	for i, approval := range approvals {
		items[i] = api.ApprovalOf(approval)
	}
	return map[string]any{"items": items}, err
}

func (e edge) approval(r *http.Request) (any, error) {
	caller := api.Caller(r)
	approval, err := e.Store.Approval(r.Context(), caller.Tenant, api.Path(r, "pendingTurnId"))
	if err != nil {
		return nil, err
	}
	if !approval.MaySee(caller) {
		return nil, chat.ErrForbidden.Withf("only the requester and those who may decide can see an approval")
	}
	return api.ApprovalOf(approval), nil
}
