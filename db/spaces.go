package db

import (
	"context"
	"fmt"
	"strings"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Limits on all that is ever written to one space.
const (
	MaxSpaceEntries = 500
	MaxSpaceBytes   = 8 << 20
)

// StoredSpace is a space without what follows from its runs.
type StoredSpace struct {
	ID        string
	Run       domain.RunID
	Owner     string
	Plan      domain.SpacePlan
	CreatedAt time.Time
}

func spaceOf(row dbgen.Space) StoredSpace {
	return StoredSpace{ID: row.ID, Run: row.RunID, Owner: row.Owner, Plan: row.Plan, CreatedAt: row.CreatedAt}
}

// AddSpace records a plan that the run carries out, unless the id has one.
func (r *RunTx) AddSpace(ctx context.Context, id string, plan domain.SpacePlan) error {
	return r.q.SpaceInsert(ctx, dbgen.SpaceInsertParams{ID: id, RunID: r.row.ID, Owner: r.row.Owner, Plan: plan})
}

// FindSpace returns one of who's spaces, or NotFound.
func (r Reader) FindSpace(ctx context.Context, who domain.Principal, id string) (StoredSpace, error) {
	row, err := r.q.SpaceGet(ctx, strings.ToLower(domain.CleanText(id)), who.ID)
	if noRows(err) {
		return StoredSpace{}, domain.Errorf(domain.NotFound, "There is no space %q.", domain.Clip(id, 80))
	}
	return spaceOf(row), err
}

// Spaces lists who's spaces, newest first.
func (r Reader) Spaces(ctx context.Context, who domain.Principal, paging Paging) (domain.Page[StoredSpace], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Space, error) {
		return r.q.SpaceList(ctx, who.ID, before, rows)
	}, func(row dbgen.Space) int64 { return row.Position }, spaceOf)
}

// AddSpaceEntry writes to a space once for each id. Erasing the run from erases the entry.
func (tx *Tx) AddSpaceEntry(ctx context.Context, space StoredSpace, id string, from domain.RunID, entry domain.SpaceEntry) error {
	if err := tx.q.SpaceLock(ctx, space.ID); err != nil {
		return fmt.Errorf("lock space %s: %w", space.ID, err)
	}
	used, err := tx.q.SpaceEntryUsage(ctx, space.ID, id)
	if err != nil {
		return fmt.Errorf("measure space %s: %w", space.ID, err)
	}
	if used.Entries >= MaxSpaceEntries || used.Bytes+int64(len(entry.Content)) > MaxSpaceBytes {
		return domain.Errorf(domain.TooLarge, "The space is full: it takes %d entries and %d MiB.", MaxSpaceEntries, MaxSpaceBytes>>20)
	}
	return tx.q.SpaceEntryInsert(ctx, dbgen.SpaceEntryInsertParams{
		ID: id, SpaceID: space.ID, RunID: from, Owner: space.Owner,
		Kind: entry.Kind, Name: domain.CleanText(entry.Name), Author: entry.Author, Content: domain.CleanText(entry.Content),
	})
}

// SpaceEntries returns a space's messages, and the newest of each note and artifact, oldest first.
func (r Reader) SpaceEntries(ctx context.Context, id string) ([]domain.SpaceEntry, error) {
	rows, err := r.q.SpaceEntryList(ctx, id)
	return mapped(rows, func(row dbgen.SpaceEntry) domain.SpaceEntry {
		return domain.SpaceEntry{Kind: row.Kind, Name: row.Name, Author: row.Author, Content: row.Content, At: row.CreatedAt}
	}), err
}
