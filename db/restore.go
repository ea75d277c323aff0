package db

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"holdfast/internal/domain"
)

// Knows reports whether this release has a migration.
func Knows(version int64) bool {
	found, _ := fs.Glob(migrations, fmt.Sprintf("migrations/%05d_*.sql", version)) // It fails only on a malformed pattern.
	return len(found) > 0
}

// CreateSchemaAsOf applies only the given migrations to an empty database, so that
// it takes the rows of an earlier release. Open applies the rest.
func CreateSchemaAsOf(ctx context.Context, target *pgx.ConnConfig, versions []int64) error {
	provider, err := migrator(stdlib.OpenDB(*target))
	if err != nil {
		return err
	}
	defer func() { _ = provider.Close() }()
	for _, version := range slices.Sorted(slices.Values(versions)) {
		if _, err := provider.ApplyVersion(ctx, version, true); err != nil {
			return err
		}
	}
	return nil
}

// MovingRuns lists, newest first, the open runs that would go on without a word from anyone.
func (r Reader) MovingRuns(ctx context.Context) ([]domain.RunID, error) {
	return r.q.RestoreListMovingRuns(ctx)
}

// DueJobs lists everyone's jobs whose time has come.
func (r Reader) DueJobs(ctx context.Context) ([]domain.Job, error) {
	rows, err := r.q.RestoreListDueJobs(ctx)
	return mapped(rows, jobOf), err
}

// Held counts what HoldDueWork kept from happening.
type Held struct{ Deliveries, Firings, Sleeps int64 }

// HoldDueWork gives up pending deliveries, skips queued firings and drops the sleeps that are over.
// No worker may be running.
func (tx *Tx) HoldDueWork(ctx context.Context, reason string) (held Held, err error) {
	var errs [3]error
	held.Deliveries, errs[0] = tx.q.RestoreHoldDeliveries(ctx, reason)
	held.Firings, errs[1] = tx.q.RestoreSkipFirings(ctx, reason)
	held.Sleeps, errs[2] = tx.q.RestoreDropDueSleeps(ctx)
	return held, errors.Join(errs[:]...)
}
