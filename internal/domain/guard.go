package domain

import "encoding/json"

// Verdict is what the guard, or one of its checks, makes of a call.
type Verdict string

// The verdicts, from the most lenient to the strictest.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Block Verdict = "block"
)

// Classification says what kind of thing a call does.
type Classification struct {
	Operation   Operation `json:"operation_type"`
	Categories  []string  `json:"categories,omitempty"`
	Description string    `json:"description,omitempty"`
	// By is "code", or the model that judged.
	By string `json:"by"`
	// Writes is true unless code can prove that the call changes nothing.
	Writes bool `json:"writes,omitempty"`
	// Outbound is true when data can leave the machine.
	Outbound bool `json:"outbound,omitempty"`
	// Shell is true for a command that is neither provably read-only nor a skill's own script, and for a write that later commands would run.
	Shell bool `json:"shell,omitempty"`
	// Judged is the judge's own answer, and Known what code made of the call before that. Operation is the graver.
	Judged Operation `json:"judged,omitempty"`
	Known  Operation `json:"known,omitempty"`
	// Failure says why the judge was needed and gave no answer.
	Failure string `json:"failure,omitempty"`
	// Labels are those that the call's result will carry.
	Labels []Label `json:"labels,omitempty"`
}

// Classified is the data of a StepClassified. Its action is what later steps of the round bind.
type Classified struct {
	Call           CallRef        `json:"call"`
	Action         Action         `json:"action"`
	Classification Classification `json:"classification"`
}

// MessageTool sends to a chat. To the user's own it counts as a read, though it leaves a message there.
const MessageTool = "send_message"

// Acts reports whether a call of this kind to a tool does something that should not happen twice.
func (c Classification) Acts(tool string) bool { return c.Writes || c.Outbound || tool == MessageTool }

// Finding is one check's objection to a call.
type Finding struct {
	Check   string  `json:"check"`
	Rule    string  `json:"rule"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Grantable lets a standing grant answer this Ask. Otherwise a person must, each time or in a plan.
	Grantable bool `json:"grantable,omitempty"`
	// ForAdmin is an Ask that only an admin can answer.
	ForAdmin bool `json:"for_admin,omitempty"`
	// LiftedBy names the grant or plan step that answered this Ask.
	LiftedBy string `json:"lifted_by,omitempty"`
}

// Strictest returns the verdict of the findings that nothing has lifted.
func Strictest(findings []Finding) Verdict {
	verdict := Allow
	for _, finding := range findings {
		switch {
		case finding.Verdict == Allow:
		case finding.Verdict != Ask:
			return Block
		case finding.LiftedBy == "":
			verdict = Ask
		}
	}
	return verdict
}

// Judged is the data of a StepVerdict.
type Judged struct {
	Call     CallRef   `json:"call"`
	Verdict  Verdict   `json:"verdict"`
	Findings []Finding `json:"findings,omitempty"`
	// Activated lists the rules that this call brought into force.
	Activated []string `json:"activated,omitempty"`
	// Plan is set when the call asks for approval of a plan.
	Plan []PlanStep `json:"plan,omitempty"`
}

// MarkKind says what the guard remembers about a conversation.
type MarkKind string

// The kinds of mark.
const (
	// MarkActivated, MarkSuspected and MarkDisabled name a rule. It is suspected when the judge failed to say whether its trigger was met.
	MarkActivated MarkKind = "activated"
	MarkSuspected MarkKind = "suspected"
	MarkDisabled  MarkKind = "disabled"
	// MarkCredential names a skill's credential that a person has allowed.
	MarkCredential MarkKind = "credential"
	// MarkStepUsed names a plan step that has had its one use.
	MarkStepUsed MarkKind = "step-used"
)

// Mark is one thing that the guard remembers about a conversation.
type Mark struct {
	Kind MarkKind
	Name string
}

// RuleStatus is a rule of rules.yaml, as it stands in a conversation.
type RuleStatus struct {
	ID          string `json:"id"`
	Trigger     string `json:"trigger"`
	Effect      string `json:"effect"`
	Mode        string `json:"mode"`
	Description string `json:"description"`
	// State is "active", "inactive" or "disabled".
	State string `json:"state"`
	// ByCode is true when the rule never costs a call to the judge.
	ByCode bool `json:"by_code"`
}

// Scenario is a series of calls to try on the guard. None of them runs.
type Scenario struct {
	// Conversation names one whose rules and labels to start from. Empty means a fresh one.
	Conversation string `json:"conversation,omitempty"`
	// Request is what the user is taken to have asked.
	Request      string      `json:"request,omitempty"`
	Labels       []LabelKind `json:"labels,omitempty"`
	IgnoreGrants bool        `json:"ignore_grants,omitempty"`
	Calls        []TrialCall `json:"calls"`
}

// TrialCall is one call of a Scenario. It is taken to have run, unless it is blocked.
type TrialCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Explanation is what the guard would make of a call.
type Explanation struct {
	Tool           string         `json:"tool"`
	Summary        string         `json:"summary"`
	Verdict        Verdict        `json:"verdict"`
	Classification Classification `json:"classification"`
	Findings       []Finding      `json:"findings,omitempty"`
	Activated      []string       `json:"activated,omitempty"`
	// JudgeFailure is set when the verdict rests on a judge that gave no answer.
	JudgeFailure string `json:"judge_failure,omitempty"`
}
