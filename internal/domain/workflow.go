package domain

import "time"

// The names below are stored in workflow histories and must never change.
// Payloads hold references and summaries, never content, and only gain fields.

// TaskQueue is polled by every worker.
const TaskQueue = "holdfast"

// Names of the turn's workflow, signal and activities.
const (
	WorkflowTurn = "Turn"
	// SignalWake asks a waiting turn to read its approval's row again.
	SignalWake = "wake"

	ActivityCallModel        = "CallModel"
	ActivityClassify         = "Classify"
	ActivityEvaluateRules    = "EvaluateRules"
	ActivitySettleApproval   = "SettleApproval"
	ActivityFetchCredentials = "FetchCredentials"
	ActivityRunTool          = "RunTool"
	ActivityCloseRun         = "CloseRun"
)

// Keyword search attributes, by which people find runs in the Temporal UI.
const (
	AttributeConversation = "Conversation"
	AttributeOrigin       = "Origin"
	AttributePrincipal    = "Principal"
	AttributeState        = "RunState"
)

// SearchAttributes lists the attributes that the namespace must have.
var SearchAttributes = []string{AttributeConversation, AttributeOrigin, AttributePrincipal, AttributeState}

// TurnInput starts a turn.
type TurnInput struct {
	Run RunID `json:"run"`
}

// StepRef points at one model step, counted from 1.
type StepRef struct {
	Run  RunID `json:"run"`
	Step int   `json:"step"`
}

// CloseInput ends a run that its workflow cannot take further.
type CloseInput struct {
	Run   RunID    `json:"run"`
	State RunState `json:"state"`
	// Cause is the failure as history already holds it.
	Cause string `json:"cause,omitempty"`
}

// Move is what the turn does next.
type Move string

// The moves. Activities choose them, so new tools and rules change no workflow code.
const (
	MoveEnd      Move = "end"      // the run is closed
	MoveCalls    Move = "calls"    // handle Progress.Tools in order
	MoveClassify Move = "classify" // guard the call anew, in the next round
	MoveEvaluate Move = "evaluate"
	MoveWait     Move = "wait" // until a signal, or for Progress.Wait
	MoveFetch    Move = "fetch"
	MoveRun      Move = "run"
	MoveDone     Move = "done" // the call has its result
)

// Progress is what each of the turn's activities returns.
type Progress struct {
	Run  RunID `json:"run"`
	Next Move  `json:"next"`
	// Seq is the tape step that holds the content behind this summary.
	Seq         int           `json:"seq,omitempty"`
	State       RunState      `json:"state,omitempty"`
	Tools       []string      `json:"tools,omitempty"`
	Operation   Operation     `json:"operation,omitempty"`
	Verdict     string        `json:"verdict,omitempty"`
	Rules       []string      `json:"rules,omitempty"`
	Approval    string        `json:"approval,omitempty"`
	Credentials []string      `json:"credentials,omitempty"`
	Wait        time.Duration `json:"wait,omitempty"`
	// Children are delegated runs for the turn to start as child workflows.
	Children []RunID `json:"children,omitempty"`
	// Alongside lets the step's later calls go ahead while this one is parked.
	Alongside bool `json:"alongside,omitempty"`
}

// Ended is the progress of a closed run.
func Ended(run Run) Progress { return Progress{Run: run.ID, Next: MoveEnd, State: run.State} }
