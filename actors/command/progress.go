package command

import "github.com/parley/parley/actors/chat"

// Progress is where a run's tool calls stand, worked out from its entries alone.
// That is what lets a turn continue after a gate, a retry or a crash by one path.
type Progress struct {
	open      []*openCall
	uncertain map[string]bool // tools with an unknown outcome in this run
	// Last is the latest result.
	Last *chat.Result
}

type openCall struct {
	chat.Call
	approvedAt int64  // the position of the approval, if any
	approvers  string // the permission that its second person held
	dispatched *chat.Dispatch
}

// Apply takes the run's next entry.
func (p *Progress) Apply(e *chat.Entry) {
	for _, call := range e.Calls {
		p.open = append(p.open, &openCall{Call: call})
	}
	for i, call := range p.open {
		switch {
		case e.Decided != nil && e.Decided.Call.ID == call.ID && e.Decided.State == chat.ApprovalApproved:
			call.approvedAt, call.approvers = e.Pos, e.Decided.Approvers
			if e.Decided.EditedInput != nil {
				call.Input = e.Decided.EditedInput
			}
		case e.Dispatch != nil && e.Dispatch.Call.ID == call.ID:
			call.dispatched = e.Dispatch
		case e.Result != nil && e.Result.CallID == call.ID:
			p.open, p.Last = append(p.open[:i:i], p.open[i+1:]...), e.Result
			if e.Result.Unknown {
				if p.uncertain == nil {
					p.uncertain = map[string]bool{}
				}
				p.uncertain[call.Name] = true
			}
			return
		}
	}
}

// Waiting reports whether any call lacks a result.
func (p *Progress) Waiting() bool { return len(p.open) > 0 }
