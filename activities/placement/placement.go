// Package placement returns an activity to the worker that holds its sandbox, browser or MCP server.
package placement

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/internal/domain"
)

// minWait keeps a workflow from asking again and again about a host that is nearly lost.
const minWait = 5 * time.Second

// Router decides for one worker. The first worker to need a thing holds it until that worker is lost.
type Router struct {
	Store     *db.Store
	Tools     *tools.Registry
	Host      string
	LostAfter time.Duration
}

// Route is activities.Host.Route. It is safe to repeat, since the holder changes only when it is lost.
func (r Router) Route(ctx context.Context, name string, in any) error {
	thing, err := r.needs(ctx, name, in)
	if err != nil || thing == "" {
		return err
	}
	host, silent, err := r.Store.Place(ctx, thing, r.Host, r.LostAfter)
	if err != nil || host == r.Host {
		return err
	}
	return temporal.NewApplicationErrorWithOptions("this belongs to the host "+host, domain.FailureElsewhere, temporal.ApplicationErrorOptions{
		NonRetryable: true, Category: temporal.ApplicationErrorCategoryBenign,
		Details: []any{domain.Elsewhere{Host: host, Wait: max(r.LostAfter-silent, minWait)}},
	})
}

// needs names the thing without which an activity cannot work, if there is one.
func (r Router) needs(ctx context.Context, name string, in any) (string, error) {
	switch in := in.(type) {
	case domain.CallRef:
		// The guard's steps too, since a browser's action is described from the open page.
		return r.callNeeds(ctx, in)
	case domain.BackgroundInput:
		if name != domain.ActivityReportBackground {
			job, err := r.Store.LoadBackgroundJob(ctx, in.Job)
			return tools.ConversationThing(job.ConversationID), err
		}
	case domain.TurnInput:
		if name == domain.ActivityStopEffects {
			run, err := r.Store.LoadRun(ctx, in.Run)
			return tools.ConversationThing(run.ConversationID), err
		}
	}
	return "", nil
}

func (r Router) callNeeds(ctx context.Context, ref domain.CallRef) (string, error) {
	call, err := r.Store.LoadCall(ctx, ref)
	if err != nil {
		return "", err
	}
	r.Tools.AwaitTool(ctx, call.Name)
	tool, _ := r.Tools.Find(call.Run, call.Name) // Any worker can refuse an unknown one.
	switch tool := tool.(type) {
	case tools.Held:
		return tool.HeldAs(call.Run), nil
	case tools.Placed:
		return tools.ConversationThing(call.Run.ConversationID), nil
	}
	return "", nil
}

// Queues registers each activity for the shared task queue and for the host's own.
type Queues struct {
	worker.ActivityRegistry
	Own worker.ActivityRegistry
}

// RegisterActivityWithOptions is the one method that activities.Register uses.
func (q Queues) RegisterActivityWithOptions(act any, options activity.RegisterOptions) {
	q.ActivityRegistry.RegisterActivityWithOptions(act, options)
	q.Own.RegisterActivityWithOptions(act, options)
}
