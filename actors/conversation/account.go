package conversation

import (
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
)

type runDetail struct {
	chat.Usage
	Code           string `json:"code,omitempty"`
	OutcomeUnknown bool   `json:"outcomeUnknown,omitempty"`
}

type toolDetail struct {
	ToolID         string `json:"toolId"`
	ToolName       string `json:"toolName"`
	Success        bool   `json:"success"`
	OutcomeUnknown bool   `json:"outcomeUnknown,omitempty"`
	Reason         string `json:"reason,omitempty"`
}

// account keeps a run's totals, usage and audit in step with its entries.
func (s *state) account(run *chat.Run, entry *chat.Entry) {
	if model := entry.Model; model != nil {
		run.Model, run.Usage = model.ID, run.Usage.Plus(model.Usage)
		s.change.Spend = append(s.change.Spend, chat.Spend{
			Tenant: s.key.Tenant, Day: s.now.Format(time.DateOnly), AgentCode: run.Agent, Model: model.ID, UserID: run.User.ID,
			ModelCalls: 1, Usage: model.Usage,
		})
	}
	if entry.Dispatch != nil && entry.Dispatch.Changing {
		run.InFlight = entry.Dispatch
	}
	if result := entry.Result; result != nil {
		run.InFlight, run.OutcomeUnknown = nil, run.OutcomeUnknown || result.Unknown
		action := "tool.called"
		if result.Refused != "" {
			action = "tool.refused"
		}
		s.audit(run, action, nil, toolDetail{result.CallID, result.Name, result.Success, result.Unknown, result.Refused})
	}
	if end := entry.End; end != nil && end.Status.Final() {
		detail := runDetail{Usage: run.Usage, OutcomeUnknown: run.OutcomeUnknown}
		if end.Error != nil {
			detail.Code = end.Error.Code
		}
		s.audit(run, "run."+string(end.Status), nil, detail)
	}
}

// audit records an action in a run. If by is set, it was their act and not the run's caller's.
func (s *state) audit(run *chat.Run, action string, by *chat.Principal, detail any) {
	record := run.Audit(action, s.now, detail)
	if by != nil {
		record.Caller = by.Caller()
	}
	s.change.Audit = append(s.change.Audit, record)
}

func (s *state) announce(kind string, run *chat.Run, entry *chat.Entry, approval *chat.Approval) {
	for _, announcer := range s.env.Announce {
		for _, parcel := range announcer(chat.Notice{Type: kind, Run: run, Entry: entry, Approval: approval}) {
			parcel.ID, parcel.CreatedAt = ulid.Make().String(), s.now
			s.change.Parcels = append(s.change.Parcels, parcel)
		}
	}
}
