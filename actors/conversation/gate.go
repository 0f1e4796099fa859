package conversation

import (
	"bytes"
	"slices"
	"time"

	"github.com/parley/parley/actors/chat"
)

var never time.Time

// pause opens a gate, which frees the conversation for later turns.
func (s *state) pause(run *chat.Run, entry *chat.Entry) {
	gate := entry.Gate
	run.Gate = gate
	s.saveApproval(gate)
	s.audit(run, "approval.requested", nil, map[string]any{
		"pendingTurnId": gate.ID, "toolId": gate.Call.ID, "toolName": gate.Call.Name, "input": gate.Call.Input, "expiresAt": gate.ExpiresAt,
	})
	s.rest(run, entry)
	s.announce(chat.ApprovalRequested, run, entry, gate)
}

func (s *state) answerGate(by *chat.Principal, d *chat.Decide, f facts) (*chat.Reply, error) {
	run, approval := s.atGate(d.ApprovalID), f.approval
	if run != nil {
		approval = run.Gate
	}
	switch {
	case approval == nil:
		return nil, chat.ErrNotFound.Withf("there is no such approval")
	case !approval.MayDecide(by) && approval.Approvers != "":
		return nil, chat.ErrForbidden.Withf("this needs a second person who holds %s", approval.Approvers)
	case !approval.MayDecide(by):
		return nil, chat.ErrForbidden.Withf("only the requester or a holder of %s may decide", chat.PermApproval)
	case d.Input != nil && by.ID != approval.Requester:
		return nil, chat.ErrForbidden.Withf("only the requester may change the input")
	case d.ToolID != "" && d.ToolID != approval.Call.ID:
		return nil, chat.ErrConflict.Withf("this approval is for another toolId")
	case run == nil:
		return s.decideAgain(by, approval, d, s.knownRun(approval.RunID, f))
	}
	entry := &chat.Entry{}
	if d.Confirmed {
		s.closeGate(run, entry, chat.ApprovalApproved, by, d)
		s.append(run, entry)
		run.Status = chat.Queued
		s.announce(chat.ApprovalClosed, run, entry, entry.Decided)
		s.enqueue(run)
	} else {
		s.closeGate(run, entry, chat.ApprovalDenied, by, d)
		entry.Text, entry.End = "The request to run "+approval.Call.Name+" was denied, so it did not run.", &chat.End{Status: chat.Denied}
		if d.Reason != "" {
			entry.Text += " Reason: " + d.Reason
		}
		s.finish(run, entry)
	}
	return &chat.Reply{Run: run, Approval: entry.Decided}, nil
}

// decideAgain answers a decision on a gate that is closed.
func (s *state) decideAgain(by *chat.Principal, approval *chat.Approval, d *chat.Decide, run *chat.Run) (*chat.Reply, error) {
	switch {
	case approval.State == chat.ApprovalExpired:
		return nil, chat.ErrExpired
	case approval.State == chat.ApprovalCancelled:
		return nil, chat.ErrConflict.Withf("the run was cancelled")
	case d.Confirmed != (approval.State == chat.ApprovalApproved):
		return nil, chat.ErrConflict.Withf("this was already %s", approval.State)
	case d.Confirmed && !bytes.Equal(d.Input, approval.EditedInput):
		return nil, chat.ErrConflict.Withf("this was already approved with another input")
	}
	s.retry(run, by)
	return &chat.Reply{Run: run, Approval: approval, Duplicate: true}, nil
}

// closeGate puts the decision on entry, which the caller must append next.
func (s *state) closeGate(run *chat.Run, entry *chat.Entry, outcome string, by *chat.Principal, d *chat.Decide) {
	closed := *run.Gate
	closed.State, closed.DecidedAt, closed.DecidedPos, closed.Reason = outcome, s.now, s.pos+1, d.Reason
	if by != nil {
		closed.DecidedBy = by.ID
	}
	detail := map[string]any{
		"pendingTurnId": closed.ID, "toolId": closed.Call.ID, "toolName": closed.Call.Name,
		"input": closed.Call.Input, "decidedBy": closed.DecidedBy, "reason": d.Reason,
	}
	if d.Confirmed && d.Input != nil {
		closed.EditedInput, detail["editedInput"] = d.Input, d.Input
	}
	run.Gate, entry.Decided = nil, &closed
	s.saveApproval(&closed)
	s.audit(run, "approval."+outcome, by, detail)
}

func (s *state) saveApproval(approval *chat.Approval) {
	s.change.Approvals = append(slices.DeleteFunc(s.change.Approvals, func(a *chat.Approval) bool { return a.ID == approval.ID }), approval)
}

// expire ends the runs whose gates nobody answered in time.
func (s *state) expire() {
	for i := 0; i < len(s.open); i++ {
		if run := s.open[i]; run.Gate != nil && !s.now.Before(run.Gate.ExpiresAt) {
			reason := chat.ErrExpired.Withf("the approval of %s expired before anyone decided", run.Gate.Call.Name)
			entry := &chat.Entry{End: &chat.End{Status: chat.Expired, Error: reason}}
			s.closeGate(run, entry, chat.ApprovalExpired, nil, &chat.Decide{})
			s.finish(run, entry)
			i--
		}
	}
}
