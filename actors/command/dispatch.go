package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"github.com/parley/parley/actors/chat"
)

var errToolPanicked = errors.New("the tool's adapter panicked")

// dispatch makes the call, once more if that is safe and its outcome is unknown, and returns its result entry.
func (p *Pipeline) dispatch(ctx context.Context, run *chat.Run, d *chat.Dispatch, tool *Known) *chat.Entry {
	output, err := p.invoke(ctx, run, d.Call, tool)
	mayHaveActed := d.Again || err != nil && !errors.Is(err, chat.ErrNotSent)
	if err != nil && d.Repeatable && ctx.Err() == nil && !errors.Is(err, errToolPanicked) {
		output, err = p.invoke(ctx, run, d.Call, tool)
		mayHaveActed = mayHaveActed || !errors.Is(err, chat.ErrNotSent)
	}
	if err == nil {
		return p.resultOf(d, output)
	}
	if ctx.Err() == nil {
		p.Log.Warn("a tool call failed", "run", run.ID, "tool", tool.Name, "error", err)
	}
	cause := "the tool gave no answer"
	switch {
	case !mayHaveActed:
		cause = "the tool could not be reached, and nothing was done"
	case errors.Is(err, context.DeadlineExceeded):
		cause = "the tool did not answer within " + tool.Timeout.String()
	}
	if d.Changing && mayHaveActed {
		return d.UnknownOutcome(cause)
	}
	return &chat.Entry{Result: d.Call.Failure("The call failed: "+cause+".", d.At)}
}

func (p *Pipeline) invoke(ctx context.Context, run *chat.Run, call chat.Call, tool *Known) (output chat.Output, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%w: %v\n%s", errToolPanicked, reason, debug.Stack())
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, tool.Timeout)
	defer cancel()
	return tool.Invoke(ctx, chat.Invocation{
		CallID: call.ID, Input: call.Input, Tenant: run.Key.Tenant, UserID: run.User.ID, RunID: run.ID,
		Traceparent: run.Trace.Traceparent(call.ID), MaxBytes: p.Limits.ToolResultBytes,
	})
}

// resultOf shapes a tool's answer as an object.
func (p *Pipeline) resultOf(d *chat.Dispatch, output chat.Output) *chat.Entry {
	result := &chat.Result{CallID: d.Call.ID, Name: d.Call.Name, Success: output.Failure == "", Structured: output.Structured, Start: d.At}
	entry := &chat.Entry{Result: result}
	body := bytes.TrimSpace(output.Body)
	isJSON := !output.Truncated && utf8.Valid(body) && !chat.TooDeep(body) && json.Valid(body)
	if isJSON && body[0] == '{' && result.Success {
		result.Value = body
		return entry
	}
	fields := map[string]any{}
	switch {
	case isJSON:
		fields["data"] = json.RawMessage(body)
	case len(body) > 0:
		fields["data"] = strings.ToValidUTF8(string(output.Body), "\uFFFD")
	}
	if output.Failure != "" {
		fields["error"] = output.Failure
	}
	if output.Truncated {
		fields["truncated"], result.Structured = true, false
		entry.Warnings = []string{fmt.Sprintf("The result of %s was cut at limits.tool_result_bytes (%d).", d.Call.Name, p.Limits.ToolResultBytes)}
	}
	result.Value, _ = json.Marshal(fields) // strings and valid JSON always encode
	return entry
}
