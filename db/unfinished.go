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
