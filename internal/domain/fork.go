package domain

import "time"

// Fork says that a run does another's work again.
type Fork struct {
	Of RunID `json:"of"`
	// At is the first model step that is asked anew. It is 0 in a turn that only follows from a fork, such as its retry.
	At int `json:"at"`
}

// ForkedFrom returns where the run branched off, or nil unless it is itself a fork.
func (r Run) ForkedFrom() *Fork {
	if fork := r.Options.Fork; fork != nil && fork.At > 0 && r.Options.Sleeps == 0 {
		return fork
	}
	return nil
}

// RecordedIn is the key, in a ToolResult's Data, of the run from which a fork took the result.
const RecordedIn = "recorded_in"

// Reused reports whether a fork took the result from the record, and ran nothing.
func (t ToolResult) Reused() bool { return t.Data[RecordedIn] != nil }

// NewFork asks for a fork.
type NewFork struct {
	At    int    `json:"at" minimum:"1" maximum:"1000000" doc:"The first model step to ask anew"`
	Model string `json:"model,omitempty" maxLength:"256" doc:"As provider:model. Left out, it is chosen as for the original"`
}

// Replay is what came of running a workflow's history through today's code.
type Replay struct {
	WorkflowID string `json:"workflow_id,omitempty"`
	Events     int    `json:"events"`
	Diverged   bool   `json:"diverged"`
	Divergence string `json:"divergence,omitempty" doc:"Where the code parts from the history, in Temporal's words"`
}

// Backtest asks how past calls would have fared. With neither Rules nor Policies, it tries the files in force.
type Backtest struct {
	Rules        *string      `json:"rules,omitempty" doc:"The text of a rules.yaml"`
	Policies     []PolicyFile `json:"policies,omitempty" maxItems:"100" doc:"Each joins policies/, in place of a file of its name"`
	Since        time.Time    `json:"since,omitzero" required:"false"`
	Conversation string       `json:"conversation,omitempty"`
	Limit        int          `json:"limit,omitempty" minimum:"0" maximum:"5000" doc:"How many of the newest calls to try; 500 if left out"`
	JudgeCalls   int          `json:"judge_calls,omitempty" minimum:"0" maximum:"200" doc:"How often the judge may be called; never if left out"`
}

// BacktestReport lists the calls that would have gone otherwise, or might have, newest first.
type BacktestReport struct {
	Calls        int        `json:"calls" doc:"How many were tried"`
	More         bool       `json:"more,omitempty" doc:"Older calls were left out"`
	Changed      []PastCall `json:"changed" nullable:"false"`
	Undecided    []PastCall `json:"undecided" nullable:"false" doc:"Calls that only the judge can settle"`
	JudgeCalls   int        `json:"judge_calls" doc:"How often the judge was called"`
	JudgeFailure string     `json:"judge_failure,omitempty"`
}

// PastCall is a call with the verdict that it had, and the one that it would have.
type PastCall struct {
	Run          RunID     `json:"run_id"`
	Conversation string    `json:"conversation"`
	At           time.Time `json:"at"`
	Tool         string    `json:"tool"`
	Summary      string    `json:"summary"`
	Was          Verdict   `json:"was" enum:"allow,ask,block"`
	Now          Verdict   `json:"now" enum:"allow,ask,block" doc:"For an undecided call, the mildest that it can be"`
	WasRules     []string  `json:"was_rules,omitempty"`
	NowRules     []string  `json:"now_rules,omitempty"`
	NeedsJudge   []string  `json:"needs_judge,omitempty" doc:"The rules left open, and 'classification' if the kind of call is"`
}
