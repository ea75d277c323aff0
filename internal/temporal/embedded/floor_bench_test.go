package embedded

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"holdfast/internal/postgres"
	"holdfast/internal/postgres/pgtest"
)

func clock(context.Context) (time.Time, error) { return time.Now(), nil }

func bare(ctx workflow.Context) (ran time.Time, err error) {
	err = workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Minute), clock).Get(ctx, &ran)
	return ran, err
}

// BenchmarkBareWorkflow is the floor under a turn: one activity that only reads
// the clock, started eagerly as a turn is, on a PostgreSQL that syncs its commits.
func BenchmarkBareWorkflow(b *testing.B) {
	pgtest.URL(b) // skips without PostgreSQL
	database, err := postgres.Start(b.Context(), postgres.Options{Dir: b.TempDir()})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, database.Close()) })
	s := startSystem(b, database.URL())
	polling := worker.New(s.client, "bare", worker.Options{})
	polling.RegisterWorkflow(bare)
	polling.RegisterActivity(clock)
	require.NoError(b, polling.Start())
	b.Cleanup(polling.Stop)

	var toActivity, toResult []time.Duration
	for b.Loop() {
		began := time.Now()
		run, err := s.client.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{ID: fmt.Sprint(len(toResult)), TaskQueue: "bare", EnableEagerStart: true}, bare)
		require.NoError(b, err)
		var ran time.Time
		require.NoError(b, run.Get(b.Context(), &ran))
		toActivity, toResult = append(toActivity, ran.Sub(began)), append(toResult, time.Since(began))
		require.True(b, ran.After(began))
		time.Sleep(20 * time.Millisecond) // The server's work after one workflow is not charged to the next.
	}
	for name, took := range map[string][]time.Duration{"to-activity": toActivity, "to-result": toResult} {
		slices.Sort(took)
		for _, percent := range []int{50, 95} {
			b.ReportMetric(took[(len(took)-1)*percent/100].Seconds()*1000, fmt.Sprintf("%s-p%d-ms", name, percent))
		}
	}
	b.ReportMetric(0, "ns/op")
}
