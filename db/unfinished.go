package db

import (
	"context"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Unfinished is work that should have an open workflow, with the start that would take it up.
type Unfinished struct {
	ID string
	Start
}

// UnfinishedDeliveries returns up to limit pending deliveries, from after an id on. Those just tried or queued are left out.
func (r Reader) UnfinishedDeliveries(ctx context.Context, after string, limit int) ([]Unfinished, error) {
	ids, err := r.q.DeliveryListUnfinished(ctx, after, limit)
	return mapped(ids, func(id string) Unfinished {
		return Unfinished{ID: id, Start: startDelivery(domain.Delivery{ID: id}, false)}
	}), err
}

// UnfinishedBackgroundJobs returns up to limit jobs whose end has not been reported, from after an id on.
func (r Reader) UnfinishedBackgroundJobs(ctx context.Context, after string, limit int) ([]Unfinished, error) {
	rows, err := r.q.BackgroundJobListUnfinished(ctx, after, limit)
	return mapped(rows, func(row dbgen.BackgroundJob) Unfinished {
		return Unfinished{ID: row.ID, Start: backgroundStart(backgroundJobOf(row), false)}
	}), err
}

// OverdueSleeps returns up to limit sleeps that should be over, from after an id on.
func (r Reader) OverdueSleeps(ctx context.Context, after string, limit int) ([]Unfinished, error) {
	rows, err := r.q.SleepListOverdue(ctx, after, limit)
	return mapped(rows, func(row dbgen.Sleep) Unfinished {
		return Unfinished{ID: row.ID, Start: sleepAlarm(row.ID, domain.CallRef{Run: row.RunID, Step: row.Step, Call: row.Call})}
	}), err
}

// UnfinishedBackgroundTasks returns the deadlines of up to limit open runs that nobody waits for, from after an id on.
func (r Reader) UnfinishedBackgroundTasks(ctx context.Context, after string, limit int) ([]Unfinished, error) {
	ids, err := r.q.DelegationListInBackground(ctx, after, limit)
	return mapped(ids, func(id domain.RunID) Unfinished { return Unfinished{ID: string(id), Start: DeadlineAlarm(id)} }), err
}
