package queue_test

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/queue"
	"holdfast/internal/temporal"
	"holdfast/internal/temporal/embedded"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestTheSweeperMakesUpForWhatWasMissed(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), dbtest.Open(t)
	server, err := embedded.Start(ctx, embedded.Options{DatabaseURL: pgtest.URL(t)})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	client, err := temporal.Dial(ctx, server.Endpoint(), temporal.Options{})
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, temporal.EnsureNamespace(ctx, client, temporal.DefaultNamespace, domain.SearchAttributes))
	awaitWorkflow := func(id string) {
		require.Eventually(t, func() bool {
			_, err := client.DescribeWorkflowExecution(ctx, id, "")
			return err == nil
		}, time.Minute, 20*time.Millisecond, id)
	}

	// No queue hears of these commits.
	in := intake.New(store, bus.New())
	first, err := in.Submit(ctx, domain.Owner, intake.Submission{Message: "first"})
	require.NoError(t, err)
	second, err := in.Submit(ctx, domain.Owner, intake.Submission{Message: "second"})
	require.NoError(t, err)
	lost := domain.Run{ID: dbtest.RunWithCall(t, store, "tool", "{}").Run, Kind: domain.KindTurn}
	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error { return tx.StartWorkflow(ctx, db.Start{WorkflowID: "other", Workflow: "Other"}) }))

	// These alarms were started once, on a Temporal server that is gone.
	require.NoError(t, store.InRun(ctx, lost.ID, func(run *db.RunTx) error {
		return run.AddSleep(ctx, "overdue", domain.CallRef{Run: lost.ID, Step: 1}, time.Now().Add(-time.Hour))
	}))
	var behind domain.RunID
	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
		run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{
			Conversation: "task", Kind: domain.KindTurn, Source: "team:" + string(lost.ID), Options: domain.RunOptions{Lineage: &domain.Lineage{Background: true}},
		})
		require.NoError(t, err)
		behind = run.Run().ID
		return nil
	}))
	promised, err := store.StartsDue(ctx, time.Now().Add(time.Hour), 10)
	require.NoError(t, err)
	require.Equal(t, "sleep-overdue", promised[1].WorkflowID)
	require.NoError(t, store.ConfirmStart(ctx, promised[1]))

	sweeper := queue.New(queue.Options{Store: store, Client: client, Namespace: temporal.DefaultNamespace, Logger: slog.New(slog.DiscardHandler)})
	sweeping, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { sweeper.Run(sweeping) })
	running.Go(func() { sweeper.Revive(sweeping) })
	defer running.Wait()
	defer stop()
	for _, id := range []string{first.Run.WorkflowID(), lost.WorkflowID(), "other"} {
		awaitWorkflow(id)
	}
	_, err = client.DescribeWorkflowExecution(ctx, second.Run.WorkflowID(), "")
	require.Error(t, err, "a queued run has no workflow")

	require.NoError(t, client.TerminateWorkflow(ctx, first.Run.WorkflowID(), "", "by hand"))
	awaitWorkflow(second.Run.WorkflowID())
	closed, err := store.LoadRun(ctx, first.Run.ID)
	require.NoError(t, err)
	require.Equal(t, domain.RunCancelled, closed.State)
	awaitWorkflow("sleep-overdue")
	awaitWorkflow("deadline-" + string(behind))
}
