// Package schedule lets the agent make, list and remove jobs.
package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/jobs"
	timing "holdfast/internal/schedule"
)

// MinInterval is the shortest time between the firings of a job that the agent makes.
const MinInterval = time.Minute

// Tools returns schedule_job, list_jobs and remove_job.
func Tools(service *jobs.Service) []tools.Tool {
	return []tools.Tool{scheduler{service}, lister{service}, remover{service}}
}

type scheduleInput struct {
	When         string `json:"when" jsonschema:"In the user's time zone. Once: 'in 20m', 'friday 09:00', 'tomorrow 17:30' or '2030-03-01 09:00'. Repeating: 'every 2h', 'daily 09:00', 'weekly mon-fri 09:00' or a cron expression"`
	Reminder     string `json:"reminder,omitempty" jsonschema:"Text that is sent to the user word for word. Give this or instructions"`
	Instructions string `json:"instructions,omitempty" jsonschema:"A task that you will carry out then, without seeing this conversation"`
	Name         string `json:"name,omitempty" jsonschema:"A short name"`
	Timezone     string `json:"timezone,omitempty" jsonschema:"An IANA name, only if the user means another zone than their own"`
}

type scheduler struct{ jobs *jobs.Service }

func (scheduler) Spec() domain.ToolSpec {
	return tools.SpecFor[scheduleInput]("schedule_job",
		"Set a reminder or schedule a task, once or repeating. The result comes to this chat. Tell the user the next time and the zone that this returns.")
}

// OfferedTo keeps a job from outliving the limits of the delegation or the automation that would make it.
func (scheduler) OfferedTo(run domain.Run) bool { return !run.Derived() }

func (scheduler) Retry() tools.Retry { return tools.Keyed }

func (s scheduler) Describe(ctx context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	spec, err := s.specOf(ctx, run, arguments, s.jobs.Now())
	if err != nil {
		return domain.Action{}, err
	}
	job := domain.Job{Spec: spec}
	if err := s.jobs.Prepare(&job); err != nil {
		return domain.Action{}, err
	}
	plan, err := s.jobs.Plan(job.Spec.Schedule)
	if err != nil {
		return domain.Action{}, err
	}
	if tooOften(plan, *job.NextAt) {
		return domain.Action{}, domain.Errorf(domain.Invalid, "A job that you make can fire at most once a minute. The user can make a faster one with `holdfast cron add`.")
	}
	what := "the task " + quote(spec.Instructions)
	if spec.Reminder != "" {
		what = "the reminder " + quote(spec.Reminder)
	}
	when := fmt.Sprintf("%s, first on %s", spec.Schedule.Text, s.jobs.NextLocal(job))
	switch {
	case isDelay(spec.Schedule.Text):
		when = "once, " + spec.Schedule.Text
	case plan.Once():
		when = "once, on " + s.jobs.NextLocal(job)
	}
	return domain.Action{Summary: fmt.Sprintf("Schedule %s: %s", what, when), Operation: domain.WriteLocal, Settled: true}, nil
}

func tooOften(plan timing.Plan, first time.Time) bool {
	second, found := plan.Next(first)
	if !found {
		return false
	}
	// The first may be the last of its minute, so the gap after it proves nothing alone.
	third, found := plan.Next(second)
	return second.Sub(first) < MinInterval || found && third.Sub(second) < MinInterval
}

func (s scheduler) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	spec, err := s.specOf(ctx, call.Run, call.Action.Arguments, call.Effect.ClaimedAt)
	if err != nil {
		return tools.Result{}, err
	}
	job, err := s.jobs.Create(ctx, ownerOf(call.Run), jobs.NewJob{Spec: spec, Key: "effect:" + call.Effect.ID})
	if err != nil {
		return tools.Result{}, err
	}
	next := cmp.Or(s.jobs.NextLocal(job), "none, as it is "+string(job.State()))
	return tools.Result{Text: fmt.Sprintf("Scheduled %q (id %s). Next run: %s.", job.Spec.Name, job.ID, next)}, nil
}

// specOf defines a job that has the labels of the run's conversation, and no more reach than the run.
func (s scheduler) specOf(ctx context.Context, run domain.Run, arguments json.RawMessage, now time.Time) (domain.JobSpec, error) {
	in, err := tools.Arguments[scheduleInput](arguments)
	if err != nil {
		return domain.JobSpec{}, err
	}
	here := &domain.Target{Conversation: run.Conversation}
	spec := domain.JobSpec{
		Name: in.Name, Instructions: in.Instructions, Reminder: in.Reminder, Deliver: here, ApprovalTarget: here,
		// "Tomorrow" counts from when it was said, so a late approval cannot move the day that it showed.
		Schedule: domain.Schedule{Text: strings.TrimSpace(in.When), Timezone: in.Timezone, Since: run.CreatedAt.Truncate(time.Second)},
		Agent:    run.Options.Agent, Model: run.Options.Model, Tools: run.Options.Tools, NoPrivateMemory: run.Options.NoPrivateMemory,
	}
	spec.Schedule = jobs.InZoneOf(run.By(), spec.Schedule)
	if isDelay(spec.Schedule.Text) {
		spec.Schedule.Since = now
	}
	if run.Source != "" {
		// Nobody reads an unattended run's own conversation.
		spec.Deliver, spec.ApprovalTarget, spec.MadeBy, spec.Generation = run.Options.Deliver, run.Options.ApprovalTarget, run.Source, 1
	}
	if id, fired := domain.JobOf(run); fired {
		parent, err := s.jobs.Store.LoadJob(ctx, id)
		if err != nil {
			return spec, err
		}
		spec.Generation = parent.Spec.Generation + 1
	}
	spec.Labels, err = s.jobs.Store.Labels(ctx, run.ConversationID)
	return spec, err
}

func isDelay(when string) bool { return strings.HasPrefix(strings.ToLower(when), "in ") }

func ownerOf(run domain.Run) domain.Principal { return domain.Principal{ID: run.Owner} }

func quote(text string) string { return fmt.Sprintf("%q", domain.Clip(text, 300)) }
