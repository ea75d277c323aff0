package dbtest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
)

func TestOnlyRunsThatWaitForAPersonStandStill(t *testing.T) {
	ctx, store := t.Context(), Open(t)
	create := func(lineage *domain.Lineage, wait func(*db.RunTx) error) (id domain.RunID) {
		require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
			run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: domain.NewID(), Kind: domain.KindTurn, Options: domain.RunOptions{Lineage: lineage}})
			require.NoError(t, err)
			_, err = run.Enqueue(ctx)
			require.NoError(t, err)
			require.NoError(t, run.Begin(ctx))
			if id = run.Run().ID; lineage != nil {
				require.NoError(t, run.RecordDelegation(ctx))
			}
			return wait(run)
		}))
		return id
	}
	works := func(*db.RunTx) error { return nil }
	asksLeave := func(left time.Duration) func(*db.RunTx) error {
		return func(run *db.RunTx) error {
			_, err := run.RequestApproval(ctx, domain.CallRef{Run: run.Run().ID, Step: 1}, domain.Question{}, left)
			return err
		}
	}
	asksQuestion := func(left time.Duration) func(*db.RunTx) error {
		return func(run *db.RunTx) error {
			return run.AddInquiry(ctx, domain.Inquiry{ID: domain.NewID(), ExpiresAt: time.Now().Add(left)})
		}
	}
	create(nil, asksLeave(time.Hour))
	create(nil, asksQuestion(time.Hour))
	expired, unanswered := create(nil, asksLeave(-time.Hour)), create(nil, asksQuestion(-time.Hour))

	root := create(nil, works)
	above := create(&domain.Lineage{Root: root, Parent: root}, works)
	create(&domain.Lineage{Root: root, Parent: above}, asksLeave(time.Hour))
	beside := create(&domain.Lineage{Root: root, Parent: root}, works)
	belowThat := create(&domain.Lineage{Root: root, Parent: beside}, works)

	notWaiting := create(nil, works)
	create(&domain.Lineage{Root: notWaiting, Parent: notWaiting, Background: true}, asksLeave(time.Hour))

	moving, err := store.MovingRuns(ctx)
	require.NoError(t, err)
	require.Equal(t, []domain.RunID{notWaiting, belowThat, beside, unanswered, expired}, moving)
}
