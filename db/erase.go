package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// ErasableFilter selects runs that ended before a time. An empty Owner or Conversation matches all.
type ErasableFilter struct {
	Owner        string
	Conversation string
	Before       time.Time
}

// Erasable is a closed run that still has its content.
type Erasable struct {
	ID      domain.RunID
	EndedAt time.Time
	// Busy means that an effect or a delivery still needs the content.
	Busy bool
}

// ErasableRuns returns up to limit runs, in the order that they ended, from after one on.
func (r Reader) ErasableRuns(ctx context.Context, filter ErasableFilter, after Erasable, limit int) ([]Erasable, error) {
	rows, err := r.q.JournalErasableList(ctx, dbgen.JournalErasableListParams{
		Owner: filter.Owner, Conversation: filter.Conversation, Before: filter.Before, AfterAt: after.EndedAt, AfterID: string(after.ID), Max: limit,
	})
	return mapped(rows, func(row dbgen.JournalErasableListRow) Erasable {
		return Erasable{ID: row.ID, EndedAt: *row.EndedAt, Busy: row.Busy}
	}), err
}

// CountOpenRuns counts the runs that would match the filter, were they closed.
func (r Reader) CountOpenRuns(ctx context.Context, filter ErasableFilter) (int, error) {
	count, err := r.q.JournalOpenCount(ctx, filter.Before, filter.Owner, filter.Conversation)
	return int(count), err
}

// EverHadConversation reports whether who has used the name, before or since a reset.
func (r Reader) EverHadConversation(ctx context.Context, who domain.Principal, name string) (bool, error) {
	if !storable(name) {
		return false, nil
	}
	return r.q.JournalConversationExists(ctx, who.ID, name)
}

// Erase removes a closed run's content and every copy of it, and says so on its tape.
// The conversation keeps its labels, since later turns may repeat what this one read.
func (r *RunTx) Erase(ctx context.Context, by string) error {
	if !r.row.State.Closed() || r.row.ErasedAt != nil {
		return nil
	}
	audit := Audit{Reader: r.Reader, key: r.journalKey}
	chain, err := audit.CheckChain(ctx, domain.RunHead{Run: r.row.ID, Seq: r.row.HeadSeq, Hash: r.row.HeadHash})
	if err != nil {
		return err
	}
	if err := r.q.JournalErase(ctx, r.row.ID, r.row.ConversationID); err != nil {
		return fmt.Errorf("erase run %s: %w", r.row.ID, err)
	}
	// A statement of its own sees a copy that was committed while the one above waited for the row.
	if err := r.q.TurnTextErase(ctx, r.row.ID); err != nil {
		return fmt.Errorf("erase the search text of run %s: %w", r.row.ID, err)
	}
	r.row.Reply, r.row.Error, r.row.ErasedAt = "", "", new(time.Now())
	_, err = r.Append(ctx, NewStep{Type: domain.StepErased, Data: domain.Erasure{By: by, Damage: chain.Damage}})
	return err
}

// EraseLeftovers removes what erased runs left in notices that have been sent and grants that have ended.
func (s *Store) EraseLeftovers(ctx context.Context) error { return s.q.JournalEraseLeftovers(ctx) }
