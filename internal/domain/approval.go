package domain

import (
	"slices"
	"time"
)

// ApprovalState is where an approval stands.
type ApprovalState string

// The states of an approval. All but the first are final.
const (
	ApprovalPending  ApprovalState = "pending"
	ApprovalApproved ApprovalState = "approved"
	ApprovalDenied   ApprovalState = "denied"
	ApprovalExpired  ApprovalState = "expired"
	// ApprovalCancelled means that the run closed first.
	ApprovalCancelled ApprovalState = "cancelled"
)

// Approval is a question to a person about one exact call.
type Approval struct {
	ID           string        `json:"id"`
	Call         CallRef       `json:"call"`
	Owner        string        `json:"owner"`
	Conversation string        `json:"conversation"`
	State        ApprovalState `json:"state"`
	Question     Question      `json:"question"`
	// Decision and DecidedBy are set once a person has answered.
	Decision  Decision   `json:"decision,omitzero"`
	DecidedBy string     `json:"decided_by,omitempty"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt time.Time  `json:"expires_at"`
	DecidedAt *time.Time `json:"decided_at,omitempty"`
}

// Question is what an approval shows, and so what it binds.
type Question struct {
	Action Action `json:"action"`
	// Rules are the ids of the rules that ask.
	Rules []string `json:"rules"`
	// Asks say why each does. Approvals from earlier releases have that only in Prompt.
	Asks []Finding `json:"asks,omitempty"`
	// Prompt is the whole question as Markdown, with the commands that answer it.
	Prompt string `json:"prompt"`
	// ForAdmin is true when only an admin can answer.
	ForAdmin bool `json:"for_admin,omitempty"`
	// Plan holds the steps, if the question is about a plan.
	Plan []PlanStep `json:"plan,omitempty"`
	// Offers are the grants that an answer with a scope makes, and Scopes the scopes on offer besides once.
	Offers []Terms `json:"offers,omitempty"`
	Scopes []Scope `json:"scopes,omitempty"`
	// Sandbox is the grant that ScopeSandbox makes, where that is on offer.
	Sandbox *Terms `json:"sandbox,omitempty"`
	// DefaultScope is that of an approval which names none. Empty means once.
	DefaultScope Scope `json:"default_scope,omitempty"`
}

// Decision is a person's answer to an approval.
type Decision struct {
	Approve bool `json:"approve"`
	// Reason goes to the model with a denial.
	Reason string `json:"reason,omitempty"`
	// Scope is empty for the question's default. Span goes with ScopeSpan.
	Scope Scope         `json:"scope,omitempty"`
	Span  time.Duration `json:"span,omitempty"`
	// Steps are the numbers of the plan's steps that are approved. None means all.
	Steps []int `json:"steps,omitempty"`
}

// Includes reports whether the decision approves a step of a plan.
func (d Decision) Includes(step int) bool {
	return d.Approve && (len(d.Steps) == 0 || slices.Contains(d.Steps, step))
}

// ApprovalStep records an approval as it stood when asked or decided.
type ApprovalStep struct {
	Approval Approval `json:"approval"`
	// Message is the prompt as a transcript entry, on the request only.
	Message *Message `json:"message,omitempty"`
}
