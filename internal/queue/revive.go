package queue

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"

	"holdfast/db"
	"holdfast/internal/domain"
)

// Revive gives a new workflow to each delivery, background job and alarm that has lost its own. All
// go on from their rows: a delivery keeps its id, and a command is re-attached to.
func (q *Queue) Revive(ctx context.Context) {
	lists := []func(context.Context, string, int) ([]db.Unfinished, error){
		q.Store.UnfinishedDeliveries, q.Store.UnfinishedBackgroundJobs, q.Store.OverdueSleeps, q.Store.UnfinishedBackgroundTasks,
	}
	cursors := make([]string, len(lists))
	for ticks := time.Tick(auditEvery * sweepEvery); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		for i, list := range lists {
			q.try(ctx, func(bounded context.Context) error {
				all, err := list(bounded, cursors[i], auditBatch)
				if cursors[i] = ""; len(all) == auditBatch {
					cursors[i] = all[auditBatch-1].ID
				}
				for _, work := range all {
					q.try(ctx, func(ctx context.Context) error { return q.restart(ctx, work.Start) })
				}
				return err
			})
		}
	}
}

func (q *Queue) restart(ctx context.Context, start db.Start) error {
	described, err := q.Client.DescribeWorkflowExecution(ctx, start.WorkflowID, "")
	if err != nil && !isNotFound(err) {
		return fmt.Errorf("look up workflow %s: %w", start.WorkflowID, err)
	}
	if described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return nil
	}
	start.Again = true
	return q.startOther(ctx, start)
}

// Reconcile does now for one run what the sweeper would come to: it closes the run if its workflow has ended.
func (q *Queue) Reconcile(ctx context.Context, id domain.RunID) error {
	run, err := q.Store.LoadRun(ctx, id)
	if err != nil {
		return err
	}
	return q.reconcile(ctx, run)
}
