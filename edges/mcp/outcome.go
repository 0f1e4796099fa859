package mcp

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
)

// An outcome is the sink of one call. It keeps the few events that the reply is made of, so it never fills.
type outcome struct {
	result  chat.ToolResult
	gate    chat.ConfirmRequired
	done    *chat.Done
	failure *chat.Failure

	closed chan struct{}
	once   sync.Once
}

func newOutcome() *outcome { return &outcome{closed: make(chan struct{})} }

func (o *outcome) Push(event *chat.Event) bool {
	switch data := event.Data.(type) {
	case chat.ToolResult:
		o.result = data
	case chat.ConfirmRequired:
		o.gate = data
	case chat.Done:
		o.done = &data
	case chat.Failure:
		o.failure = &data
	}
	return true
}

func (*outcome) Ready(context.Context) error { return nil }

func (o *outcome) Close(error) { o.once.Do(func() { close(o.closed) }) }

// await returns the reply once the run has ended or paused.
func (o *outcome) await(ctx context.Context, runID string) *sdk.CallToolResult {
	howToAsk := fmt.Sprintf(`Do not repeat the call: call %s with {"runId":%q} for its result.`, resultTool.Name, runID)
	unfinished := report{RunID: runID, Code: "running", Message: "The call goes on. " + howToAsk}
	select {
	case <-o.closed:
	case <-ctx.Done():
		return unfinished.result()
	}
	switch {
	case o.failure != nil && o.failure.OutcomeUnknown:
		message := cmp.Or(gjson.GetBytes(o.result.Result, "error").Str, "The outcome is unknown: "+o.failure.Error+".")
		return report{RunID: runID, Code: "outcome_unknown", Message: message}.result()
	case o.result.Result != nil:
		return reply(o.result.Result, string(o.result.Result), !o.result.Success)
	case o.failure != nil:
		return report{RunID: runID, Code: o.failure.Code, Message: o.failure.Error, Retryable: o.failure.Retryable}.result()
	case o.done == nil:
		return unfinished.result()
	case o.done.Status == chat.Pending:
		return report{
			RunID: runID, Code: string(chat.Pending), PendingTurnID: o.gate.PendingTurnID, ExpiresAt: o.gate.ExpiresAt,
			Message: o.gate.ToolName + " has not run: it waits for a person to approve it in Parley. " + howToAsk,
		}.result()
	default:
		return report{RunID: runID, Code: string(o.done.Status), Message: o.done.Content}.result()
	}
}

// A report stands in for a result. It is an error, so that no client takes a call that has not run for a success.
type report struct {
	Code          string    `json:"code"`
	Message       string    `json:"error"`
	Retryable     bool      `json:"retryable,omitempty"`
	RunID         string    `json:"runId,omitempty"`
	PendingTurnID string    `json:"pendingTurnId,omitempty"`
	ExpiresAt     time.Time `json:"expiresAt,omitzero"`
}

func (r report) result() *sdk.CallToolResult { return reply(r, r.Message, true) }

func reply(structured any, text string, isError bool) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: structured, IsError: isError}
}
