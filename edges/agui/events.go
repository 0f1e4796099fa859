package agui

import (
	"cmp"
	"encoding/json"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/frontend"
)

type object = frontend.Object

var answerSchema = json.RawMessage(`{"type": "object", "required": ["approved"], "properties": {
	"approved": {"type": "boolean"}, "reason": {"type": "string"}, "editedArgs": {"type": "object"}}}`)

// events is a frontend.Protocol. One response is one AG-UI run.
type events struct {
	frontend.Frames
	threadID, runID string
	// answered is set if the response ends with the run of an interrupt that the request answers.
	answered *answer

	parent     string // the assistant message that calls belong to
	interrupts []object
}

func (e *events) Begin(run *chat.Run) {
	e.runID = cmp.Or(e.runID, run.ID)
	e.Send(object{
		"type": "RUN_STARTED", "threadId": e.threadID, "runId": e.runID, "protocolVersion": "1.0",
		"metadata": frontend.Names(run),
	})
}

func (e *events) Step() { e.parent = "" }

func (e *events) Open(block frontend.Block) {
	if block.Reasoning {
		e.Send(object{"type": "REASONING_START", "messageId": block.ID})
		e.Send(object{"type": "REASONING_MESSAGE_START", "messageId": block.ID, "role": "reasoning"})
		return
	}
	e.parent = block.ID
	e.Send(object{"type": "TEXT_MESSAGE_START", "messageId": block.ID, "role": "assistant"})
}

func (e *events) Write(block frontend.Block, text string) {
	kind := "TEXT_MESSAGE_CONTENT"
	if block.Reasoning {
		kind = "REASONING_MESSAGE_CONTENT"
	}
	e.Send(struct {
		Type      string `json:"type"`
		MessageID string `json:"messageId"`
		Delta     string `json:"delta"`
	}{kind, block.ID, text})
}

func (e *events) Close(block frontend.Block) {
	if block.Reasoning {
		e.Send(object{"type": "REASONING_MESSAGE_END", "messageId": block.ID})
		e.Send(object{"type": "REASONING_END", "messageId": block.ID})
		return
	}
	e.Send(object{"type": "TEXT_MESSAGE_END", "messageId": block.ID})
}

func (e *events) Call(call chat.ToolStart) {
	parent := cmp.Or(e.parent, call.ToolID+"-call")
	e.Send(object{"type": "TOOL_CALL_START", "toolCallId": call.ToolID, "toolCallName": call.ToolName, "parentMessageId": parent})
	e.Send(object{"type": "TOOL_CALL_ARGS", "toolCallId": call.ToolID, "delta": string(call.Input)})
	e.Send(object{"type": "TOOL_CALL_END", "toolCallId": call.ToolID})
}

func (e *events) Result(result chat.ToolResult) {
	e.Send(object{
		"type": "TOOL_CALL_RESULT", "messageId": result.ToolID + "-result", "toolCallId": result.ToolID, "role": "tool",
		"content": string(result.Result), "metadata": object{"success": result.Success},
	})
}

func (e *events) Decided(gate chat.ApprovalDecided) {
	if !gate.Confirmed {
		e.Result(frontend.NotRun(gate))
	}
}

func (e *events) Gate(gate chat.ConfirmRequired) {
	e.interrupts = append(e.interrupts, object{
		"id": gate.PendingTurnID, "reason": "tool_call", "toolCallId": gate.ToolID, "message": frontend.Question(gate),
		"expiresAt": gate.ExpiresAt, "responseSchema": answerSchema, "metadata": frontend.Describe(gate),
	})
}

func (e *events) Warn(warning chat.Warning) {
	e.Send(object{"type": "CUSTOM", "name": "warning", "value": warning})
}

func (e *events) Done(done chat.Done) { e.finish("success", frontend.Ending(done)) }

func (e *events) Fail(failure chat.Failure) {
	// A client keeps its interrupts open, and its thread shut, until a run finishes; an error does not count.
	if e.answered != nil && (e.answered.abandons() || failure.Code == chat.ErrCancelled.Code) {
		e.finish("cancelled", failure)
		return
	}
	e.Send(object{"type": "RUN_ERROR", "message": failure.Error, "code": failure.Code, "metadata": failure})
}

func (e *events) finish(kind string, metadata any) {
	outcome := object{"type": kind}
	if e.interrupts != nil {
		outcome = object{"type": "interrupt", "interrupts": e.interrupts}
	}
	e.Send(object{"type": "RUN_FINISHED", "threadId": e.threadID, "runId": e.runID, "outcome": outcome, "metadata": metadata})
}
