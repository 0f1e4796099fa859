package aisdk

import (
	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/frontend"
)

type object = frontend.Object

// chunks is a frontend.Protocol. One run is one assistant message, across its gates.
type chunks struct {
	frontend.Frames
	// answered is set if the client has the message up to a gate, with this answer.
	answered *approval
	inStep   bool
}

func (c *chunks) Begin(run *chat.Run) {
	start := object{"type": "start", "messageMetadata": frontend.Names(run)}
	if c.answered == nil {
		start["messageId"] = run.ID
	}
	c.Send(start)
}

func (c *chunks) Step() {
	c.finishStep()
	c.inStep = true
	c.Send(object{"type": "start-step"})
}

func (c *chunks) finishStep() {
	if c.inStep {
		c.Send(object{"type": "finish-step"})
	}
}

func kind(block frontend.Block) string {
	if block.Reasoning {
		return "reasoning"
	}
	return "text"
}

func (c *chunks) Open(block frontend.Block) {
	c.Send(object{"type": kind(block) + "-start", "id": block.ID})
}

func (c *chunks) Write(block frontend.Block, text string) {
	c.Send(struct {
		Type  string `json:"type"`
		ID    string `json:"id"`
		Delta string `json:"delta"`
	}{kind(block) + "-delta", block.ID, text})
}

func (c *chunks) Close(block frontend.Block) {
	c.Send(object{"type": kind(block) + "-end", "id": block.ID})
}

// Call marks the call as the server's, so that the client does not try to run it.
func (c *chunks) Call(call chat.ToolStart) {
	c.Send(object{"type": "tool-input-available", "toolCallId": call.ToolID, "toolName": call.ToolName, "input": call.Input, "providerExecuted": true})
}

func (c *chunks) Result(result chat.ToolResult) {
	if result.Success {
		c.Send(object{"type": "tool-output-available", "toolCallId": result.ToolID, "output": result.Result})
		return
	}
	c.Send(object{"type": "tool-output-error", "toolCallId": result.ToolID, "errorText": gjson.GetBytes(result.Result, "error").String()})
}

// Decided keeps the part's approval in step with its outcome, as validateUIMessages demands.
func (c *chunks) Decided(gate chat.ApprovalDecided) {
	known := c.answered != nil && c.answered.ID == gate.PendingTurnID
	declined := known && !*c.answered.Approved
	denied := gate.State == chat.ApprovalDenied
	if denied && !known {
		c.Send(object{"type": "tool-approval-request", "approvalId": gate.PendingTurnID, "toolCallId": gate.ToolID})
	}
	if denied && !declined || gate.Confirmed && declined {
		c.Send(object{"type": "tool-approval-response", "approvalId": gate.PendingTurnID, "approved": gate.Confirmed})
	}
	switch {
	case gate.Confirmed:
	case denied || declined:
		c.Send(object{"type": "tool-output-denied", "toolCallId": gate.ToolID})
	default:
		c.Result(frontend.NotRun(gate))
	}
}

func (c *chunks) Gate(gate chat.ConfirmRequired) {
	c.Send(object{
		"type": "tool-approval-request", "approvalId": gate.PendingTurnID, "toolCallId": gate.ToolID,
		"reason": frontend.Question(gate), "approvalDescriptor": frontend.Describe(gate),
	})
}

func (c *chunks) Warn(warning chat.Warning) { c.Send(object{"type": "data-warning", "data": warning}) }

func (c *chunks) Done(done chat.Done) {
	reason := "stop"
	if done.Status == chat.Pending {
		reason = "tool-calls"
	}
	c.finishStep()
	c.Send(object{"type": "finish", "finishReason": reason, "messageMetadata": frontend.Ending(done)})
	c.SendRaw([]byte("[DONE]"))
}

// Fail sends the metadata first, because the client stops reading at an error.
func (c *chunks) Fail(failure chat.Failure) {
	c.finishStep()
	c.Send(object{"type": "message-metadata", "messageMetadata": object{
		"status": "error", "code": failure.Code, "retryable": failure.Retryable, "outcomeUnknown": failure.OutcomeUnknown,
	}})
	c.Send(object{"type": "error", "errorText": failure.Error})
	c.SendRaw([]byte("[DONE]"))
}
