package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/activities/sandbox/wrapper"
)

func TestStopWorksWithNoProcessToSpare(t *testing.T) {
	t.Parallel()
	f := opened(t)
	cmd := sandboxtest.Command(fmt.Sprintf("(for i in $(seq %d); do sleep 7000 & done); echo ran >runs; exec sleep 7000", wrapper.MaxProcesses))
	wait := f.Begin(t.Context(), cmd)
	require.NoError(t, f.Stop(t.Context(), f.Place, cmd.ID))
	// Whether a last shell still fits depends on the container runtime.
	if result, err := wait(); err == nil {
		require.True(t, result.Stopped)
	} else {
		require.ErrorIs(t, err, sandbox.ErrLost)
	}
	f.Reopen()
	f.awaitNoProcess("^sleep 700")
}

func TestLeftoverProcessesDoNotWedgeTheBox(t *testing.T) {
	t.Parallel()
	f := opened(t)
	require.Contains(t, f.Sh(fmt.Sprintf("for i in $(seq %d); do sleep 7000 & done", wrapper.MaxProcesses)), "process limit")
	f.Reopen()
	f.awaitNoProcess("^sleep 700")
}

func TestSecretsStayOutOfTheEnginesRecords(t *testing.T) {
	t.Parallel()
	f := opened(t)
	wait := f.Begin(t.Context(), sandboxtest.Command(sandboxtest.Gated, sandbox.Secret{Value: "hunter2", InjectAs: sandbox.InjectEnv, EnvVar: "K"}))

	found, metadata, err := f.api.ContainerInspectWithRaw(t.Context(), f.at().Box, false)
	require.NoError(t, err)
	require.NotContains(t, string(metadata), "hunter2")
	require.NotEmpty(t, found.ExecIDs)
	// The client's own ContainerExecInspect leaves the process's settings out.
	raw := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return f.api.Dialer()(ctx) },
	}}
	for _, id := range found.ExecIDs {
		var exec struct{ ProcessConfig json.RawMessage }
		response, err := raw.Get("http://docker/exec/" + id + "/json")
		require.NoError(t, err)
		require.NoError(t, json.NewDecoder(response.Body).Decode(&exec))
		require.NoError(t, response.Body.Close())
		require.NotContains(t, string(exec.ProcessConfig), "hunter2")
	}
	f.Release()
	_, err = wait()
	require.NoError(t, err)
}

func TestLostCommandIsNotRunAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*fixture) error{
		"container removed": func(f *fixture) error { return f.RemoveAll(f.t.Context()) },
		"container killed": func(f *fixture) error {
			return f.api.ContainerKill(f.t.Context(), f.at().Box, "KILL")
		},
		"container restarted": func(f *fixture) error {
			return f.api.ContainerRestart(f.t.Context(), f.at().Box, container.StopOptions{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, cmd := opened(t), sandboxtest.Command(sandboxtest.Gated)
			wait := f.Begin(t.Context(), cmd)
			require.NoError(t, lose(f))

			_, err := wait()
			require.ErrorIs(t, err, sandbox.ErrLost)
			_, err = f.Run(t.Context(), f.Place, cmd)
			require.ErrorIs(t, err, sandbox.ErrLost)
			require.NoError(t, f.Stop(t.Context(), f.Place, cmd.ID))
			require.Equal(t, "ran\n", f.File("runs"))
		})
	}
}

// The engine stays up, as one with live-restore does for its containers. Only the way to it is closed.
func TestCommandIsCollectedOnceTheEngineIsBack(t *testing.T) {
	t.Parallel()
	f, cmd := opened(t), sandboxtest.Command("echo ran >>runs; echo done")
	var dials atomic.Int32
	away, err := client.NewClientWithOpts(client.FromEnv, client.WithVersion(f.api.ClientVersion()),
		client.WithDialContext(func(ctx context.Context, _, _ string) (net.Conn, error) {
			if dials.Add(1) <= 20 {
				return nil, &net.OpError{Op: "dial", Net: "unix", Err: syscall.ECONNREFUSED}
			}
			return f.api.Dialer()(ctx)
		}))
	require.NoError(t, err)
	defer func() { _ = away.Close() }()
	f.client.Boxes = containers{func() (*client.Client, error) { return away, nil }}

	require.Equal(t, "done\n", f.MustRun(cmd).Output)
	require.Equal(t, "ran\n", f.File("runs"))
}

func TestReapRemovesAStoppedContainer(t *testing.T) {
	t.Parallel()
	f := opened(t)
	require.NoError(t, f.api.ContainerKill(t.Context(), f.at().Box, "KILL"))
	require.Eventually(t, func() bool { return f.Reap(t.Context()) == nil && f.containers() == 0 }, sandboxtest.Patience, 50*time.Millisecond)
}
