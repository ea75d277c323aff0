package docker

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox/docker/dockertest"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/activities/sandbox/wrapper"
)

// fixture is a home of its own with one box.
type fixture struct {
	*Sandbox
	*sandboxtest.Rig
	t   testing.TB
	api *client.Client
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	f := &fixture{t: t, Sandbox: New(Options{Home: "test-" + rand.Text()})}
	f.Rig = sandboxtest.New(t, f.Sandbox)
	f.Box.Image = dockertest.Image(t)
	var err error
	f.api, err = f.engine()
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, f.RemoveAll(context.Background()))
		f.Close()
	})
	return f
}

func opened(t testing.TB) *fixture {
	t.Helper()
	f := newFixture(t)
	f.Reopen()
	return f
}

func (f *fixture) at() wrapper.Place {
	at, err := wrapper.ParsePlace(f.Place)
	require.NoError(f.t, err)
	return at
}

// awaitNoProcess waits until no command line in the container matches the pattern.
func (f *fixture) awaitNoProcess(pattern string) {
	f.t.Helper()
	cmd := sandboxtest.Command("while ps -o args | grep -E " + wrapper.Quote(pattern) + "; do sleep 0.2; done")
	cmd.Deadline = time.Now().Add(sandboxtest.Patience / 4)
	result := f.MustRun(cmd)
	require.False(f.t, result.TimedOut, "still running: %.300s", result.Output)
}

func (f *fixture) containers() int {
	f.t.Helper()
	found, err := f.ownContainers(f.t.Context())
	require.NoError(f.t, err)
	return len(found)
}
