package gateway

import (
	"context"
	"sync/atomic"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/journal"
)

const lastCheckpointWithin = 5 * time.Second

// wireJournal comes right after the database, so that its last checkpoint follows every other part's last step.
func (g *Gateway) wireJournal(context.Context) (err error) {
	if g.journal, err = journal.Open(g.store, g.Home); err != nil {
		return err
	}
	var failure atomic.Pointer[error]
	checkpoint := func(ctx context.Context) error {
		_, err := g.journal.Checkpoint(ctx)
		failure.Store(&err)
		return err
	}
	g.checks = append(g.checks, func(context.Context) []domain.Problem {
		if err := failure.Load(); err != nil && *err != nil {
			return []domain.Problem{{Component: "journal", Message: "New steps are not being signed: " + (*err).Error()}}
		}
		return nil
	})
	g.everyOnce(g.currentConfig().Journal.CheckpointEvery.Std(), "sign the journal", checkpoint)
	g.everyOnce(time.Hour, "erase old history", func(ctx context.Context) error {
		return g.journal.Retain(ctx, g.currentConfig().Sessions.HistoryRetentionDays)
	})
	g.everyOnce(time.Minute, "index new turns for search", g.store.IndexTurns)
	g.everyOnce(time.Minute, "add up the counts of conversations", g.store.FoldConversationCounts)
	g.onClose(func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastCheckpointWithin)
		defer cancel()
		if err := checkpoint(ctx); err != nil {
			g.logger.Warn("could not sign the journal; the next start will", "error", err)
		}
	})
	return nil
}
