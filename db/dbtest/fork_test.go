package dbtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
)

func TestForkKeepsNoRequestThatAnErasureInItsSourceOvertook(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), Open(t)
	var earlier, unrelated, fork domain.Run
	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
		answered := func(conversation string) domain.Run {
			run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: conversation, Kind: domain.KindTurn})
			require.NoError(t, err)
			require.NoError(t, run.Answer(ctx, "A secret."))
			return run.Run()
		}
		earlier, unrelated = answered("main"), answered("other")
		run, err := tx.CreateFork(ctx, domain.Owner, answered("main"), db.NewRun{Conversation: "fork", Kind: domain.KindTurn})
		require.NoError(t, err)
		fork = run.Run()
		return nil
	}))

	for step, erased := range []domain.Run{unrelated, earlier} {
		require.NoError(t, store.InRun(ctx, erased.ID, func(run *db.RunTx) error { return run.Erase(ctx, domain.Owner.ID) }))
		require.NoError(t, store.InRun(ctx, fork.ID, func(run *db.RunTx) error {
			return run.KeepRequest(ctx, step+1, db.SentRequest{System: []string{"A secret."}}, fork.CreatedAt)
		}))
	}
	kept, err := store.RequestSteps(ctx, fork)
	require.NoError(t, err)
	require.Equal(t, []int{1}, kept)
}
