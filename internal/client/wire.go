package client

import (
	"encoding/json"
	"time"

	"holdfast/internal/domain"
)

// The types in this file are the API's bodies. The server uses them too.

// List is one page of a list.
type List[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next" doc:"The cursor of the following page; null on the last"`
}

// NewRun is a message for the agent.
type NewRun struct {
	Conversation string              `json:"conversation,omitempty" doc:"Defaults to main"`
	Message      string              `json:"message" doc:"Text for the agent, or a slash command"`
	Attachments  []domain.Attachment `json:"attachments,omitempty" doc:"Up to 8 images or PDFs, 5 MiB in all"`
}

// Run is one message and what became of it.
type Run struct {
	ID           domain.RunID    `json:"id"`
	Conversation string          `json:"conversation"`
	Kind         domain.RunKind  `json:"kind"`
	Origin       domain.Origin   `json:"origin"`
	Source       string          `json:"source,omitempty" doc:"The job or webhook that started the run"`
	State        domain.RunState `json:"state" enum:"pending,running,awaiting_approval,completed,failed,cancelled"`
	WaitingFor   string          `json:"waiting_for,omitempty" doc:"Why a pending run was queued"`
	Reply        string          `json:"reply"`
	Error        string          `json:"error"`
	Fork         *domain.Fork    `json:"fork,omitempty" doc:"The run and model step that this one branched from"`
	Delivery     *Delivery       `json:"delivery,omitempty" doc:"Where the sending of the reply or error stands, if it goes to a target"`
	WorkflowID   string          `json:"workflow_id" doc:"Empty for commands and notices, which have no workflow"`
	Message      string          `json:"message,omitempty" doc:"The start of the message. Only in a list with details"`
	Usage        *domain.Spend   `json:"usage,omitempty" doc:"Only in a list with details"`
	CreatedAt    time.Time       `json:"created_at"`
	StartedAt    *time.Time      `json:"started_at,omitempty"`
	EndedAt      *time.Time      `json:"ended_at,omitempty"`
}

// Delta is streamed text of one attempt at one model step.
type Delta struct {
	Step    int `json:"step"`
	Attempt int `json:"attempt"`
	// Offset is where Text belongs in the attempt's text, in bytes of UTF-8.
	Offset   int    `json:"offset"`
	Text     string `json:"text"`
	Thinking string `json:"thinking,omitempty"`
}

// DeltaEvent is the name of the server-sent events that hold a Delta. Steps have no name.
const DeltaEvent = "delta"

// Approval is a question about one exact tool call.
type Approval struct {
	// User is whose run asks. With ForAdmin, only an admin can decide.
	User     string `json:"user"`
	ForAdmin bool   `json:"for_admin,omitempty"`

	Asks         []domain.Finding          `json:"asks,omitempty" doc:"Why each rule asks"`
	Command      string                    `json:"command,omitempty" doc:"The command line that would run"`
	Credentials  []domain.CredentialRef    `json:"credentials,omitempty"`
	Network      bool                      `json:"network,omitempty" doc:"Whether it can reach other machines: those in hosts, or with none named, any"`
	Hosts        []string                  `json:"hosts,omitempty"`
	Covers       map[domain.Scope][]string `json:"covers,omitempty" doc:"What each scope on offer would allow, as Markdown"`
	DefaultScope domain.Scope              `json:"default_scope,omitempty" doc:"The scope of a decision that names none, unless that is once"`

	ID           string               `json:"id"`
	RunID        domain.RunID         `json:"run_id"`
	Conversation string               `json:"conversation"`
	State        domain.ApprovalState `json:"state" enum:"pending,approved,denied,expired,cancelled"`
	Tool         string               `json:"tool"`
	Arguments    json.RawMessage      `json:"arguments"`
	Rules        []string             `json:"rules" nullable:"false" doc:"The ids of the rules that ask"`
	Summary      string               `json:"summary"`
	Prompt       string               `json:"prompt" doc:"The whole question, as Markdown"`
	Diff         string               `json:"diff,omitempty"`
	Reason       string               `json:"reason,omitempty"`
	Plan         []domain.PlanStep    `json:"plan,omitempty" doc:"The steps, if this is a plan"`
	Scopes       []domain.Scope       `json:"scopes,omitempty" doc:"The scopes on offer besides once; the prompt says what they cover"`
	Scope        domain.Scope         `json:"scope,omitempty" doc:"The scope that was chosen"`
	Steps        []int                `json:"steps,omitempty" doc:"The steps that were chosen, unless all were"`
	DecidedBy    string               `json:"decided_by,omitempty"`
	CreatedAt    time.Time            `json:"created_at"`
	ExpiresAt    time.Time            `json:"expires_at"`
	DecidedAt    *time.Time           `json:"decided_at,omitempty"`
}

// The answers to an approval.
const (
	Approve = "approve"
	Deny    = "deny"
)

// Decision answers an approval.
type Decision struct {
	Decision string       `json:"decision" enum:"approve,deny"`
	Reason   string       `json:"reason,omitempty" doc:"Told to the model with a denial"`
	Scope    domain.Scope `json:"scope,omitempty" enum:"once,conversation,sandbox,span,source,always" doc:"How far the approval reaches. If left out it is once, unless a job's prompt says otherwise. A denial takes only always."`
	For      string       `json:"for,omitempty" doc:"A time such as 2h or 7d; it implies the scope span"`
	Steps    []int        `json:"steps,omitempty" minItems:"1" maxItems:"100" doc:"The only steps of a plan to approve, counted from 1"`
}

// Skill is a folder under skills/, loadable or not.
type Skill struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Path        string   `json:"path"`
	Loadable    bool     `json:"loadable"`
	Problems    []string `json:"problems" nullable:"false"`
	// Missing lists the requirements that it is known to lack.
	Missing  []string `json:"missing,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
}

// Status describes the running gateway.
type Status struct {
	Version   string           `json:"version"`
	Principal domain.Principal `json:"principal" doc:"Whose token was sent"`
	Problems  []domain.Problem `json:"problems" nullable:"false" doc:"What is configured but cannot work"`
	Tunnel    *Tunnel          `json:"tunnel,omitempty" doc:"Shown to admins, if there is one"`
}

// NewSignInLink asks for a sign-in link.
type NewSignInLink struct {
	Next string `json:"next,omitempty" maxLength:"2000" doc:"The local path to open; defaults to /temporal/"`
}

// SignInLink signs one browser in, once.
type SignInLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}
