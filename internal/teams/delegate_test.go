package teams_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/hooks"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/redact"
	"holdfast/internal/teams"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func TestWhatBindsARequestBindsItsBackgroundTaskAndTheTurnAfter(t *testing.T) {
	t.Parallel()
	ctx, store, settings := t.Context(), dbtest.Open(t), new(config.Config)
	settings.Agents.SetDefaults()
	settings.Agent.MaxCostPerTurn = 5
	service := &teams.Service{Store: store, Config: func() *config.Config { return settings }, Home: home.Dir(t.TempDir()), Scrubber: new(redact.Scrubber)}
	store.OnStep(service.OnStep)
	denied := domain.Mark{Kind: domain.MarkHostDenied, Name: "example.com"}

	// The order in which the two end must not matter.
	for _, childFirst := range []bool{true, false} {
		var parent domain.Run
		require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
			run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{
				Conversation: domain.NewID(), Kind: domain.KindTurn, Source: "webhook:inbox", Options: domain.RunOptions{Tools: []string{"delegate"}},
			})
			require.NoError(t, err)
			_, err = run.Enqueue(ctx)
			require.NoError(t, err)
			require.NoError(t, run.Begin(ctx))
			parent = run.Run()
			return run.AddMarks(ctx, denied, domain.Mark{Kind: domain.MarkDisabled, Name: "shell-write"})
		}))
		child, _, err := service.Delegate(ctx, parent, string(parent.ID), teams.Task{Text: "Look.", Background: true})
		require.NoError(t, err)
		marks, err := store.Marks(ctx, child.ConversationID)
		require.NoError(t, err)
		require.Equal(t, map[domain.Mark]bool{denied: true}, marks)
		require.Equal(t, "webhook:inbox", hooks.EventOf(child, "", domain.HookData{}).Source)

		order := []domain.Run{parent, child}
		if childFirst {
			order = []domain.Run{child, parent}
		}
		for _, ending := range order {
			require.NoError(t, store.InRun(ctx, ending.ID, func(run *db.RunTx) error {
				require.NoError(t, run.RecordModelCall(ctx, db.ModelCall{Run: run.Run(), Cost: new(3.0)}))
				return run.Complete(ctx, "Done.")
			}))
		}
		open, err := store.OpenTurns(ctx, parent.ConversationID)
		require.NoError(t, err)
		require.Len(t, open, 1)
		next := open[0]
		require.NoError(t, store.InRun(ctx, next.ID, func(run *db.RunTx) error { return run.Begin(ctx) }))
		require.Equal(t, "after:webhook:inbox", next.Source)
		require.Equal(t, parent.Options.Tools, next.Options.Tools)
		_, err = service.CheckTask(next, teams.Task{Text: "More.", Background: true})
		require.ErrorContains(t, err, "cannot leave more")
		_, _, err = service.Delegate(ctx, next, string(next.ID), teams.Task{Text: "More."})
		require.ErrorContains(t, err, "has cost $6.00")
	}
}
