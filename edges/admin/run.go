package admin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/telemetry"
)

const maxRunAudit = 10_000

type summary struct {
	RunID          string      `json:"runId"`
	RunStatus      chat.Status `json:"runStatus"`
	Source         string      `json:"source"`
	AgentCode      string      `json:"agentCode"`
	Model          string      `json:"model"`
	ConversationID int64       `json:"conversationId"`
	UserID         string      `json:"userId"`
	Caller         string      `json:"caller"`
	TraceID        string      `json:"traceId"`
	chat.Usage
	DurationMs     *int64          `json:"durationMs"`
	CreatedAt      time.Time       `json:"createdAt"`
	CompletedAt    *time.Time      `json:"completedAt"`
	ClientMsgID    string          `json:"clientMsgId,omitempty"`
	Metadata       json.RawMessage `json:"metadata,omitempty"`
	OutcomeUnknown bool            `json:"outcomeUnknown,omitempty"`
	api.RunError
}

func summaryOf(run *chat.Run) summary {
	s := summary{
		RunID: run.ID, RunStatus: run.Status, Source: run.Source, AgentCode: run.Agent, Model: run.Model, ConversationID: run.Key.ID,
		UserID: run.User.ID, Caller: run.Caller, TraceID: run.Trace.ID, Usage: run.Usage, CreatedAt: run.CreatedAt,
		ClientMsgID: run.ClientMsgID, Metadata: run.Metadata, OutcomeUnknown: run.OutcomeUnknown, RunError: api.ErrorOf(run),
	}
	if run.Status.Final() {
		s.CompletedAt, s.DurationMs = &run.CompletedAt, new(run.CompletedAt.Sub(run.CreatedAt).Milliseconds())
	}
	return s
}

type record struct {
	Run       summary          `json:"run"`
	TraceID   string           `json:"traceId"`
	Messages  []*chat.Message  `json:"messages"`
	Prompt    *chat.Prompt     `json:"prompt"`
	ToolCalls []*toolCall      `json:"toolCalls"`
	Approvals []api.Approval   `json:"approvals"`
	Audit     []chat.Audit     `json:"audit"`
	Spans     []telemetry.Span `json:"spans"`
}

type toolCall struct {
	ToolID         string          `json:"toolId"`
	ToolName       string          `json:"toolName"`
	Status         string          `json:"status"`
	Input          json.RawMessage `json:"input"`
	Result         json.RawMessage `json:"result"`
	Success        bool            `json:"success"`
	OutcomeUnknown bool            `json:"outcomeUnknown,omitempty"`
	DurationMs     int64           `json:"durationMs"`
}

func (e edge) run(r *http.Request) (any, error) {
	ctx, tenant := r.Context(), api.Caller(r).Tenant
	run, err := e.Store.Run(ctx, tenant, api.Path(r, "runId"))
	if err != nil {
		return nil, err
	}
	prompt, entries, err := e.recall(ctx, run, 0)
	if err != nil {
		return nil, err
	}
	rec := &record{
		Run: summaryOf(run), TraceID: run.Trace.ID, Prompt: prompt,
		Messages: []*chat.Message{}, ToolCalls: []*toolCall{}, Approvals: []api.Approval{}, Spans: []telemetry.Span{},
	}
	for _, entry := range entries {
		rec.add(entry)
		rec.Spans = append(rec.Spans, telemetry.SpansOf(run, entry)...)
	}
	if !run.Status.Final() {
		soFar := &chat.End{Status: run.Status, Usage: run.Usage, Since: cmp.Or(run.RetriedAt, run.CreatedAt)}
		rec.Spans = append(rec.Spans, telemetry.RootSpan(run, run.Retries, soFar, chat.Now()))
	}
	slices.SortStableFunc(rec.Spans, func(a, b telemetry.Span) int { return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End)) })
	rec.Audit, _, err = e.Store.Audit(ctx, chat.AuditQuery{Tenant: tenant, RunID: run.ID, Page: chat.Page{Number: 1, Size: maxRunAudit}})
	slices.Reverse(rec.Audit)
	return rec, err
}

func (rec *record) add(e *chat.Entry) {
	if e.Retried {
		rec.Messages = rec.Messages[:len(rec.Messages)-1] // the failed answer was withdrawn
	}
	if e.Message != nil {
		rec.Messages = append(rec.Messages, e.AsMessage())
	}
	for _, call := range e.Calls {
		rec.ToolCalls = append(rec.ToolCalls, &toolCall{ToolID: call.ID, ToolName: call.Name, Input: call.Input, Status: "not_run"})
	}
	if e.Gate != nil {
		rec.Approvals = append(rec.Approvals, api.ApprovalOf(e.Gate))
	}
	if e.Decided != nil {
		rec.Approvals[len(rec.Approvals)-1] = api.ApprovalOf(e.Decided)
	}
	for _, call := range rec.ToolCalls {
		call.apply(e)
	}
}

func (c *toolCall) apply(e *chat.Entry) {
	switch approval := cmp.Or(e.Gate, e.Decided); {
	case approval != nil && approval.Call.ID == c.ToolID:
		c.Status = approval.State
	case e.Dispatch != nil && e.Dispatch.Call.ID == c.ToolID:
		c.Status, c.Input = "running", e.Dispatch.Call.Input
	case e.Result != nil && e.Result.CallID == c.ToolID:
		r := e.Result
		c.Result, c.Success, c.OutcomeUnknown, c.DurationMs = r.Value, r.Success, r.Unknown, e.At.Sub(r.Start).Milliseconds()
		switch {
		case r.Success:
			c.Status = "success"
		case r.Unknown:
			c.Status = "unknown"
		case r.Refused != "":
			c.Status = "refused"
		default:
			c.Status = "failed"
		}
	case e.End != nil && e.End.Status.Final() && c.Status == "running":
		c.Status = "cancelled"
	}
}
