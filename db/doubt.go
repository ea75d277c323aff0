package db

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"holdfast/db/dbgen"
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
	if refused, ok := errors.AsType[*pgconn.PgError](failure); ok && refused.SeverityUnlocalized == "ERROR" {
		return false // The server has answered, as it does when its disk is full.
	}
	last := tx.steps[len(tx.steps)-1]
	for {
		var stored []domain.Step
		err := s.awaitCommit(ctx, last.run.row)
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

// awaitCommit waits for a commit that may be under way still, and so holds the run's conversation. It changes nothing.
func (s *Store) awaitCommit(ctx context.Context, run dbgen.Run) error {
	conn, err := begin(ctx, s.pool)
	if err != nil {
		return err
	}
	defer conn.end(ctx)
	q := dbgen.New(conn)
	if err := q.ConversationLockByRun(ctx, run.ID); err != nil {
		return err
	}
	// A run that the commit creates cannot be seen yet, nor perhaps its conversation. Only a write to the same name waits for that.
	_, err = q.ConversationAdvance(ctx, domain.NewID(), run.Owner, run.Conversation)
	return err
}
