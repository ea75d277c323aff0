// Package observe turns commits, activities and model calls into Prometheus
// metrics and OpenTelemetry traces.
package observe

import (
	"context"
	"errors"
	"strconv"
	"time"

	"go.temporal.io/sdk/activity"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/usage"
)

// Observer feeds metrics, traces or both; a nil one is left out. It is safe for concurrent use.
type Observer struct {
	Metrics *Metrics
	Traces  *Traces
}

// Commit is a listener for db.Store.OnCommit. Each step commits in one process, so each counts once.
func (o Observer) Commit(commit db.Commit) {
	for _, event := range commit.Events {
		if event.Step == nil || event.Run.Kind != domain.KindTurn {
			continue
		}
		if o.Metrics != nil {
			o.Metrics.step(event.Run, *event.Step)
		}
		if o.Traces != nil {
			o.Traces.step(event.Run, *event.Step)
		}
	}
}

// Activity watches one attempt, and the model calls made under the context that it returns.
func (o Observer) Activity(ctx context.Context) (_ context.Context, done func(error)) {
	info, began, endSpan := activity.GetInfo(ctx), time.Now(), func(string) {}
	if o.Traces != nil {
		ctx, endSpan = o.Traces.activity(ctx, info)
	}
	return usage.WithWatcher(ctx, o.modelCall), func(err error) {
		endSpan(failureOf(err))
		if o.Metrics != nil {
			o.Metrics.activities.WithLabelValues(info.ActivityType.Name, outcomeOf(err)).Observe(time.Since(began).Seconds())
		}
	}
}

func (o Observer) modelCall(ctx context.Context, call usage.Call) {
	if o.Metrics != nil {
		o.Metrics.modelCall(call)
	}
	if o.Traces != nil {
		o.Traces.modelCall(ctx, call)
	}
}

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	default:
		return "error"
	}
}

// failureOf names the kind of an error, since its text may quote content. It is empty for nil.
func failureOf(err error) string {
	if refused, ok := errors.AsType[*llm.Error](err); ok && refused.Status != 0 {
		return strconv.Itoa(refused.Status)
	}
	if err == nil {
		return ""
	}
	return outcomeOf(err)
}
