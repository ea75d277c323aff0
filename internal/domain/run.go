package domain

import (
	"time"

	"github.com/google/uuid"
)

// NewID returns a unique id. Later ids sort after earlier ones.
func NewID() string { return uuid.Must(uuid.NewV7()).String() }

// RunID names a run.
type RunID string

// RunState is where a run stands.
type RunState string

// The states of a run. The last three are final.
const (
	RunPending          RunState = "pending"
	RunRunning          RunState = "running"
	RunAwaitingApproval RunState = "awaiting_approval"
	RunCompleted        RunState = "completed"
	RunFailed           RunState = "failed"
	RunCancelled        RunState = "cancelled"
)

// Closed reports whether the state is final.
func (s RunState) Closed() bool { return s == RunCompleted || s == RunFailed || s == RunCancelled }

// RunKind says what a run does. Only a turn queues and has a workflow; the
// other kinds are closed by the commit that creates them.
type RunKind string

// The kinds of run.
const (
	KindTurn    RunKind = "turn"
	KindCommand RunKind = "command"
	// KindNotice posts a message to a conversation with no model call.
	KindNotice RunKind = "notice"
)

// Origin names the way in that a run came by.
type Origin string

// The origins of people's own messages.
const (
	OriginOpenClaw Origin = "openclaw"
	OriginREST     Origin = "rest"
	OriginOpenAI   Origin = "openai"
)

// Run is one message and everything done about it.
type Run struct {
	ID     RunID
	Owner  string
	Author string
	// AuthorNow is filled in when one run is loaded or locked. Read it through By.
	AuthorNow User
	// Conversation is the name that people use; ConversationID changes on a reset.
	Conversation   string
	ConversationID string
	// Number is the run's place in its conversation, from 1.
	Number int64
	Kind   RunKind
	Origin Origin
	// Source names the automation that started the run, such as "job:mail" or
	// "webhook:github". It is empty when a person did.
	Source string
	// Key is the idempotency key, unique for an owner and source. It may be empty.
	Key     string
	Options RunOptions
	State   RunState
	// Reply is the final text, or what had been written when the run was stopped.
	Reply string
	Error string
	// Partial is the last saved text of the model call in progress.
	Partial   Partial
	CreatedAt time.Time
	StartedAt *time.Time
	EndedAt   *time.Time
}

// WorkflowID returns the id of the run's workflow, or "" for a kind that has none.
func (r Run) WorkflowID() string {
	if r.Kind != KindTurn {
		return ""
	}
	return "turn-" + string(r.ID)
}

// RunOptions are fixed when a run is accepted. The zero value is an ordinary chat turn.
type RunOptions struct {
	// Agent answers the run. Empty means main.
	Agent string `json:"agent,omitempty"`
	// Lineage is set on a delegated run.
	Lineage *Lineage `json:"lineage,omitempty"`
	// FirstSource is the Source of the run that began the work, if this one was delegated by it or continues it.
	FirstSource string `json:"first_source,omitempty"`
	// Sleeps counts the pauses between a message and this continuation of it.
	Sleeps int `json:"sleeps,omitempty"`
	// After is the run whose background tasks this one, or its root, follows up.
	After RunID `json:"after,omitempty"`
	// FirstTurn is the one that got the message, if this run or its root carries on after a sleep or background tasks.
	FirstTurn RunID `json:"first_turn,omitempty"`
	// Model overrides agent.model.
	Model string `json:"model,omitempty"`
	// Thinking overrides the conversation's level.
	Thinking Thinking `json:"thinking,omitempty"`
	// Compact marks a run that only summarises the ones before it, with an eye to Focus.
	Compact bool   `json:"compact,omitempty"`
	Focus   string `json:"focus,omitempty"`
	// RetryOf is the number of the run whose message this one answers again.
	RetryOf int64 `json:"retry_of,omitempty"`
	// Fork is set on a fork, and on the turns that carry on its work.
	Fork *Fork `json:"fork,omitempty"`
	// ApprovalWait, if set, is how long the run's approvals stay open.
	ApprovalWait time.Duration `json:"approval_wait,omitempty"`
	// Tools, unless nil, lists the only tools that the run may call.
	Tools []string `json:"tools"`
	// Direct marks a run that makes one tool call, named by its StepDirectCall, and asks no model.
	Direct bool `json:"direct,omitempty"`
	// NoPrivateMemory hides USER.md and memory/ from the prompt and from tools.
	NoPrivateMemory bool `json:"no_private_memory,omitempty"`
	// Skill names the skill whose slash command sends the message straight to a tool.
	Skill string `json:"skill,omitempty"`
	// SourceTitle names the run's Source to a person, as in `the job "mail"`.
	SourceTitle string `json:"source_title,omitempty"`
	// SourceVersion changes whenever the Source's definition does.
	SourceVersion string `json:"source_version,omitempty"`
	// Deliver is where the reply or error goes, and ApprovalTarget where prompts
	// go, besides the run's own conversation. Nil means nowhere else.
	Deliver        *Target `json:"deliver,omitempty"`
	ApprovalTarget *Target `json:"approval_target,omitempty"`
}

// Partial is the visible text so far of one attempt at one model step.
type Partial struct {
	Step    int    `json:"step"`
	Attempt int    `json:"attempt"`
	Text    string `json:"text"`
}

// Conversation is a named series of runs.
type Conversation struct {
	ID        string
	Owner     string
	Name      string
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Page is one page of a list, newest first. Next is the cursor of the following page, or "".
type Page[T any] struct {
	Items []T
	Next  string
}
