package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"holdfast/internal/domain"
)

// JobFields defines a job, or changes one. What is left out keeps its default, or its value.
type JobFields struct {
	Name           *string   `json:"name,omitempty" doc:"Defaults to the start of the job's text"`
	Schedule       *string   `json:"schedule,omitempty" doc:"A cron expression, or a phrase such as: every 30m, daily 09:00, weekly fri 09:00, at 2030-03-01 09:00, in 20m"`
	Timezone       *string   `json:"timezone,omitempty" doc:"An IANA name; empty means the owner's"`
	Instructions   *string   `json:"instructions,omitempty" doc:"A task for the agent"`
	Reminder       *string   `json:"reminder,omitempty" doc:"Instead of instructions: text to deliver as it is, with no model call"`
	Model          *string   `json:"model,omitempty" doc:"Empty means agent.model"`
	Tools          *[]string `json:"tools,omitempty" doc:"The only tools that the job may call; [\"*\"] means all"`
	Deliver        *string   `json:"deliver,omitempty" doc:"home (the default), none, conversation:NAME, webhook:NAME or channel:NAME:dm:ID"`
	ApprovalTarget *string   `json:"approval_target,omitempty" doc:"Where questions go, in the same form"`
	Overlap        *string   `json:"overlap,omitempty" doc:"skip (the default), queue, replace or allow"`
	Missed         *string   `json:"missed,omitempty" doc:"catch_up (the default) or skip"`
}

// AllTools lifts the limit on a job's tools, if it is the only one listed.
const AllTools = "*"

// Job is a run that starts on a schedule.
type Job struct {
	ID             string          `json:"id"`
	Name           string          `json:"name"`
	State          domain.JobState `json:"state" enum:"active,paused,disabled,done"`
	PausedBecause  string          `json:"paused_because,omitempty"`
	Configured     bool            `json:"configured" doc:"Defined in the config, and changed only there"`
	Schedule       string          `json:"schedule"`
	InWords        string          `json:"in_words,omitempty" doc:"The schedule in English, such as: Every weekday at 09:00"`
	Timezone       string          `json:"timezone" doc:"The zone in force; Local is the host's"`
	NextAt         *time.Time      `json:"next_at" doc:"Null unless the job is active"`
	NextLocal      string          `json:"next_local,omitempty" doc:"The same for people, with the zone"`
	Instructions   string          `json:"instructions,omitempty"`
	Reminder       string          `json:"reminder,omitempty"`
	Model          string          `json:"model,omitempty"`
	Tools          []string        `json:"tools" nullable:"false"`
	Deliver        string          `json:"deliver"`
	ApprovalTarget string          `json:"approval_target"`
	Overlap        domain.Overlap  `json:"overlap"`
	Missed         domain.Missed   `json:"missed"`
	Labels         []domain.Label  `json:"labels,omitempty" doc:"Inherited from the conversation in which the agent made the job"`
	MadeBy         string          `json:"made_by,omitempty" doc:"The job or webhook whose run made this job"`
	Failures       int             `json:"failures" doc:"Failed runs since the last good one"`
	Last           *Firing         `json:"last,omitempty"`
	WorkflowID     string          `json:"workflow_id"`
	CreatedAt      time.Time       `json:"created_at"`
	UpdatedAt      time.Time       `json:"updated_at"`
}

// Firing is one entry of a job's history.
type Firing struct {
	Status        string               `json:"status" enum:"queued,skipped,missed,running,delivering,ok,undelivered,failed,cancelled" doc:"ok only once the result has arrived"`
	Cause         domain.FiringCause   `json:"cause" enum:"schedule,manual,wake"`
	DueAt         time.Time            `json:"due_at" doc:"With the offset of the job's zone"`
	LastDueAt     time.Time            `json:"last_due_at" doc:"Later than due_at for a stretch of skipped or missed times"`
	Count         int                  `json:"count" doc:"How many times the entry stands for"`
	Late          bool                 `json:"late"`
	Reason        string               `json:"reason,omitempty" doc:"Why no run was started"`
	RunID         domain.RunID         `json:"run_id,omitempty"`
	RunState      domain.RunState      `json:"run_state,omitempty"`
	Error         string               `json:"error,omitempty"`
	DeliveryID    string               `json:"delivery_id,omitempty"`
	DeliveryState domain.DeliveryState `json:"delivery_state,omitempty"`
	DeliveryError string               `json:"delivery_error,omitempty"`
}

