package domain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"
)

// Names of a job's workflow and activity. They are stored in histories and must never change.
const (
	WorkflowJob        = "Job"
	ActivityAdvanceJob = "AdvanceJob"
)

// The origins of a job's runs.
const (
	OriginCron      Origin = "cron"
	OriginHeartbeat Origin = "heartbeat"
)

// HeartbeatJob is the id of the built-in job that works through HEARTBEAT.md.
const HeartbeatJob = "heartbeat"

// JobInput names the job that a workflow serves.
type JobInput struct {
	Job string `json:"job"`
}

// JobProgress tells a job's workflow when to look at the job again.
type JobProgress struct {
	// Next is nil when only a change to the job, which wakes the workflow, can give it work.
	Next *time.Time `json:"next,omitempty"`
}

// Schedule says when a job fires.
type Schedule struct {
	// Text is a cron expression, or a phrase such as "every 30m" or "at 2027-03-01 09:00".
	Text string `json:"text"`
	// Timezone is an IANA name; empty means the owner's.
	Timezone string `json:"timezone,omitempty"`
	// Since is the instant that intervals, and words such as "tomorrow", count from.
	Since time.Time `json:"since,omitzero"`
}

// Overlap says what a firing does while an earlier run of its job is open.
type Overlap string

// The overlap policies. The first is the default.
const (
	OverlapSkip    Overlap = "skip"
	OverlapQueue   Overlap = "queue"
	OverlapReplace Overlap = "replace"
	OverlapAllow   Overlap = "allow"
)

// Missed says what becomes of times that passed while Holdfast was down.
type Missed string

// The missed-run policies. The first is the default.
const (
	MissedCatchUp Missed = "catch_up"
	MissedSkip    Missed = "skip"
)

// JobSpec is what a job does, and when.
type JobSpec struct {
	Name     string   `json:"name"`
	Schedule Schedule `json:"schedule"`
	// Instructions go to the model. A job has them or a Reminder, which is delivered as it is.
	Instructions string `json:"instructions,omitempty"`
	Reminder     string `json:"reminder,omitempty"`
	// Agent, Model, Tools and NoPrivateMemory are as in RunOptions.
	Agent           string   `json:"agent,omitempty"`
	Model           string   `json:"model,omitempty"`
	Tools           []string `json:"tools"`
	NoPrivateMemory bool     `json:"no_private_memory,omitempty"`
	// Deliver is nil for a quiet job. With no ApprovalTarget, questions are only in the approvals list.
	Deliver        *Target `json:"deliver,omitempty"`
	ApprovalTarget *Target `json:"approval_target,omitempty"`
	Overlap        Overlap `json:"overlap"`
	Missed         Missed  `json:"missed"`
	// Labels are those of the conversation in which the agent made the job.
	Labels []Label `json:"labels,omitempty"`
	// MadeBy is the Source of the unattended run that made the job, if one did.
	MadeBy string `json:"made_by,omitempty"`
	// Generation counts the unattended runs between a person and this job.
	Generation int `json:"generation,omitempty"`
	// RemoveWhenDone removes a one-shot once its run has completed.
	RemoveWhenDone bool `json:"remove_when_done,omitempty"`
	// Disabled is the config's `enabled: false`.
	Disabled bool `json:"disabled,omitempty"`
	// Annotations let a protocol give the job back in the words that its client used.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Version changes whenever what the job does, or who sees the result, changes.
func (s JobSpec) Version() string {
	does, _ := json.Marshal([]any{s.Instructions, s.Reminder, s.Model, s.Tools, s.NoPrivateMemory, s.Deliver, s.Labels})
	sum := sha256.Sum256(append(does, s.Agent...))
	return hex.EncodeToString(sum[:16])
}

// JobState is where a job stands.
type JobState string

// The states of a job.
const (
	JobActive   JobState = "active"
	JobPaused   JobState = "paused"
	JobDisabled JobState = "disabled"
	// JobDone means that the schedule has no time left.
	JobDone JobState = "done"
)

// Job is a run that starts on a schedule.
type Job struct {
	ID    string
	Owner string
	// Configured jobs are defined by the config file, and changed only there.
	Configured bool
	Spec       JobSpec
	// PausedBecause is empty unless the job is paused.
	PausedBecause string
	// NextAt is the first time that has not been dealt with. A pause leaves it as it is.
	NextAt *time.Time
	// Zone names the time zone in which NextAt was worked out.
	Zone string
	// Failures counts the failed runs since the last good one.
	Failures int
	Removed  bool
	// Revision grows with every change to the job, its firings or the state of their runs.
	Revision  int64
	CreatedAt time.Time
	UpdatedAt time.Time
}

// State says whether the job fires by itself.
func (j Job) State() JobState {
	switch {
	case j.Spec.Disabled:
		return JobDisabled
	case j.NextAt == nil || j.Removed:
		return JobDone
	case j.PausedBecause != "":
		return JobPaused
	}
	return JobActive
}

// Upcoming returns the time at which the job will fire by itself, or nil.
func (j Job) Upcoming() *time.Time {
	if j.State() != JobActive {
		return nil
	}
	return j.NextAt
}

const jobSourcePrefix = "job:"

// Source is the Source of the job's runs.
func (j Job) Source() string { return jobSourcePrefix + j.ID }

// WorkflowID returns the id of the job's workflow.
func (j Job) WorkflowID() string { return "job-" + j.ID }

// JobOf returns the id of the job that started a run, if one did.
func JobOf(run Run) (string, bool) { return strings.CutPrefix(run.Source, jobSourcePrefix) }

// FiringCause says why a job fired.
type FiringCause string

// The causes of a firing.
const (
	CauseSchedule FiringCause = "schedule"
	CauseManual   FiringCause = "manual"
	// CauseWake is an event that asked for a heartbeat at once.
	CauseWake FiringCause = "wake"
)

// FiringOutcome says what became of a firing.
type FiringOutcome string

// The outcomes of a firing. All but the first are final.
const (
	FiringQueued  FiringOutcome = "queued"
	FiringStarted FiringOutcome = "started"
	FiringSkipped FiringOutcome = "skipped"
	FiringMissed  FiringOutcome = "missed"
)

// Firing is one entry of a job's history.
type Firing struct {
	// Number is unique among all jobs, and grows with time.
	Number int64
	Job    string
	// Key is unique for the job: the nominal time, or the key of a manual run.
	Key     string
	Cause   FiringCause
	Outcome FiringOutcome
	// A stretch of skipped or missed times is one entry, for Count times from DueAt to LastDueAt.
	DueAt     time.Time
	LastDueAt time.Time
	Count     int
	Late      bool
	Reason    string
	// Run is set once the firing has started.
	Run *Run
}
