// Package command is the one pipeline that every tool call passes through:
// permission, schema, gate, ledger, dispatch and audit.
//
// Calls run in the order that the model wrote them, with neighbouring reads side
// by side. A call is dispatched only after its ledger entry is stored.
package command

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/directory"
)

// sideBySide bounds the reads of one turn that run at once.
const sideBySide = 8

// Pipeline runs tool calls.
type Pipeline struct {
	*Catalog
	Directory *directory.Directory
	Store     chat.Store
	Limits    chat.Limits
	Log       *slog.Logger

	flights flights
}

// Session is the turn that calls are made for.
type Session struct {
	Run *chat.Run
	// Agent is nil when a client calls a tool directly. Then one of Agents must list the tool.
	Agent  *chat.Agent
	Agents *chat.Agents
	Progress
	// Record stores entries, and applies them to Progress before it returns.
	Record func(context.Context, ...*chat.Entry) error
}

// Allowed lists the tools that the model is offered.
func (p *Pipeline) Allowed(s *Session, user *chat.Principal) []*chat.ToolOffer {
	var offers []*chat.ToolOffer
	for _, known := range p.current().sorted {
		if s.lists(user, known.Name) && user.Can(known.Permission) {
			offers = append(offers, known.Offer)
		}
	}
	return offers
}

func (s *Session) lists(user *chat.Principal, tool string) bool {
	switch {
	case s.Run.Lent() && !chat.MatchTool(s.Run.RuleTools, tool):
		return false
	case s.Agent == nil:
		return anyLists(s.Agents.Usable(user), tool)
	default:
		return chat.MatchTool(s.Agent.Tools, tool)
	}
}

// Advance deals with the next call, or run of reads. It returns the gate if the turn must pause.
func (p *Pipeline) Advance(ctx context.Context, s *Session) (*chat.Approval, error) {
	next := s.open[0]
	if p.AwaitTool(ctx, next.Name); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if next.dispatched != nil && next.dispatched.Changing {
		if settled, err := p.settleEarlier(ctx, s, next.dispatched); settled {
			return nil, err
		}
	}
	if err := p.Directory.Refresh(ctx); err != nil {
		return nil, err
	}
	tool, refusal := p.check(s, next)
	switch {
	case refusal != nil && next.dispatched != nil && next.dispatched.Changing:
		return nil, s.Record(ctx, next.dispatched.UnknownOutcome("it was interrupted, and may no longer be called"))
	case refusal != nil:
		return nil, s.Record(ctx, &chat.Entry{Result: refusal})
	case s.mustAsk(next, tool):
		return s.gate(next, tool), nil
	case tool.Risk != chat.RiskRead:
		return nil, p.change(ctx, s, next, tool)
	default:
		return nil, p.read(ctx, s)
	}
}

// check returns the tool, or the result that refuses the call.
func (p *Pipeline) check(s *Session, call *openCall) (*Known, *chat.Result) {
	refuse := func(code, reason string) (*Known, *chat.Result) {
		result := call.Failure(reason, chat.Now())
		result.Refused = code
		return nil, result
	}
	user, disabled := p.Directory.Admit(s.Run.User)
	tool := p.Find(call.Name)
	switch {
	case tool == nil:
		return refuse(chat.RefusedUnknown, "Not run: no tool of that name is available.")
	case disabled != nil:
		return refuse("user_disabled", "Not run: "+disabled.Error()+".")
	case !s.lists(&user, tool.Name):
		return refuse("not_offered", "Not run: no tool of that name is available.")
	case !user.Can(tool.Permission):
		return refuse("forbidden", "Not run: the user lacks the permission "+tool.Permission+".")
	case call.Malformed != "":
		return refuse("invalid_input", "Not run: the arguments are not a JSON object.")
	}
	if err := tool.Validate(call.Input); err != nil {
		return refuse("invalid_input", "Not run: the input does not match the schema: "+err.Error())
	}
	return tool, nil
}

// mustAsk goes by the tool's policy as it is now, which may be stricter than when the call was approved or began as a read.
func (s *Session) mustAsk(call *openCall, tool *Known) bool {
	if call.dispatched != nil && call.dispatched.Changing {
		return false
	}
	approved := call.approvedAt > s.Run.RestoredPos && (tool.Approvers == "" || tool.Approvers == call.approvers)
	restored := s.Run.RestoredPos > 0 && tool.Risk != chat.RiskRead
	return (tool.Gated || s.uncertain[tool.Name] || restored) && !approved
}

func (s *Session) gate(call *openCall, tool *Known) *chat.Approval {
	now, run := chat.Now(), s.Run
	return &chat.Approval{
		ID: ulid.Make().String(), Key: run.Key, RunID: run.ID, Agent: run.Agent, State: chat.ApprovalPending,
		Call: call.Call, Description: tool.Description, Risk: tool.Risk, Requester: run.User.ID,
		Approvers: tool.Approvers, Involved: slices.Compact([]string{run.User.ID, run.Author, run.Caller}),
		CreatedAt: now, ExpiresAt: now.Add(tool.ApprovalTTL),
	}
}

// read runs the leading calls that are free reads, and stores each result as it comes.
func (p *Pipeline) read(ctx context.Context, s *Session) error {
	var (
		tools  []*Known
		starts []*chat.Entry
	)
	for _, call := range s.open[:min(len(s.open), sideBySide)] {
		tool, _ := p.check(s, call)
		if tool == nil || tool.Risk != chat.RiskRead || s.mustAsk(call, tool) {
			break
		}
		tools = append(tools, tool)
		starts = append(starts, &chat.Entry{Dispatch: &chat.Dispatch{Call: call.Call, Repeatable: true, Again: call.dispatched != nil, At: chat.Now()}})
	}
	if len(starts) == 0 {
		return nil // the tool has just left its server's list
	}
	if err := s.Record(ctx, starts...); err != nil {
		return err
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan *chat.Entry, len(starts))
	for i, start := range starts {
		readers.Go(func() { results <- p.dispatch(ctx, s.Run, start.Dispatch, tools[i]) })
	}
	for range starts {
		if err := s.Record(ctx, <-results); err != nil {
			return err
		}
	}
	return nil
}
