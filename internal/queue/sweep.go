package queue

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	sweepEvery = 2 * time.Second
	sweepBatch = 200
	// Runs that have started are checked in small batches and less often: there
	// may be thousands, and a workflow rarely ends without closing its run.
	auditEvery = 5
	auditBatch = 50
)

// Sweep makes up for missed starts and signals until the context ends. Several at once only waste work.
func (q *Queue) Sweep(ctx context.Context) {
	cursors := map[domain.RunState]int64{}
	review := func(state domain.RunState, batch int) {
		q.try(ctx, func(bounded context.Context) error {
			runs, err := q.Store.ActiveRuns(bounded, state, cursors[state], batch)
			cursors[state] = 0
			if len(runs) == batch {
				cursors[state] = runs[batch-1].Position
			}
			laneBusy := len(q.automations) > 0
			for _, run := range runs {
				reconcile := func(ctx context.Context) error { return q.reconcile(ctx, run.Run) }
				switch {
				case run.ReleasedAt.After(q.began) && time.Since(run.ReleasedAt) < sweepEvery:
					// It has only just been released, and is still on its way.
				case state != domain.RunPending || run.Source == "":
					q.try(ctx, reconcile)
				case !laneBusy:
					offer(q.automations, q.paced(run.ID, reconcile))
				}
			}
			return err
		})
	}
	for round, ticks := 0, time.Tick(sweepEvery); ; round++ {
		q.try(ctx, q.repeatWakes)
		q.try(ctx, q.repeatStarts)
		review(domain.RunPending, sweepBatch)
		switch round % auditEvery {
		case 0:
			review(domain.RunRunning, auditBatch)
		case 1: // Parked runs can wait until a start has dealt with the others.
			review(domain.RunAwaitingApproval, auditBatch)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (q *Queue) repeatWakes(ctx context.Context) error {
	wakes, err := q.Store.WakesDue(ctx, sweepBatch)
	for _, wake := range wakes {
		offer(q.chats, func(ctx context.Context) error { return q.wake(ctx, wake) })
	}
	return err
}

func (q *Queue) repeatStarts(ctx context.Context) error {
	if len(q.upkeep) > 0 {
		return nil // the rows may be the very ones that are waiting in the lane
	}
	before := time.Now().Add(-sweepEvery)
	if before.Before(q.began) {
		before = q.began
	}
	starts, err := q.Store.StartsDue(ctx, before, sweepBatch)
	for _, start := range starts {
		offer(q.upkeep, func(ctx context.Context) error { return q.startOther(ctx, start) })
	}
	return err
}

// reconcile gives an active run a workflow if it has none, which then retraces
// the tape. It closes a run whose workflow ended without doing so.
func (q *Queue) reconcile(ctx context.Context, run domain.Run) error {
	described, err := q.Client.DescribeWorkflowExecution(ctx, run.WorkflowID(), "")
	if isNotFound(err) && run.State.Closed() {
		return nil
	}
	if isNotFound(err) {
		return q.start(ctx, run)
	}
	if err != nil {
		return fmt.Errorf("look up the workflow of run %s: %w", run.ID, err)
	}
	status := described.GetWorkflowExecutionInfo().GetStatus()
	if status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return q.failDead(ctx, run, described)
	}
	return q.Store.InRun(ctx, run.ID, func(locked *db.RunTx) error {
		if status == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED || status == enums.WORKFLOW_EXECUTION_STATUS_CANCELED {
			return locked.Cancel(ctx, domain.Partial{})
		}
		return locked.Fail(ctx, fmt.Sprintf("This turn's workflow ended early (%s). The Temporal UI shows why, under %s.", status, run.WorkflowID()))
	})
}
