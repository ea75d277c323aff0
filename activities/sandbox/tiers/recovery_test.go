package tiers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/internal/home"
)

const gatewayJobVar = "HOLDFAST_TEST_GATEWAY_JOB"

var gatedResult = sandbox.Result{Output: "before\nafter\n", ExitCode: 7}

type gatewayJob struct {
	Home    home.Dir
	Place   string
	Command sandbox.Command
	// Without a place, the job opens a box of this tier.
	Tier, Image, HostHome string
	Mounts                []sandbox.Mount
}

func (job gatewayJob) do(ctx context.Context) (sandbox.Result, error) {
	s, err := New(Options{Home: job.Home, HostHome: func() string { return job.HostHome }})
	if err == nil && job.Place == "" {
		job.Place, err = s.Open(ctx, sandbox.Box{Conversation: "main", Tier: job.Tier, Image: job.Image, Mounts: job.Mounts})
	}
	if err != nil {
		return sandbox.Result{}, err
	}
	return s.Run(ctx, job.Place, job.Command)
}

// actAsGateway is the whole life of the processes that the tests kill.
func actAsGateway(encoded string) int {
	var job gatewayJob
	var result sandbox.Result
	err := json.Unmarshal([]byte(encoded), &job)
	if err == nil {
		result, err = job.do(context.Background())
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func (f *fixture) gateway(cmd sandbox.Command) *exec.Cmd {
	job, err := json.Marshal(gatewayJob{Home: f.home, Place: f.Place, Command: cmd, Tier: f.Box.Tier, Image: f.Box.Image, Mounts: f.Box.Mounts})
	require.NoError(f.t, err)
	process := exec.CommandContext(f.t.Context(), os.Args[0])
	process.Env = append(os.Environ(), gatewayJobVar+"="+string(job))
	process.Stderr = os.Stderr
	return process
}

func (f *fixture) crashWhileRunning(cmd sandbox.Command) {
	first := f.gateway(cmd)
	require.NoError(f.t, first.Start())
	f.AwaitFile("runs")
	require.NoError(f.t, first.Process.Kill())
	require.ErrorContains(f.t, first.Wait(), "killed")
}

func TestSecondProcessCollectsAfterKill9(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command(sandboxtest.Gated)
		f.crashWhileRunning(cmd)

		var printed strings.Builder
		second := f.gateway(cmd)
		second.Stdout = &printed
		require.NoError(t, second.Start())
		time.AfterFunc(time.Second, f.Release)
		require.NoError(t, second.Wait())

		var result sandbox.Result
		require.NoError(t, json.Unmarshal([]byte(printed.String()), &result))
		result.Unmapped = false
		require.Equal(t, gatedResult, result)
		require.Equal(t, "ran\n", f.File("runs"))
	})
}

func TestKill9AtAnyInstantRunsTheCommandOnce(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		const crashes = 12
		for i := range crashes {
			cmd := sandboxtest.Command("echo ran >>runs; echo done")
			first := f.gateway(cmd)
			require.NoError(t, first.Start())
			time.Sleep(time.Duration(i*i) * 2 * time.Millisecond)
			require.NoError(t, first.Process.Kill())
			_ = first.Wait() // it may have finished first
			require.Equal(t, sandbox.Result{Output: "done\n"}, f.MustRun(cmd))
		}
		require.Equal(t, strings.Repeat("ran\n", crashes), f.File("runs"))
	})
}

func TestDeadlineHoldsWithTheGatewayDown(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command(family)
		cmd.Deadline = time.Now().Add(8 * time.Second)
		f.crashWhileRunning(cmd)
		f.awaitEnd(cmd)
		f.awaitNoProcess("^sleep 700")
		require.Equal(t, sandbox.Result{Output: "begun\n", ExitCode: 137, TimedOut: true}, f.MustRun(cmd))
		require.Empty(t, f.File("late"))
	})
}

func TestConcurrentAttemptsShareOneRun(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		cmd := sandboxtest.Command(sandboxtest.Gated)
		var attempts errgroup.Group
		results := make([]sandbox.Result, 6)
		for i := range results {
			attempts.Go(func() (err error) {
				results[i], err = f.attempt(t.Context(), f.Place, cmd)
				return err
			})
		}
		f.AwaitFile("runs")
		f.Release()
		require.NoError(t, attempts.Wait())
		for _, result := range results {
			require.Equal(t, gatedResult, result)
		}
		require.Equal(t, "ran\n", f.File("runs"))
	})
}

func TestBoxOutlivesTheGatewayThatMadeIt(t *testing.T) {
	t.Parallel()
	on(t, everyTier, func(t *testing.T, f *fixture) {
		require.NoError(t, f.RemoveAll(t.Context()))
		f.Place = ""
		cmd := sandboxtest.Command(`echo kept >"${TMPDIR:-/tmp}/note"; (until [ -e go ]; do sleep 0.05; done; echo alive >child) >/dev/null 2>&1 & ` + sandboxtest.Gated)
		f.crashWhileRunning(cmd)
		f.Reopen()
		f.Release()
		require.Equal(t, gatedResult, f.MustRun(cmd))
		require.Equal(t, "kept\n", f.Sh(`touch go; cat "${TMPDIR:-/tmp}/note"`))
		f.AwaitFile("child")
		require.Equal(t, "ran\n", f.File("runs"))
	})
}

func TestLostCommandIsNotRunAgain(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*fixture, sandbox.Command){
		"box removed":    func(f *fixture, _ sandbox.Command) { require.NoError(f.t, f.RemoveAll(f.t.Context())) },
		"wrapper killed": func(f *fixture, cmd sandbox.Command) { f.Sh("kill -KILL $(cat " + f.state() + "/" + cmd.ID + ".pid)") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			on(t, everyTier, func(t *testing.T, f *fixture) {
				cmd := sandboxtest.Command(sandboxtest.Gated, sandbox.Secret{Value: "hunter2", InjectAs: sandbox.InjectStdin})
				wait := f.Begin(t.Context(), cmd)
				lose(f, cmd)

				_, err := wait()
				require.ErrorIs(t, err, sandbox.ErrLost)
				_, err = f.Run(t.Context(), f.Place, cmd)
				require.ErrorIs(t, err, sandbox.ErrLost)
				require.NoError(t, f.Stop(t.Context(), f.Place, cmd.ID))
				require.Equal(t, "ran\n", f.File("runs"))

				f.Reopen()
				f.awaitNoProcess("sh -c echo ran")
				require.Empty(t, f.Sh("find "+f.state()+" -name '*.secret.*' -size +0"))
			})
		})
	}
}
