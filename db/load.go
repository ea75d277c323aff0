package db

import (
	"context"
	"errors"

	"holdfast/internal/domain"
)

// Load counts everyone's unfinished work, by state.
type Load struct {
	Runs       map[domain.RunState]int64
	Deliveries map[domain.DeliveryState]int64
}

// Load has an entry for every state that it counts, even at zero.
func (r Reader) Load(ctx context.Context) (Load, error) {
	load := Load{
		Runs:       map[domain.RunState]int64{domain.RunPending: 0, domain.RunRunning: 0, domain.RunAwaitingApproval: 0},
		Deliveries: map[domain.DeliveryState]int64{domain.DeliveryPending: 0, domain.DeliveryDead: 0},
	}
	runs, runsErr := r.q.LoadCountOpenRuns(ctx)
	for _, row := range runs {
		load.Runs[row.State] = row.Total
	}
	deliveries, deliveriesErr := r.q.LoadCountUndelivered(ctx)
	for _, row := range deliveries {
		load.Deliveries[row.State] = row.Total
	}
	return load, errors.Join(runsErr, deliveriesErr)
}
