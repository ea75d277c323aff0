package gateway

import (
	"context"
	"fmt"

	"holdfast/db"
	"holdfast/internal/backup"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
)

const (
	heldBecause = "Held back after a restore, since it may have happened after the backup was taken."
	// holdPasses is more than one because the end of a run can start another, to report it.
	holdPasses = 3
)

// holdRestoredWork ends what the original may have gone on to do after its backup was taken.
// It comes after every trigger is wired, so that origins hear of it, and before any worker starts.
func (g *Gateway) holdRestoredWork(ctx context.Context) error {
	return backup.HoldOnce(g.Home, func(key string) error {
		var held db.Held
		err := g.store.Tx(ctx, func(tx *db.Tx) (err error) {
			held, err = tx.HoldDueWork(ctx, heldBecause)
			return err
		})
		if err != nil {
			return err
		}
		paused, err := g.jobs.SkipDue(ctx, heldBecause)
		if err != nil {
			return err
		}
		ended, err := g.endMovingRuns(ctx)
		if err != nil {
			return err
		}
		text := fmt.Sprintf("Holdfast was restored from a backup, and knows nothing of what happened after that was taken. "+
			"Before you allow an approval from then, check that you have not allowed it already.\n\n"+
			"Held back, so that nothing happens twice: turns ended: %d; deliveries given up: %d; one-shot jobs paused: %d; queued job runs skipped: %d; sleeps dropped: %d.",
			ended, held.Deliveries, paused, held.Firings, held.Sleeps)
		return g.store.Tx(ctx, func(tx *db.Tx) error {
			return delivery.Notify(ctx, tx, delivery.Notice{Owner: domain.Owner.ID, Key: "restored/" + key, Text: text})
		})
	})
}

func (g *Gateway) endMovingRuns(ctx context.Context) (ended int, err error) {
	for range holdPasses {
		runs, err := g.store.MovingRuns(ctx)
		if err != nil {
			return ended, err
		}
		for _, id := range runs {
			err := g.store.InRun(ctx, id, func(run *db.RunTx) error {
				return run.Fail(ctx, "Holdfast was restored from a backup in which this turn was unfinished. It may have been carried out since, so check before you ask again.")
			})
			if err != nil {
				return ended, err
			}
			ended++
		}
	}
	return ended, nil
}
