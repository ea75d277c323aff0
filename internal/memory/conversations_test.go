package memory

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/domain"
)

// said stores a finished turn of the owner's, with that reply.
func (w *world) said(text string) domain.RunID {
	ctx, id := w.t.Context(), dbtest.RunWithCall(w.t, w.store, "read_file", "{}").Run
	require.NoError(w.t, w.store.InRun(ctx, id, func(run *db.RunTx) error {
		_, err := run.RecordModelReply(ctx, domain.ModelReply{Step: 2, Message: domain.TextMessage(domain.RoleAssistant, text)})
		require.NoError(w.t, err)
		return run.Complete(ctx, text)
	}))
	return id
}

func TestPastConversationsAreFoundByMeaningUntilErased(t *testing.T) {
	t.Parallel()
	w, model := newWorld(t), &topics{arrived: make(chan struct{})}
	t.Cleanup(w.SearchByMeaning(model))
	plumber, bike := w.said("The plumber is Acme."), w.said("The lock's code is 4711.")
	found := func(who domain.Principal, query string) (runs []domain.RunID) {
		hits, err := w.SearchConversations(t.Context(), who, query, 5, false)
		require.NoError(t, err)
		for _, hit := range hits {
			runs = append(runs, hit.Run)
		}
		return runs
	}
	require.Equal(t, []domain.RunID{bike}, found(owner, "leak 4711"), "keywords answer while the model is away")

	close(model.arrived)
	require.Eventually(t, func() bool { return len(found(owner, "leak")) > 0 }, time.Minute, 10*time.Millisecond)
	require.Equal(t, []domain.RunID{plumber, bike}, found(owner, "leak 4711"))
	require.Empty(t, found(domain.Principal{ID: "guest"}, "leak"))

	require.NoError(t, w.store.InRun(t.Context(), plumber, func(run *db.RunTx) error { return run.Erase(t.Context(), owner.ID) }))
	require.Empty(t, found(owner, "leak"))
}

func TestAPersonsSearchFollowsNewAndErasedTurns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	found := func() (runs []domain.RunID) {
		hits, err := w.SearchConversations(t.Context(), owner, "plumber", 5, true)
		require.NoError(t, err)
		for _, hit := range hits {
			runs = append(runs, hit.Run)
		}
		return runs
	}
	first := w.said("The plumber is Acme.")
	require.Equal(t, []domain.RunID{first}, found())
	second := w.said("The plumber is late.")
	require.ElementsMatch(t, []domain.RunID{first, second}, found())
	require.NoError(t, w.store.InRun(t.Context(), first, func(run *db.RunTx) error { return run.Erase(t.Context(), owner.ID) }))
	require.Equal(t, []domain.RunID{second}, found())
}
