package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func runOf(row dbgen.Run) domain.Run {
	return domain.Run{
		ID: row.ID, Owner: row.Owner, Author: row.Author, Conversation: row.Conversation, ConversationID: row.ConversationID,
		Number: row.Number, Kind: row.Kind, Origin: row.Origin, Source: row.Source, Key: row.Key, Options: row.Options,
		State: row.State, Reply: row.Reply, Error: row.Error, Partial: row.Partial,
		CreatedAt: row.CreatedAt, StartedAt: row.StartedAt, EndedAt: row.EndedAt,
	}
}

func noSuchRun(id domain.RunID) error {
	return domain.Errorf(domain.NotFound, "There is no run %q.", domain.Clip(string(id), 80))
}

func (r Reader) runRow(ctx context.Context, id domain.RunID) (dbgen.Run, error) {
	if !storable(string(id)) {
		return dbgen.Run{}, noSuchRun(id)
	}
	row, err := r.q.RunGet(ctx, id)
	if noRows(err) {
		return row, noSuchRun(id)
	}
	if err != nil {
		return row, fmt.Errorf("read run %s: %w", id, err)
	}
	return row, nil
}

// LoadRun returns a run to its own workflow.
func (r Reader) LoadRun(ctx context.Context, id domain.RunID) (domain.Run, error) {
	row, err := r.runRow(ctx, id)
	if err != nil {
		return domain.Run{}, err
	}
	run := runOf(row)
	run.AuthorNow, err = r.authorNow(ctx, run.Author)
	return run, err
}

// FindRun returns one of who's runs, or NotFound.
func (r Reader) FindRun(ctx context.Context, who domain.Principal, id domain.RunID) (domain.Run, error) {
	run, err := r.LoadRun(ctx, id)
	if err == nil && run.Owner != who.ID {
		return domain.Run{}, noSuchRun(id)
	}
	return run, err
}

// FindRunByKey returns the run that who started under an idempotency key, or NotFound.
func (r Reader) FindRunByKey(ctx context.Context, who domain.Principal, source, key string) (domain.Run, error) {
	if !storable(source, key) {
		return domain.Run{}, noSuchRun(domain.RunID(key))
	}
	row, err := r.q.RunGetByKey(ctx, who.ID, source, key)
	if noRows(err) {
		return domain.Run{}, noSuchRun(domain.RunID(key))
	}
	return runOf(row), err
}

// RunFilter narrows a list of runs. Empty fields match all, except that an empty Kind means turns.
type RunFilter struct {
	Kind         domain.RunKind
	State        domain.RunState
	Conversation string
	Source       string
	Origin       string
	Since        time.Time
}

// Runs lists who's runs, newest first.
func (r Reader) Runs(ctx context.Context, who domain.Principal, filter RunFilter, paging Paging) (domain.Page[domain.Run], error) {
	if filter.Kind == "" {
		filter.Kind = domain.KindTurn
	}
	return listPage(paging, func(before int64, rows int) ([]dbgen.Run, error) {
		return r.filtered.RunList(ctx, dbgen.RunListParams{
			Owner: who.ID, Kind: filter.Kind, State: string(filter.State), Before: before, Max: rows,
			Conversation: domain.CleanText(filter.Conversation), Source: domain.CleanText(filter.Source),
			Origin: domain.CleanText(filter.Origin), Since: filter.Since,
		})
	}, func(row dbgen.Run) int64 { return row.Position }, runOf)
}

// OpenTurns returns a conversation's unfinished turns, oldest first.
func (r Reader) OpenTurns(ctx context.Context, conversationID string) ([]domain.Run, error) {
	rows, err := r.q.RunListOpen(ctx, conversationID, "", MaxQueuedTurns)
	return mapped(rows, runOf), err
}

// SavePartial keeps streamed text for clients that catch up. head is the step after
// which the stream began. It does nothing once a later step has ended the stream.
func (s *Store) SavePartial(ctx context.Context, id domain.RunID, head int, partial domain.Partial) error {
	return s.q.RunSavePartial(ctx, partial, id, head)
}
