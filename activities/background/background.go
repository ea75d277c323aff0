// Package background holds the activities that run a background job's command and report its end.
package background

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"holdfast/activities"
	"holdfast/activities/sandbox"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
)

const (
	// reportedBytes is how much of the end of its output a job's report quotes.
	reportedBytes = 4 << 10
	// patience is how long past the deadline a sandbox that cannot be reached is waited for.
	patience = 10 * time.Minute
)

// Watcher follows background jobs.
type Watcher struct {
	Store    *db.Store
	Intake   *intake.Intake
	Commands commands.Sandboxed
	Scrubber *redact.Scrubber
	// Recall is that of tools.Custody. A job can print what a skill has left in a file.
	Recall func(context.Context, domain.Run) error
}

// Register adds the activities.
func (w *Watcher) Register(host activities.Host) {
	activities.Register(host, domain.ActivityAwaitBackground, w.await)
	activities.Register(host, domain.ActivityKillBackground, w.kill)
	activities.Register(host, domain.ActivityReportBackground, w.report)
}

func (w *Watcher) load(ctx context.Context, id string) (domain.BackgroundJob, domain.Effect, error) {
	job, err := w.Store.LoadBackgroundJob(ctx, id)
	if err != nil {
		return job, domain.Effect{}, err
	}
	effect, claimed, err := w.Store.Effect(ctx, job.Call)
	if err == nil && !claimed {
		err = fmt.Errorf("background job %s has no claimed effect", id)
	}
	return job, effect, err
}

// await is safe to repeat, because the sandbox starts the command once and every later attempt re-attaches.
func (w *Watcher) await(ctx context.Context, in domain.BackgroundInput) (domain.BackgroundStatus, error) {
	job, effect, err := w.load(ctx, in.Job)
	if err != nil || job.EndedAt != nil {
		return job.Status, err
	}
	run, classified, err := w.admitted(ctx, job)
	if err != nil {
		return "", err
	}
	if err := w.Commands.Watch(run, effect.ID); err != nil {
		return "", err
	}
	// A shutdown need not wait for a command that goes on without us.
	waiting, leave := context.WithCancel(ctx)
	defer leave()
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			leave()
		case <-waiting.Done():
		}
	}()
	result, err := w.Commands.Sandbox.Run(waiting, effect.Place, sandbox.Command{
		ID: effect.ID, Script: job.Command, Dir: "/workspace", Deadline: job.Deadline,
		Access: w.Commands.Access(tools.Call{Run: run, Action: classified.Action}),
	})
	status := statusOf(result)
	switch code := domain.CodeOf(err); {
	case err == nil:
	case code == domain.Invalid || code == domain.TooLarge:
		status, result = domain.BackgroundFailed, sandbox.Result{ExitCode: 126, Output: domain.MessageOf(err)}
	case errors.Is(err, sandbox.ErrLost), waiting.Err() == nil && time.Since(job.Deadline) > patience:
		status = domain.BackgroundLost
	default:
		return "", err
	}
	if unchecked := w.Recall(ctx, run); unchecked != nil {
		result.Clipped = false
		if result.Output, err = tools.Withheld(unchecked); err != nil {
			return "", err
		}
	}
	disarmed, err := w.Commands.Disarm(effect.ID)
	if err != nil {
		return "", err
	}
	parts := []string{result.Output, result.Refusals, disarmed}
	if result.Clipped {
		parts = append(parts, w.Commands.StoreAside(run, effect.ID, w.Scrubber.String(result.Kept)))
	}
	if result.OutOfMemory {
		parts = append(parts, "[Killed: it ran out of memory.]")
	}
	output := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	return status, w.Store.EndBackgroundJob(ctx, job.ID, status, result.ExitCode, w.Scrubber.String(domain.CleanText(output)))
}

// admitted returns what the guard passed, which is empty once the run has been erased.
func (w *Watcher) admitted(ctx context.Context, job domain.BackgroundJob) (run domain.Run, classified domain.Classified, err error) {
	if run, err = w.Store.LoadRun(ctx, job.Call.Run); err == nil && job.Command != "" {
		classified, err = w.Store.Classified(ctx, job.Call)
	}
	return run, classified, err
}

func statusOf(result sandbox.Result) domain.BackgroundStatus {
	switch {
	case result.TimedOut:
		return domain.BackgroundTimedOut
	case result.Stopped:
		return domain.BackgroundKilled
	case result.ExitCode != 0:
		return domain.BackgroundFailed
	default:
		return domain.BackgroundCompleted
	}
}

// kill is safe to repeat, as a sandbox's Stop is.
func (w *Watcher) kill(ctx context.Context, in domain.BackgroundInput) (struct{}, error) {
	job, effect, err := w.load(ctx, in.Job)
	if err != nil || job.EndedAt != nil {
		return struct{}{}, err
	}
	return struct{}{}, w.Commands.Sandbox.Stop(ctx, effect.Place, effect.ID)
}

// report is safe to repeat, because the job's id is the message's idempotency key.
func (w *Watcher) report(ctx context.Context, in domain.BackgroundInput) (struct{}, error) {
	job, err := w.Store.LoadBackgroundJob(ctx, in.Job)
	if err != nil {
		return struct{}{}, err
	}
	run, classified, err := w.admitted(ctx, job)
	if err != nil {
		return struct{}{}, err
	}
	// The name may by now belong to a new conversation, which must not get the output without its labels.
	labels, err := w.Store.Labels(ctx, job.ConversationID)
	if err != nil {
		return struct{}{}, err
	}
	if run.Options.Lineage != nil { // Nobody reads a delegated run's own conversation.
		if run, err = w.Store.LoadRun(ctx, run.Root()); err != nil {
			return struct{}{}, err
		}
	}
	_, err = w.Intake.Post(ctx, domain.Principal{ID: job.Owner}, intake.Submission{
		Conversation: run.Conversation, Message: reportOf(job), Origin: domain.OriginBackground, Source: "background", Key: job.ID,
		Labels: slices.Concat(labels, classified.Classification.Labels), Options: domain.RunOptions{Deliver: run.Options.Deliver},
	})
	return struct{}{}, err
}

func reportOf(job domain.BackgroundJob) string {
	text := Standing(job) + "\n\n" + fenced(domain.Clip(job.Command, 500))
	output := strings.TrimSpace(job.Output)
	if cut := len(output) - reportedBytes; cut > 0 {
		return text + fmt.Sprintf("\n\nThe end of its output (`holdfast background show %s` has more):\n\n", job.ID) + fenced(strings.ToValidUTF8(output[cut:], ""))
	}
	if output != "" {
		text += "\n\nIts output:\n\n" + fenced(output)
	}
	return text
}

// Standing says in a sentence whether a job runs, or how it ended.
func Standing(job domain.BackgroundJob) string {
	deadline := job.Deadline.UTC().Format("2006-01-02 15:04 MST")
	var standing string
	switch job.Status {
	case domain.BackgroundRunning:
		standing = "is running, until " + deadline + " at the latest"
	case domain.BackgroundCompleted:
		standing = "has completed"
	case domain.BackgroundFailed:
		standing = fmt.Sprintf("failed with exit code %d", *job.ExitCode)
	case domain.BackgroundTimedOut:
		standing = "was killed at its deadline, " + deadline
	case domain.BackgroundKilled:
		standing = "was killed"
	case domain.BackgroundLost:
		standing = "lost its sandbox, so its outcome is unknown. It was not run again"
	}
	return "Background job " + job.ID + " " + standing + "."
}

// fenced quotes text in a code block that the text cannot close.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + text + "\n" + fence
}
