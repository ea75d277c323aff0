package domain

import (
	"encoding/json"
	"fmt"
	"time"
)

// StepType says what a step records, and so which type its data has.
type StepType string

// The types of step.
const (
	StepReceived   StepType = "run.received" // Received
	StepStarted    StepType = "run.started"  // no data
	StepModelReply StepType = "model.reply"  // ModelReply
	StepModelRetry StepType = "model.retry"  // ModelRetry
	StepClassified StepType = "call.classified"
	StepVerdict    StepType = "call.verdict"
	// StepApprovalRequested and StepApprovalDecided both hold an ApprovalStep.
	StepApprovalRequested StepType = "approval.requested"
	StepApprovalDecided   StepType = "approval.decided"
	StepCredentials       StepType = "credentials.fetched" // CredentialsFetched
	StepEffectClaimed     StepType = "effect.claimed"      // EffectStep
	StepEffectFinished    StepType = "effect.finished"     // EffectStep
	StepToolResult        StepType = "tool.result"         // ToolResult
	// The three closing steps hold an Ending.
	StepCompleted StepType = "run.completed"
	StepFailed    StepType = "run.failed"
	StepCancelled StepType = "run.cancelled"
)

// Step is one row of a run's append-only tape.
type Step struct {
	Seq  int             `json:"seq"`
	Type StepType        `json:"type"`
	At   time.Time       `json:"at"`
	Data json.RawMessage `json:"data"`
}

// Closes reports whether this step ended its run.
func (s Step) Closes() bool {
	return s.Type == StepCompleted || s.Type == StepFailed || s.Type == StepCancelled
}

// EndsStream reports whether the text streamed before this step is now committed or void.
// Other steps, such as a hook's, can land while the model is still writing.
func (s Step) EndsStream() bool {
	return s.Type == StepModelReply || s.Type == StepModelRetry || s.Closes()
}

// DataOf decodes a step's data.
func DataOf[T any](step Step) (T, error) {
	var data T
	if err := json.Unmarshal(step.Data, &data); err != nil {
		return data, fmt.Errorf("decode step %d (%s): %w", step.Seq, step.Type, err)
	}
	return data, nil
}

// WithData decodes a step's data and passes it to use.
func WithData[T any](step Step, use func(T) error) error {
	data, err := DataOf[T](step)
	if err != nil {
		return err
	}
	return use(data)
}

// Received is the message that began a run.
type Received struct {
	Message Message `json:"message"`
	Labels  []Label `json:"labels,omitempty"`
	// WaitingFor tells the sender why the run is queued, if it is.
	WaitingFor string `json:"waiting_for,omitempty"`
}

// ModelReply is the committed answer to one model step.
type ModelReply struct {
	Step       int     `json:"step"`
	Message    Message `json:"message"`
	StopReason string  `json:"stop_reason"`
	Usage      Usage   `json:"usage"`
	DurationMs int64   `json:"duration_ms"`
}

// ModelRetry is a failed attempt at a model step. Its streamed text is void.
type ModelRetry struct {
	Step   int    `json:"step"`
	Reason string `json:"reason"`
}

// CredentialsFetched records an access to credentials, never their values.
type CredentialsFetched struct {
	Call        CallRef         `json:"call"`
	Credentials []CredentialRef `json:"credentials"`
}

// EffectStep records the claim or the end of an effect.
type EffectStep struct {
	Effect Effect `json:"effect"`
	// ToolCall is set on the claim, so that clients can show what started.
	ToolCall *ToolCall `json:"tool_call,omitempty"`
}

// ToolResult is what the model is told about one of its calls.
type ToolResult struct {
	Call    CallRef `json:"call"`
	Message Message `json:"message"`
	Labels  []Label `json:"labels,omitempty"`
	// Data is what the tool says to programs, such as exit_code.
	Data map[string]any `json:"data,omitempty"`
}

// Ending is how a run closed.
type Ending struct {
	State RunState `json:"state"`
	Reply string   `json:"reply,omitempty"`
	Error string   `json:"error,omitempty"`
	// Message closes the exchange in the transcript when no model reply did.
	Message *Message `json:"message,omitempty"`
}

// Audience says who reads a transcript entry.
type Audience string

// The audiences.
const (
	Everyone Audience = "everyone"
	// People covers commands and approval prompts, which the model never sees.
	People Audience = "people"
)

// Entry is a message in its place in a conversation.
type Entry struct {
	Run      RunID
	At       time.Time
	Audience Audience
	Message  Message
	// Position grows with each entry. Only a page of messages sets it.
	Position int64
}

// RestartMarker tells a reader who cannot be made to forget streamed text that it was void.
const RestartMarker = "\n\n[The reply was interrupted, and starts again.]\n\n"

// Delta is newly streamed text. Partial holds the attempt's whole visible text,
// of which the part from Offset on is new.
type Delta struct {
	Partial
	Offset int `json:"offset"`
	// Thinking is new reasoning text.
	Thinking string `json:"thinking,omitempty"`
}

// Event tells of a committed Step or of a Delta, never both. Run is the run as
// it stood after the commit.
type Event struct {
	Run   Run
	Step  *Step
	Delta *Delta
}
