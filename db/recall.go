package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Recalled returns what was recalled for each of the runs that had anything.
func (r Reader) Recalled(ctx context.Context, runs []domain.RunID) (map[domain.RunID]domain.Recalled, error) {
	rows, err := r.q.RecalledList(ctx, mapped(runs, runText))
	if err != nil {
		return nil, fmt.Errorf("read what was recalled: %w", err)
	}
	all := make(map[domain.RunID]domain.Recalled, len(rows))
	for _, row := range rows {
		var recalled domain.Recalled
		if err := json.Unmarshal(row.Data, &recalled); err != nil {
			return nil, fmt.Errorf("decode what was recalled for run %s: %w", row.RunID, err)
		}
		all[row.RunID] = recalled
	}
	return all, nil
}

// PastTurn is a turn that has ended and has not been erased.
type PastTurn struct {
	ID           domain.RunID
	Conversation string
	// Labelled is true while its conversation has a label.
	Labelled bool
}

// PastTurns lists a principal's own turns, newest first.
func (r Reader) PastTurns(ctx context.Context, who domain.Principal, limit int) ([]PastTurn, error) {
	rows, err := r.q.PastTurnList(ctx, who.ID, limit)
	if err != nil {
		return nil, fmt.Errorf("list past turns: %w", err)
	}
	return mapped(rows, func(row dbgen.PastTurnListRow) PastTurn { return PastTurn(row) }), nil
}

// PastTurnsSince returns up to limit of a principal's own turns that have ended or been erased since a time, without their labels.
func (r Reader) PastTurnsSince(ctx context.Context, who domain.Principal, since time.Time, limit int) (ended, erased []PastTurn, _ error) {
	rows, err := r.q.PastTurnListChanged(ctx, who.ID, since, limit)
	if err != nil {
		return nil, nil, fmt.Errorf("list changed turns: %w", err)
	}
	for _, row := range rows {
		if turn := (PastTurn{ID: row.ID, Conversation: row.Conversation}); row.Erased {
			erased = append(erased, turn)
		} else {
			ended = append(ended, turn)
		}
	}
	return ended, erased, nil
}

// PastMessages returns what was said in some runs, without the results of tools.
func (r Reader) PastMessages(ctx context.Context, runs []domain.RunID) ([]domain.Entry, error) {
	rows, err := r.q.PastMessageList(ctx, mapped(runs, runText))
	if err != nil {
		return nil, fmt.Errorf("read past messages: %w", err)
	}
	return entriesOf(mapped(rows, func(row dbgen.PastMessageListRow) dbgen.MessageListLatestRow { return dbgen.MessageListLatestRow(row) }))
}

func runText(id domain.RunID) string { return string(id) }
