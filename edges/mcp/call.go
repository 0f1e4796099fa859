package mcp

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
	"github.com/parley/parley/edges/api"
)

const metaKey = "parley/idempotencyKey"

var errNoSuchRun = chat.ErrNotFound.Withf("you have made no call with that runId")

func (e edge) call(r *http.Request, params *sdk.CallToolParamsRaw) *sdk.CallToolResult {
	sink := newOutcome()
	receipt, err := e.begin(r, params, sink)
	if err != nil {
		failure := chat.Public(err)
		if failure == chat.ErrInternal && r.Context().Err() == nil {
			e.Log.Error("an MCP call failed", "error", err)
		}
		return report{Code: failure.Code, Message: failure.Message, Retryable: failure.Retryable}.result()
	}
	defer receipt.Close()
	result := sink.await(r.Context(), receipt.Run.ID)
	result.Meta = sdk.Meta{"parley/runId": receipt.Run.ID, "parley/traceId": receipt.Run.Trace.ID}
	return result
}

func (e edge) begin(r *http.Request, params *sdk.CallToolParamsRaw, sink chat.Sink) (*actors.Receipt, error) {
	input, err := inputOf(params.Arguments)
	switch {
	case err != nil:
		return nil, err
	case !chat.ValidName(params.Name):
		return nil, chat.ErrInvalid.Withf("the tool's name is empty, too long or holds a control character")
	case params.Name == resultTool.Name:
		return e.follow(r, input, sink)
	}
	key, isText := params.Meta[metaKey].(string)
	if !isText && params.Meta[metaKey] != nil {
		return nil, chat.ErrInvalid.Withf("%s must be a string", metaKey)
	}
	if key == "" {
		key = r.Header.Get("Idempotency-Key")
	}
	// Each call has a conversation of its own, so that none queues behind another.
	caller := api.Caller(r)
	target := actors.Target{Create: &chat.Create{Type: chat.TypeCall, Owner: caller.ID}}
	if key != "" {
		target.Name = "mcp:" + strconv.Quote(caller.ID) + ":" + key
	}
	receipt, err := e.Turns.RunTurn(r.Context(), &actors.TurnRequest{
		From: *caller, Source: chat.SourceMCP, To: target, ClientMsgID: key, Parent: api.Parent(r),
		Text: params.Name + " " + string(input), Call: &chat.RawCall{Name: params.Name, Arguments: string(input)},
	}, sink)
	if errors.Is(err, chat.ErrConflict) {
		err = chat.ErrConflict.Withf("this idempotency key was used for another tool or other arguments")
	}
	return receipt, err
}

// inputOf gives equal arguments equal text, which is how a retry is told from a reused key.
func inputOf(arguments json.RawMessage) (json.RawMessage, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}"), nil
	}
	if err := api.Unmarshal(arguments, &struct{}{}); err != nil {
		return nil, chat.ErrInvalid.Withf("the arguments are not valid: %v", err)
	}
	return command.Canonical(arguments)
}

func (e edge) follow(r *http.Request, input json.RawMessage, sink chat.Sink) (*actors.Receipt, error) {
	var wanted struct {
		RunID string `json:"runId"`
	}
	if err := api.Unmarshal(input, &wanted); err != nil {
		return nil, err
	}
	if !chat.ValidName(wanted.RunID) {
		return nil, chat.ErrInvalid.Withf("runId is required: it is in the reply to the earlier call")
	}
	caller := api.Caller(r)
	run, err := e.Store.Run(r.Context(), caller.Tenant, wanted.RunID)
	switch {
	case errors.Is(err, chat.ErrNotFound), err == nil && (run.User.ID != caller.ID || run.Source != chat.SourceMCP):
		return nil, errNoSuchRun
	case err != nil:
		return nil, err
	}
	return e.Turns.Follow(r.Context(), caller, run.ID, nil, sink)
}
