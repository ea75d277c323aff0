// Package activities registers Holdfast's effects with a worker, and gives them
// all the same heartbeats, stops, retry bounds and scrubbed errors. Each kind of
// effect has a package below this one.
package activities

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const (
	heartbeatEvery = 2 * time.Second
	// maxFaultyAttempts ends retries, after about half a minute, of a failure that is no outage.
	maxFaultyAttempts = 10
)

// Host runs activities on a worker.
type Host struct {
	Worker   worker.ActivityRegistry
	Store    *db.Store
	Bus      *bus.Bus
	Scrubber *redact.Scrubber
	Logger   *slog.Logger
	// Route, if set, comes before each activity, and fails one that another host must run.
	Route func(ctx context.Context, activity string, in any) error
	// Watch, if set, hears of each attempt's start and end.
	Watch func(context.Context) (_ context.Context, done func(error))
}

// Register adds an activity under its stored name. An error that is already a
// Temporal application error keeps the retry behaviour it asks for.
func Register[In, Out any](host Host, name string, act func(context.Context, In) (Out, error)) {
	host.Worker.RegisterActivityWithOptions(func(ctx context.Context, in In) (out Out, err error) {
		defer keepBeating(ctx)()
		if host.Route != nil {
			err = host.Route(ctx, name, in)
		}
		if err == nil {
			out, err = watched(ctx, host, act, in)
		}
		return out, host.failure(ctx, err)
	}, activity.RegisterOptions{Name: name})
}

func watched[In, Out any](ctx context.Context, host Host, act func(context.Context, In) (Out, error), in In) (Out, error) {
	if host.Watch == nil {
		return act(ctx, in)
	}
	ctx, done := host.Watch(ctx)
	out, err := act(ctx, in)
	done(err)
	return out, err
}

func keepBeating(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(heartbeatEvery); ; {
			select {
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}

// failure turns err into what history may hold: one scrubbed line and no chain of causes.
func (h Host) failure(ctx context.Context, err error) error {
	if _, deliberate := errors.AsType[*temporal.ApplicationError](err); err == nil || deliberate {
		return err
	}
	if ctx.Err() != nil {
		// A shutdown or a missed heartbeat says nothing about the work itself.
		return temporal.NewApplicationError("the attempt was interrupted", "Interrupted")
	}
	info := activity.GetInfo(ctx)
	h.Logger.Warn("activity failed", "activity", info.ActivityType.Name, "workflow", info.WorkflowExecution.ID, "attempt", info.Attempt, "error", err)
	message := domain.Clip(h.Scrubber.String(err.Error()), 500)
	return temporal.NewApplicationErrorWithOptions(message, "Fault", temporal.ApplicationErrorOptions{
		NonRetryable: info.Attempt >= maxFaultyAttempts && !db.IsOutage(err),
	})
}
