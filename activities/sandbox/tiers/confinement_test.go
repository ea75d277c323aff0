package tiers

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/sandboxtest"
	"holdfast/internal/home"
)

func TestConfinement(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		private, shared := filepath.Join(t.TempDir(), `a "b", c:d.md`), t.TempDir()
		require.NoError(t, os.WriteFile(private, []byte("persona\n"), 0o600))
		require.NoError(t, os.Symlink(private, filepath.Join(f.Workspace, "link")))
		f.Box.Mounts = append(f.Box.Mounts, sandbox.Mount{Host: private, Path: "/persona/SOUL.md", ReadOnly: true}, sandbox.Mount{Host: shared, Path: "/tmp/shared"})
		f.Reopen()
		userHome, err := os.UserHomeDir()
		require.NoError(t, err)

		for script, want := range map[string]string{
			"cat /persona/SOUL.md":                         "persona\n",
			"echo x >/persona/SOUL.md":                     "Read-only file system",
			"touch /bin/x":                                 "Read-only file system",
			"touch /x":                                     "Read-only file system",
			"cat link":                                     "No such file",
			`ls "` + string(f.home) + `"`:                  "No such file",
			`ls "` + userHome + `"`:                        "No such file",
			"cat /etc/shadow":                              "No such file",
			"grep CapEff /proc/self/status":                "0000000000000000",
			"grep NoNewPrivs /proc/self/status":            "1",
			"echo $(sed -n 's/:.*//p' /proc/net/dev) only": "lo only",
			"touch mine /tmp/shared/x && echo written":     "written",
			"for f in /tmp/x ~/x; do echo 'printf runs' >$f; chmod +x $f; $f; done": "runsruns",
		} {
			require.Contains(t, f.Sh(script), want, script)
		}
		require.NotContains(t, f.Sh("ps -A -o args"), filepath.Base(os.Args[0]))
		written, err := os.Stat(filepath.Join(shared, "x"))
		require.NoError(t, err)
		require.EqualValues(t, os.Getuid(), written.Sys().(*syscall.Stat_t).Uid)
	})
}

func TestServerOnLoopbackLastsBetweenCommands(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		if f.Box.Tier == sandbox.TierBubblewrap {
			needProgram(t, "busybox")
		}
		require.Empty(t, f.Sh("echo served >/tmp/index.html; busybox httpd -p 127.0.0.1:8080 -h /tmp"))
		f.Reopen()
		require.Equal(t, "served\n", f.Sh("busybox wget -q -O - http://127.0.0.1:8080/"))
	})
}

func TestShieldsAreReadOnlyAndNeverLeadOut(t *testing.T) {
	t.Parallel()
	on(t, isolatingTiers, func(t *testing.T, f *fixture) {
		shielded := filepath.Join(f.Workspace, "my hooks")
		require.NoError(t, os.Mkdir(shielded, 0o700))
		f.Box.Shields = func() []sandbox.Mount {
			return []sandbox.Mount{{Host: shielded, Path: "/workspace/my hooks", ReadOnly: true}}
		}
		before := f.Place
		f.Reopen()
		require.Equal(t, before, f.Place, "a new shield does not end the box")

		f.Box.Conversation = "next"
		f.Reopen()
		require.Contains(t, f.Sh("touch 'my hooks/x'"), "Read-only")

		// As if a link had been swapped in after the shields were listed.
		shielded, f.Box.Conversation = t.TempDir(), "last"
		_, err := f.Open(t.Context(), f.Box)
		require.ErrorContains(t, err, "/workspace/my hooks changed")
		require.Equal(t, 2, f.boxes())
	})
}

func TestLimitsWithoutAControlGroup(t *testing.T) {
	t.Parallel()
	on(t, []string{sandbox.TierBubblewrap, sandbox.TierRlimits}, func(t *testing.T, f *fixture) {
		require.Contains(t, f.Sh("dd if=/dev/zero of=/dev/null bs=3G count=1"), "memory exhausted")
		require.Equal(t, "0 3600\n", f.Sh("echo $(ulimit -c) $(ulimit -t)"))
		require.NotContains(t, f.Sh("env"), "DOCKER_HOST")
		if f.isolating() {
			require.Regexp(t, `processes +512 +512`, f.Sh("cat /proc/self/limits"))
		} else {
			require.Equal(t, "same\n", f.Sh(`[ "$HOLDFAST_ROOT/workspace" -ef . ] && echo same`))
		}
	})
}

func TestBubblewrapAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	newFixture(t, sandbox.TierBubblewrap)
	// The test's own folders are closed to other users.
	dir, err := os.MkdirTemp("", "holdfast-user-")
	require.NoError(t, err)
	t.Cleanup(func() {
		s, err := New(Options{Home: home.Dir(dir)})
		require.NoError(t, err)
		require.NoError(t, s.tiers[sandbox.TierBubblewrap].RemoveAll(context.Background()))
		require.NoError(t, os.RemoveAll(dir))
	})
	binary, err := os.ReadFile(os.Args[0])
	require.NoError(t, err)
	cmd := sandboxtest.Command("(for i in $(seq 600); do sleep 7000 & done) 2>&1; echo alive")
	job, err := json.Marshal(gatewayJob{Home: home.Dir(dir), Tier: sandbox.TierBubblewrap, Mounts: []sandbox.Mount{{Host: dir, Path: "/workspace"}}, Command: cmd})
	require.NoError(t, err)
	syscall.ForkLock.RLock() // A child forked now would hold the file open for writing.
	err = os.WriteFile(filepath.Join(dir, "gateway"), binary, 0o755)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	gateway := exec.CommandContext(t.Context(), filepath.Join(dir, "gateway"))
	gateway.Env = []string{"PATH=" + os.Getenv("PATH"), gatewayJobVar + "=" + string(job)}
	if os.Getuid() == 0 {
		const nobody = 65534
		require.NoError(t, os.Chown(dir, nobody, nobody))
		gateway.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	printed, err := gateway.CombinedOutput()
	require.NoError(t, err, "%s", printed)
	require.Contains(t, strings.ToLower(string(printed)), "fork")
	require.Regexp(t, "alive.*process limit", string(printed))
}
