package domain

import "time"

// SpaceTool is the tool that carries out a space's plan.
const SpaceTool = "run_space"

// SpaceMemberTools come with a task in a space.
var SpaceMemberTools = []string{"read_space", "write_space"}

// SpacePlan is a goal, and the tasks by which a team reaches it.
type SpacePlan struct {
	Name  string        `json:"name,omitempty" yaml:"name" jsonschema:"A short name"`
	Goal  string        `json:"goal" yaml:"goal" jsonschema:"What the team is to achieve"`
	Team  []string      `json:"team,omitempty" yaml:"team" jsonschema:"Agent ids. By default, those that the tasks name"`
	Tasks []PlannedTask `json:"tasks" yaml:"tasks"`
}

// PlannedTask is one agent's part of a plan.
type PlannedTask struct {
	ID    string   `json:"id" yaml:"id" jsonschema:"One word"`
	Agent string   `json:"agent,omitempty" yaml:"agent" jsonschema:"By default the first of the team, or main"`
	Task  string   `json:"task" yaml:"task" jsonschema:"What to do"`
	Needs []string `json:"needs,omitempty" yaml:"needs" jsonschema:"Tasks that must complete first. It is given their results"`
	After []string `json:"after,omitempty" yaml:"after" jsonschema:"Like needs, but it also runs if these fail"`
}

// TaskState is where a task of a plan stands.
type TaskState string

// The states of a task. A blocked one needs another that did not complete.
const (
	TaskPending   TaskState = "pending"
	TaskRunning   TaskState = "running"
	TaskCompleted TaskState = "completed"
	TaskFailed    TaskState = "failed"
	TaskBlocked   TaskState = "blocked"
	TaskCancelled TaskState = "cancelled"
)

// Ended reports whether the state is final.
func (s TaskState) Ended() bool { return s != TaskPending && s != TaskRunning }

// SpaceTask is a planned task and what has come of it.
type SpaceTask struct {
	PlannedTask
	State  TaskState `json:"state" enum:"pending,running,completed,failed,blocked,cancelled"`
	Run    RunID     `json:"run_id,omitempty"`
	Result string    `json:"result,omitempty"`
	Error  string    `json:"error,omitempty"`
}

// The kinds of entry in a space.
const (
	EntryNote     = "note"
	EntryMessage  = "message"
	EntryArtifact = "artifact"
)

// SpaceEntry is a note, a message or an artifact. A later note or artifact of the same name replaces the earlier.
type SpaceEntry struct {
	Kind string `json:"kind" enum:"note,message,artifact"`
	// Name is a note's or an artifact's, or the agent or task that a message is for. A message without one is for all.
	Name    string    `json:"name"`
	Author  string    `json:"author" doc:"agent/task, or user"`
	Content string    `json:"content"`
	At      time.Time `json:"at"`
}

// Space is a plan at work.
type Space struct {
	ID   string   `json:"id"`
	Name string   `json:"name"`
	Goal string   `json:"goal"`
	Team []string `json:"team"`
	// State is completed only if every task is.
	State TaskState `json:"state" enum:"pending,running,completed,failed,cancelled"`
	// Run carries the plan out, and Error is why it ended early.
	Run       RunID        `json:"run_id"`
	Error     string       `json:"error,omitempty"`
	Tasks     []SpaceTask  `json:"tasks"`
	Entries   []SpaceEntry `json:"entries,omitempty" doc:"Left out of lists, as are the tasks' results"`
	CreatedAt time.Time    `json:"created_at"`
}

// Artifact returns the artifact of a name, or NotFound.
func (s Space) Artifact(name string) (SpaceEntry, error) {
	for _, entry := range s.Entries {
		if entry.Kind == EntryArtifact && entry.Name == name {
			return entry, nil
		}
	}
	return SpaceEntry{}, Errorf(NotFound, "The space has no artifact %q.", Clip(name, 80))
}
