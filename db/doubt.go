package db

import (
	"context"
	"time"

	"holdfast/internal/domain"
)

// lookAgainAfter is the pause between looks at a database that is away.
const lookAgainAfter = 100 * time.Millisecond

// wentThrough finds out whether a commit that failed with an outage had been made all the same, by looking for its
// last step. Taken for failed, it would reach no subscriber, and an effect that it claimed would never be started.
func (s *Store) wentThrough(ctx context.Context, tx *Tx, failure error) bool {
	if len(tx.steps) == 0 || !IsOutage(failure) {
		return false
	}
	last := tx.steps[len(tx.steps)-1]
	for {
		var stored []domain.Step
		// The commit may be under way still, and holds this lock until it ends.
		err := s.q.ConversationLockByRun(ctx, last.run.row.ID)
		if err == nil {
			stored, err = s.Tape(ctx, last.run.Run(), last.step.Seq-1, 1)
		}
		if err == nil {
			// Another transaction may have taken the number since, but not at the same microsecond.
			return len(stored) == 1 && stored[0].Type == last.step.Type && stored[0].At.Equal(last.step.At)
		}
		if !IsOutage(err) || ctx.Err() != nil {
			s.Hear(Commit{InDoubt: true})
			return false
		}
		time.Sleep(lookAgainAfter)
	}
}