// PreviewRequest asks for the times of a schedule.
type PreviewRequest struct {
	Cron     string    `json:"cron" doc:"A cron expression, or any other schedule that a job takes"`
	Timezone string    `json:"timezone,omitempty" doc:"An IANA name; defaults to the owner's"`
	After    time.Time `json:"after,omitzero" required:"false" doc:"Defaults to now"`
	Count    int       `json:"count,omitempty" minimum:"1" maximum:"1000" doc:"Defaults to 5"`
}

// Preview holds the times of a schedule.
type Preview struct {
	Times    []time.Time `json:"times" nullable:"false" doc:"With the offset of the zone"`
	Timezone string      `json:"timezone"`
	InWords  string      `json:"in_words,omitempty" doc:"The schedule in English"`
}

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

// CreateJob adds a job. A repeat with the same key, unless that is empty, returns the first job.
func (c *Client) CreateJob(ctx context.Context, fields JobFields, key string) (Job, error) {
	return Call[Job](ctx, c, Request{Method: http.MethodPost, Path: "/jobs", Body: fields, Header: map[string]string{"Idempotency-Key": key}})
}

// Jobs lists jobs, newest first.
func (c *Client) Jobs(ctx context.Context, paging Paging) (List[Job], error) {
	return Call[List[Job]](ctx, c, Request{Path: "/jobs", Query: paging.query(map[string]string{})})
}

// Job returns one job. Here and below, a name that only one job has serves as its id.
func (c *Client) Job(ctx context.Context, id string) (Job, error) {
	return Call[Job](ctx, c, Request{Path: jobPath(id)})
}

// EditJob changes the fields that are set.
func (c *Client) EditJob(ctx context.Context, id string, fields JobFields) (Job, error) {
	return Call[Job](ctx, c, Request{Method: http.MethodPatch, Path: jobPath(id), Body: fields})
}

// RemoveJob ends a job, and returns it as it was left.
func (c *Client) RemoveJob(ctx context.Context, id string) (Job, error) {
	return Call[Job](ctx, c, Request{Method: http.MethodDelete, Path: jobPath(id)})
}

// PauseJob keeps a job from firing by itself.
func (c *Client) PauseJob(ctx context.Context, id string) (Job, error) {
	return Call[Job](ctx, c, Request{Method: http.MethodPost, Path: jobPath(id) + "/pause"})
}

// ResumeJob ends a pause.
func (c *Client) ResumeJob(ctx context.Context, id string) (Job, error) {
	return Call[Job](ctx, c, Request{Method: http.MethodPost, Path: jobPath(id) + "/resume"})
}

// RunJob fires a job now. A repeat with the same key, unless that is empty, returns the first firing.
func (c *Client) RunJob(ctx context.Context, id, key string) (Firing, error) {
	return Call[Firing](ctx, c, Request{Method: http.MethodPost, Path: jobPath(id) + "/run", Header: map[string]string{"Idempotency-Key": key}})
}

// JobHistory lists a job's firings, newest first.
func (c *Client) JobHistory(ctx context.Context, id string, paging Paging) (List[Firing], error) {
	return Call[List[Firing]](ctx, c, Request{Path: jobPath(id) + "/history", Query: paging.query(map[string]string{})})
}

// PreviewSchedule returns the times at which a job with the schedule would fire.
func (c *Client) PreviewSchedule(ctx context.Context, request PreviewRequest) (Preview, error) {
	return Call[Preview](ctx, c, Request{Method: http.MethodPost, Path: "/schedules/preview", Body: request})
}
