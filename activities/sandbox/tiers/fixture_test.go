package tiers

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/docker/dockertest"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
)

// The suite is the contract of the tiers that Linux has.
var (
	isolatingTiers = []string{sandbox.TierDocker, sandbox.TierBubblewrap}
	everyTier      = append(slices.Clone(isolatingTiers), sandbox.TierRlimits)
)

const (
	headBytes, tailBytes = 32 << 10, 32 << 10
	clipNotice           = "\n[output clipped]\n"
)

func TestMain(m *testing.M) {
	if job := os.Getenv(gatewayJobVar); job != "" {
		os.Exit(actAsGateway(job))
	}
	os.Exit(m.Run())
}

// fixture is a home of its own with one box.
type fixture struct {
	*Sandbox
	*sandboxtest.Rig
	t testing.TB
}

// abandon leaves the command running with nobody waiting for it.
func (f *fixture) abandon(cmd sandbox.Command) {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	wait := f.Begin(ctx, cmd)
	cancel()
	_, err := wait()
	require.ErrorIs(f.t, err, context.Canceled)
}

// awaitEnd waits for the command's result to be ready, without collecting it.
func (f *fixture) awaitEnd(cmd sandbox.Command) {
	f.t.Helper()
	require.Equal(f.t, "ended\n", f.Sh("until [ -s "+f.state()+"/"+cmd.ID+".exit ]; do sleep 0.05; done; echo ended"))
}

func newFixture(t testing.TB, tier string) *fixture {
	t.Helper()
	boxes, err := New(Options{Home: home.Dir(filepath.Join(t.TempDir(), "it's home"))})
	require.NoError(t, err)
	f := &fixture{t: t, Sandbox: boxes, Rig: sandboxtest.New(t, boxes)}
	f.Box.Tier, f.Attempt = tier, f.attempt
	if tier == sandbox.TierDocker {
		f.Box.Image = dockertest.Image(t)
	}
	t.Cleanup(func() {
		require.NoError(t, f.tiers[tier].RemoveAll(context.Background()))
		f.Close()
	})
	if _, err := f.Status(t.Context(), f.Box); err != nil {
		prereq.Missing(t, domain.MessageOf(err))
	}
	return f
}

// on runs a test in an open box of each tier.
func on(t *testing.T, tiers []string, test func(*testing.T, *fixture)) {
	for _, tier := range tiers {
		t.Run(tier, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, tier)
			f.Reopen()
			test(t, f)
		})
	}
}

func (f *fixture) isolating() bool { return slices.Contains(isolatingTiers, f.Box.Tier) }

// attempt is Run, with results that compare equal across tiers.
func (f *fixture) attempt(ctx context.Context, place string, cmd sandbox.Command) (sandbox.Result, error) {
	result, err := f.Run(ctx, place, cmd)
	if err == nil && result.Unmapped == f.isolating() {
		f.t.Errorf("Unmapped is %t", result.Unmapped)
	}
	result.Unmapped = false
	return result, err
}

// name is the container's id, or the name of the box's folder.
func (f *fixture) name() string {
	at, err := wrapper.ParsePlace(strings.TrimPrefix(f.Place, f.Box.Tier+":"))
	require.NoError(f.t, err)
	return at.Box
}

// state is where the box keeps its claims.
func (f *fixture) state() string {
	if f.isolating() {
		return wrapper.StateDir
	}
	return "/dev/shm/holdfast-" + f.name()
}

// awaitNoProcess waits until no command line of the test's home matches the pattern.
func (f *fixture) awaitNoProcess(pattern string) {
	f.t.Helper()
	listing := "ps -A -o args"
	if !f.isolating() {
		listing = `ps axeww -o command= | grep -F "HOME=${HOLDFAST_ROOT%/*/root}/"`
	}
	cmd := sandboxtest.Command("while " + listing + " | grep -E " + wrapper.Quote("^"+strings.TrimPrefix(pattern, "^")) + "; do sleep 0.2; done")
	cmd.Deadline = time.Now().Add(sandboxtest.Patience / 4)
	result := f.MustRun(cmd)
	require.False(f.t, result.TimedOut, "still running: %.300s", result.Output)
	require.NotContains(f.t, result.Output, "ps: ")
}

func (f *fixture) requireNotInHome(secret string) {
	require.NoError(f.t, filepath.WalkDir(string(f.home), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			require.NotContains(f.t, string(content), secret, path)
		}
		return err
	}))
}

func (f *fixture) boxes() int {
	f.t.Helper()
	if f.Box.Tier != sandbox.TierDocker {
		entries, err := os.ReadDir(f.home.Path("state", "sandbox", f.Box.Tier))
		require.NoError(f.t, err)
		return len(slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }))
	}
	id, err := f.home.ID()
	require.NoError(f.t, err)
	found, err := engine(f.t).ContainerList(f.t.Context(), container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", "holdfast.home="+id))})
	require.NoError(f.t, err)
	return len(found)
}

func engine(t testing.TB) *client.Client {
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	t.Cleanup(func() { _ = api.Close() })
	return api
}

func needProgram(t testing.TB, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		prereq.Missing(t, "the program "+name)
	}
	return path
}
