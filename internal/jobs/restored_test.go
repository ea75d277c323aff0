package jobs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAfterARestoreNoPassedTimeIsMadeUpFor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	// The database's clock decides what is due.
	w.Now = func() time.Time { return time.Now().Add(-3 * time.Hour) }
	hourly, once, later := w.add("@hourly"), w.add("in 1h"), w.add("in 5h")
	w.Now = time.Now
	paused, err := w.SkipDue(t.Context(), "restored")
	require.NoError(t, err)
	require.Equal(t, 1, paused)
	for id, want := range map[string]string{hourly: "", once: "restored", later: ""} {
		job, err := w.Store.LoadJob(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, want, job.PausedBecause)
		require.Equal(t, id != once, job.NextAt.After(time.Now()))
	}
}
