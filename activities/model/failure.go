package model

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// retryOrFail puts the provider's failure on the tape, and has Temporal wait for the next try if there is one.
func (a *attempt) retryOrFail(ctx context.Context, failure *llm.Error) (domain.Progress, error) {
	failed := setback{
		Model: a.asking.model, Round: a.asking.round, Cause: a.Scrubber.String(failure.Message),
		Passing: failure.Retryable, At: time.Now().UTC(), RetryAfter: failure.RetryAfter,
	}
	var wait time.Duration
	progress, err := a.Store.Advance(ctx, a.run.ID, func(run *db.RunTx) (domain.Progress, error) {
		past, err := a.setbacks(ctx, run.Reader)
		if err != nil {
			return domain.Progress{}, err
		}
		if err := a.keepRequest(ctx, run); err != nil {
			return domain.Progress{}, err
		}
		key := a.setbackKey(len(past))
		past = append(past, failed)
		next, ok := a.failover.next(past)
		if !ok {
			return domain.Progress{}, run.Fail(ctx, a.Scrubber.String(a.failover.verdict(past)))
		}
		wait = max(next.at.Sub(failed.At), time.Millisecond) // Temporal takes 0 to mean its own back-off.
		failed.ModelRetry = domain.ModelRetry{Step: a.step, Reason: fmt.Sprintf("%s Next: %s, in %s.", failed.Cause, next.model, wait.Round(100*time.Millisecond))}
		_, err = run.Append(ctx, db.NewStep{Type: domain.StepModelRetry, Key: key, Data: failed})
		return domain.Progress{}, err
	})
	if err != nil || progress.Next == domain.MoveEnd {
		return progress, err
	}
	// The provider's own words may quote the conversation, so they stay on the tape.
	return progress, temporal.NewApplicationErrorWithOptions("the model call failed; the run's tape says why", "ModelUnavailable",
		temporal.ApplicationErrorOptions{NextRetryDelay: wait})
}

func (a *attempt) fail(ctx context.Context, cause string) (domain.Progress, error) {
	return a.Store.Advance(ctx, a.run.ID, func(run *db.RunTx) (domain.Progress, error) {
		if err := a.keepRequest(ctx, run); err != nil {
			return domain.Progress{}, err
		}
		return domain.Progress{}, run.Fail(ctx, a.Scrubber.String(cause))
	})
}

func emptyReplyError(toolsRun []string) string {
	const empty = "The model gave an empty reply, twice."
	if len(toolsRun) == 0 {
		return empty
	}
	return empty + " Before that it called: " + strings.Join(slices.Compact(slices.Sorted(slices.Values(toolsRun))), ", ") + "."
}
