package model

import (
	"context"

	"holdfast/internal/domain"
)

// backdateFork gives a fork's message the time of its original, so that "tomorrow" still means the same day.
func (a *attempt) backdateFork(ctx context.Context, entries []domain.Entry) (err error) {
	if a.run.ForkedFrom() == nil {
		return nil
	}
	original := a.run
	for original.ForkedFrom() != nil {
		if original, err = a.Store.LoadRun(ctx, original.ForkedFrom().Of); err != nil {
			return err
		}
	}
	opening, err := a.Store.Tape(ctx, original, 0, 1)
	if at, found := firstMessages(entries)[a.run.ID]; found && len(opening) > 0 {
		entries[at].At = opening[0].At
	}
	return err
}
