package frontend

import "github.com/parley/parley/actors/chat"

// Names is the metadata by which a client finds a run in the rest of the API.
func Names(run *chat.Run) Object {
	return Object{"runId": run.ID, "conversationId": run.Key.ID, "traceId": run.Trace.ID}
}

// Ending is the metadata of a run that has ended or paused.
func Ending(done chat.Done) Object {
	return Object{"runId": done.RunID, "status": done.Status, "usage": done.Usage, "outcomeUnknown": done.OutcomeUnknown}
}

// Question is what a person is asked at a gate.
func Question(gate chat.ConfirmRequired) string {
	if gate.Approvers != "" {
		return gate.ToolName + " needs the approval of a second person who holds " + gate.Approvers + "."
	}
	return "Run " + gate.ToolName + "?"
}

// Describe is the metadata of a gate.
func Describe(gate chat.ConfirmRequired) Object {
	about := Object{"toolName": gate.ToolName, "description": gate.Description, "risk": gate.Risk, "expiresAt": gate.ExpiresAt}
	if gate.Approvers != "" {
		about["approvers"] = gate.Approvers
	}
	return about
}

// NotRun is the result of a call whose gate closed without an approval.
func NotRun(gate chat.ApprovalDecided) chat.ToolResult {
	return failed(gate.ToolID, "Not run: the approval is "+gate.State+".")
}

func failed(toolID, reason string) chat.ToolResult {
	return chat.ToolResult{ToolID: toolID, Result: chat.Call{}.Failure(reason, chat.Now()).Value}
}
