package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"holdfast/activities/background"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	maxRunningJobs    = 16
	defaultJobMinutes = 60
	maxJobMinutes     = 24 * 60
	listedJobs        = 20
)

type jobInput struct {
	Action  string `json:"action" jsonschema:"start, status, kill or list"`
	Command string `json:"command,omitempty"`
	Minutes int    `json:"minutes,omitempty" jsonschema:"start: the deadline; default 60"`
	Job     string `json:"job,omitempty"`
}

// jobs hands a command to a workflow. The job keeps its call's effect id and place, so it too runs once.
type jobs struct{ base }

func (jobs) Spec() domain.ToolSpec {
	return tools.SpecFor[jobInput]("background", "Run a long shell command in /workspace without waiting. It reports here when it ends.")
}

func (j jobs) Describe(ctx context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[jobInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	switch in.Action {
	case "start":
		if in.Minutes < 0 || in.Minutes > maxJobMinutes {
			return domain.Action{}, domain.Errorf(domain.Invalid, "minutes is 1 to %d.", maxJobMinutes)
		}
		if err := commands.CheckCommand(in.Command); err != nil {
			return domain.Action{}, err
		}
		summary := fmt.Sprintf("Run a command in the background, in the sandbox, for up to %d min", cmp.Or(in.Minutes, defaultJobMinutes))
		return j.DescribeCommand(ctx, run, summary, in.Command)
	case "kill":
		job, err := j.find(ctx, run, in.Job)
		return domain.Action{Summary: "Kill the background job " + job.ID, Operation: domain.Execute, Settled: true}, err
	case "status", "list":
		return domain.Action{Summary: "Look at this conversation's background jobs", Operation: domain.ReadLocal, Settled: true}, nil
	default:
		return domain.Action{}, domain.Errorf(domain.Invalid, "The action is one of start, status, kill and list.")
	}
}

// find keeps to the run's own conversation, which holds the labels of what its jobs read.
func (j jobs) find(ctx context.Context, run domain.Run, id string) (domain.BackgroundJob, error) {
	return j.store.FindBackgroundJob(ctx, domain.Principal{ID: run.Owner}, run.ConversationID, id)
}

// Place opens a box only to start a job.
func (j jobs) Place(ctx context.Context, run domain.Run, action domain.Action) (string, error) {
	if action.Command == "" {
		return "", nil
	}
	return j.base.Place(ctx, run, action)
}

func (j jobs) Stop(ctx context.Context, effect domain.Effect) error {
	if effect.Place == "" {
		return nil
	}
	return j.base.Stop(ctx, effect)
}

func (j jobs) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[jobInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	switch in.Action {
	case "start":
		return j.start(ctx, call, time.Duration(cmp.Or(in.Minutes, defaultJobMinutes))*time.Minute)
	case "list":
		return j.list(ctx, call.Run)
	}
	job, err := j.find(ctx, call.Run, in.Job)
	if err != nil {
		return tools.Result{}, err
	}
	if in.Action == "kill" && job.EndedAt == nil {
		return tools.Result{Text: "Killing background job " + job.ID + ".", Data: dataOf(job)}, j.store.KillBackgroundJob(ctx, job)
	}
	return tools.Result{Text: strings.TrimSpace(background.Standing(job) + "\n" + job.Output), Data: dataOf(job)}, nil
}

// dataOf leaves the command and output to the text, which is scrubbed and may be reviewed.
func dataOf(job domain.BackgroundJob) map[string]any {
	return map[string]any{"job_id": job.ID, "status": job.Status, "exit_code": job.ExitCode}
}

func (j jobs) start(ctx context.Context, call tools.Call, limit time.Duration) (tools.Result, error) {
	job := domain.BackgroundJob{
		ID: domain.ShortID(call.Effect.ID), Owner: call.Run.Owner, ConversationID: call.Run.ConversationID, Conversation: call.Run.Conversation,
		Call: call.Ref, Command: call.Action.Command, Status: domain.BackgroundRunning,
		StartedAt: call.Effect.ClaimedAt, Deadline: call.Effect.ClaimedAt.Add(limit),
	}
	return tools.Result{Text: background.Standing(job), Data: dataOf(job)}, j.store.StartBackgroundJob(ctx, job, maxRunningJobs)
}

func (j jobs) list(ctx context.Context, run domain.Run) (tools.Result, error) {
	page, err := j.store.BackgroundJobs(ctx, domain.Principal{ID: run.Owner}, run.ConversationID, db.Paging{Limit: listedJobs})
	var text strings.Builder
	ids := []string{}
	for _, job := range page.Items {
		fmt.Fprintf(&text, "%s %s %q\n", job.ID, job.Status, domain.Clip(job.Command, 200))
		ids = append(ids, job.ID)
	}
	return tools.Result{Text: cmp.Or(text.String(), "There are no background jobs."), Data: map[string]any{"job_ids": ids}}, err
}
