package db

import (
	"context"
	"fmt"
	"math"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// ModelCall is one call to a model, charged to its run's author.
type ModelCall struct {
	Run     domain.Run
	Purpose string
	Model   string
	Usage   domain.Usage
	// Cost is in US dollars, and nil for a model with no price.
	Cost *float64
}

// RecordModelCall adds a call to its author's spend.
func (tx *Tx) RecordModelCall(ctx context.Context, call ModelCall) error {
	// The counts are a provider's word, and must neither fail the commit nor earn credit.
	count := func(tokens int) int { return min(max(tokens, 0), math.MaxInt32) }
	err := tx.held.ModelUsageInsert(ctx, dbgen.ModelUsageInsertParams{
		UserID: call.Run.By().ID, RunID: call.Run.ID, ConversationID: call.Run.ConversationID, Purpose: call.Purpose, Model: domain.CleanText(call.Model),
		InputTokens: count(call.Usage.InputTokens), OutputTokens: count(call.Usage.OutputTokens),
		CacheReadTokens: count(call.Usage.CacheReadTokens), CacheWriteTokens: count(call.Usage.CacheWriteTokens), Cost: call.Cost,
		Continues: string(call.Run.Continues()),
	})
	if err != nil {
		return fmt.Errorf("record a model call: %w", err)
	}
	return nil
}

// SpendFilter selects model calls. An empty User or ConversationID matches all.
type SpendFilter struct {
	User           string
	ConversationID string
	Since, Until   time.Time
	// By is "model", "user", "purpose", "conversation", "" for one row, or "day",
	// whose keys count the Midnights that had passed.
	By        string
	Midnights []time.Time
}

// Spend sums model calls. A key with no calls has no row.
func (r Reader) Spend(ctx context.Context, filter SpendFilter) ([]domain.SpendRow, error) {
	rows, err := r.q.ModelUsageSum(ctx, dbgen.ModelUsageSumParams{
		UserID: domain.CleanText(filter.User), ConversationID: filter.ConversationID, Since: filter.Since, Until: filter.Until, By: filter.By, Midnights: filter.Midnights,
	})
	if err != nil {
		return nil, fmt.Errorf("sum model calls: %w", err)
	}
	return mapped(rows, func(row dbgen.ModelUsageSumRow) domain.SpendRow {
		return domain.SpendRow{Key: row.Key, Spend: domain.Spend{
			Calls: row.Calls, InputTokens: row.InputTokens, OutputTokens: row.OutputTokens, CacheReadTokens: row.CacheReadTokens,
			CacheWriteTokens: row.CacheWriteTokens, Cost: row.Cost, UnpricedCalls: row.UnpricedCalls,
		}}
	}), nil
}

// Charge is one model call on record.
type Charge struct {
	Run     domain.RunID
	At      time.Time
	Purpose string
	Spend   domain.Spend
}

// Charges lists the model calls that were made for some runs, oldest first.
func (r Reader) Charges(ctx context.Context, runs ...domain.Run) ([]Charge, error) {
	rows, err := r.q.ModelUsageListForRuns(ctx, mapped(runs, func(run domain.Run) string { return string(run.ID) }))
	if err != nil {
		return nil, fmt.Errorf("list model calls: %w", err)
	}
	return mapped(rows, func(row dbgen.ModelUsage) Charge {
		spend := domain.Spend{
			Calls: 1, UnpricedCalls: 1, InputTokens: int64(row.InputTokens), OutputTokens: int64(row.OutputTokens),
			CacheReadTokens: int64(row.CacheReadTokens), CacheWriteTokens: int64(row.CacheWriteTokens),
		}
		if row.Cost != nil {
			spend.Cost, spend.UnpricedCalls = *row.Cost, 0
		}
		return Charge{Run: row.RunID, At: row.At, Purpose: row.Purpose, Spend: spend}
	}), nil
}
