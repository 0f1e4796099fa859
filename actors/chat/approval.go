package chat

import (
	"encoding/json"
	"slices"
	"time"
)

// The states of an approval.
const (
	ApprovalPending   = "pending"
	ApprovalApproved  = "approved"
	ApprovalDenied    = "denied"
	ApprovalExpired   = "expired"
	ApprovalCancelled = "cancelled"
)

// Approval is one pause at a gate. Closing it makes a new value.
type Approval struct {
	ID          string    `json:"id"` // the pendingTurnId
	Key         Key       `json:"key"`
	RunID       string    `json:"runId"`
	Agent       string    `json:"agent"`
	Call        Call      `json:"call"`
	Description string    `json:"description"`
	Risk        Risk      `json:"risk"`
	Requester   string    `json:"requester"`
	CreatedAt   time.Time `json:"createdAt"`
	ExpiresAt   time.Time `json:"expiresAt"`
	// Approvers is the permission of the second person, if one is needed. None of Involved can be that person.
	Approvers string   `json:"approvers,omitempty"`
	Involved  []string `json:"involved,omitempty"`

	State       string          `json:"state"`
	DecidedBy   string          `json:"decidedBy,omitempty"`
	DecidedAt   time.Time       `json:"decidedAt,omitzero"`
	DecidedPos  int64           `json:"decidedPos,omitempty"`
	Reason      string          `json:"reason,omitempty"`
	EditedInput json.RawMessage `json:"editedInput,omitempty"`
}

// MayDecide reports whether p may approve or deny.
func (a *Approval) MayDecide(p *Principal) bool {
	switch {
	case p.Tenant != a.Key.Tenant:
		return false
	case a.Approvers == "":
		return p.ID == a.Requester || p.Can(PermApproval)
	default:
		// Impersonating an approver does not make a second person.
		return p.Can(a.Approvers) && !slices.Contains(a.Involved, p.ID) && !slices.Contains(a.Involved, p.Caller())
	}
}

// MaySee reports whether p may read the input.
func (a *Approval) MaySee(p *Principal) bool {
	return p.Tenant == a.Key.Tenant && p.ID == a.Requester || a.MayDecide(p)
}

// Prompt is the gate as a client is asked about it.
func (a *Approval) Prompt(withInput bool) ConfirmRequired {
	prompt := ConfirmRequired{
		ToolID: a.Call.ID, ToolName: a.Call.Name, Description: a.Description,
		PendingTurnID: a.ID, Risk: a.Risk, ExpiresAt: a.ExpiresAt, Approvers: a.Approvers,
	}
	if withInput {
		prompt.Input = a.Call.Input
	}
	return prompt
}
