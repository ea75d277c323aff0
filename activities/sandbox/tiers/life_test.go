package tiers

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
)

// reapAtOnce reaps as a newly started process would, with no patience at all.
func (f *fixture) reapAtOnce() {
	f.t.Helper()
	successor, err := New(Options{Home: f.home, IdleTimeout: func() time.Duration { return time.Nanosecond }})
	require.NoError(f.t, err)
	defer successor.Close()
	require.NoError(f.t, successor.Reap(f.t.Context()))
}

func TestReapRemovesOnlyThisHomesIdleBoxes(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		neighbour := newFixture(t, f.Box.Tier)
		neighbour.Reopen()
		f.Sh("echo installed >tool")
		require.NoError(t, f.Reap(t.Context()))
		require.Equal(t, 1, f.boxes())

		f.reapAtOnce()
		require.Zero(t, f.boxes())
		require.Equal(t, 1, neighbour.boxes())

		f.Reopen()
		require.Equal(t, "installed\n", f.Sh("cat tool"))
	})
}

func TestReapWaitsForTheCommandAndItsCollection(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command(sandboxtest.Gated)
		f.abandon(cmd)
		f.reapAtOnce()
		require.Equal(t, 1, f.boxes())

		f.Release()
		f.awaitEnd(cmd)
		f.reapAtOnce()
		require.Equal(t, gatedResult, f.MustRun(cmd))
		require.Equal(t, "ran\n", f.File("runs"))

		f.reapAtOnce()
		require.Zero(t, f.boxes())
	})
}

func (f *fixture) backdate(cmd sandbox.Command, stamp string, by time.Duration) {
	path := f.state() + "/" + cmd.ID + "." + stamp
	require.Empty(f.t, f.Sh("echo $(($(cat "+path+") - "+strconv.Itoa(int(by.Seconds()))+")) >"+path))
}

func TestReapGivesUpOnAResultThatNobodyCollects(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command(sandboxtest.Gated)
		f.abandon(cmd)
		f.Release()
		f.awaitEnd(cmd)
		f.backdate(cmd, "changed", 7*24*time.Hour)
		f.reapAtOnce()
		require.Zero(t, f.boxes())
	})
}

func TestReapFreesOldResultsButKeepsTheirClaims(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command("echo ran | tee -a runs")
		f.MustRun(cmd)
		require.NoError(t, f.Reap(t.Context()))
		require.Equal(t, "ran\n", f.MustRun(cmd).Output)

		f.backdate(cmd, "collected", time.Hour)
		require.NoError(t, f.Reap(t.Context()))
		_, err := f.Run(t.Context(), f.Place, cmd)
		require.ErrorIs(t, err, sandbox.ErrLost)
		require.Equal(t, "ran\n", f.File("runs"))
	})
}

func TestReplacedFileIsSeen(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		path := filepath.Join(t.TempDir(), "SOUL.md")
		f.Box.Mounts = append(f.Box.Mounts, sandbox.Mount{Host: path, Path: "/persona/SOUL.md", ReadOnly: true})
		for _, content := range []string{"old", "new"} {
			require.NoError(t, os.WriteFile(path+"~", []byte(content), 0o600))
			require.NoError(t, os.Rename(path+"~", path))
			f.Reopen()
			require.Equal(t, content, f.Sh("cat /persona/SOUL.md"))
			require.Equal(t, 1, f.boxes())
		}
	})
}

func TestNewDefinitionSparesARunningCommand(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		wait := f.Begin(t.Context(), sandboxtest.Command(sandboxtest.Gated))
		f.Box.Mounts[0].ReadOnly = true
		f.Reopen()
		require.Contains(t, f.Sh("touch x"), "Read-only")
		f.Release()
		result, err := wait()
		require.NoError(t, err)
		require.Equal(t, gatedResult, result)
	})
}
