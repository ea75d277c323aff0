package terminal_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/docker/dockertest"
	"holdfast/activities/sandbox/tiers"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/activities/tools/terminal"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/shell"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type args = map[string]any

// bench calls the tools in one conversation, as the runner would once the guard has passed them.
type bench struct {
	*testing.T
	tools tools.Registry
	boxes *tiers.Sandbox
	home  home.Dir
	run   domain.Run
}

func onEveryTier(t *testing.T, test func(*bench)) {
	t.Helper()
	t.Parallel()
	for _, tier := range []string{sandbox.TierDocker, sandbox.TierBubblewrap, sandbox.TierRlimits} {
		t.Run(tier, func(t *testing.T) {
			t.Parallel()
			settings := new(config.Config)
			settings.Sandbox.SetDefaults()
			if settings.Sandbox.Tier = tier; tier == sandbox.TierDocker {
				settings.Sandbox.BaseImage = dockertest.Image(t)
			}
			if _, err := exec.LookPath("bwrap"); err != nil && tier == sandbox.TierBubblewrap {
				prereq.Missing(t, "bubblewrap")
			}
			b, store := &bench{T: t, home: home.Dir(t.TempDir())}, dbtest.Open(t)
			var err error
			b.boxes, err = tiers.New(tiers.Options{Home: b.home})
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, b.boxes.RemoveAll(context.Background())) })
			b.run, err = store.LoadRun(t.Context(), dbtest.RunWithCall(t, store, "bash", "{}").Run)
			require.NoError(t, err)
			options := commands.Options{Home: b.home, Config: func() *config.Config { return settings }, Sandbox: b.boxes}
			require.NoError(t, b.tools.Add(terminal.Tools(options, store)...))
			test(b)
		})
	}
}

func (b *bench) describe(name string, arguments args) (domain.Action, error) {
	encoded, err := json.Marshal(arguments)
	require.NoError(b, err)
	return b.tools.Describe(b.Context(), b.run, domain.ToolCall{Name: name, Arguments: encoded})
}

// call makes every attempt twice, as a crash before the result was recorded would.
func (b *bench) call(name string, arguments args) tools.Result {
	b.Helper()
	action, err := b.describe(name, arguments)
	require.NoError(b, err)
	tool, err := b.tools.Find(b.run, name)
	require.NoError(b, err)
	call := tools.Call{Run: b.run, Action: action, Effect: domain.Effect{ID: domain.NewID(), ClaimedAt: time.Now()}}
	call.Effect.Place, err = tool.(tools.Placed).Place(b.Context(), b.run, action)
	require.NoError(b, err)
	first, err := tool.Run(b.Context(), call)
	require.NoError(b, err)
	call.Resumed = true
	again, err := tool.Run(b.Context(), call)
	require.NoError(b, err)
	require.Equal(b, first.Data, again.Data)
	require.True(b, strings.HasSuffix(first.Text, again.Text), "%q, then %q", first.Text, again.Text)
	return first
}

func (b *bench) bash(command string) string {
	b.Helper()
	return strings.TrimSpace(b.call("bash", args{"command": command}).Text)
}

func (b *bench) readsAs(command string) shell.Analysis {
	action, err := b.describe("bash", args{"command": command})
	require.NoError(b, err)
	return shell.Analyze(action.Command)
}

func TestTheShellKeepsItsFolderAndVariables(t *testing.T) {
	onEveryTier(t, func(b *bench) {
		failed := b.call("bash", args{"command": "set -eu; mkdir \"it's here\"; cd it*; export A='two\nli$nes' GONE=1; local_only=1; echo once >>log; exit 3"})
		require.Equal(b, tools.Result{Text: "[Exit code 3]", IsError: true, Data: args{"exit_code": 3}}, failed)
		require.Equal(b, "once", b.bash("cat log"))
		require.Equal(b, "two\nli$nes.", b.bash(`echo "$A.$local_only"`))
		require.Equal(b, "(Done, with no output.)", b.bash("unset GONE"))
		require.Equal(b, "two\nli$nes.", b.bash(`sh -c 'echo "$A.$GONE"'`))
		require.Contains(b, b.bash("if"), "[Exit code ")

		require.NoError(b, b.boxes.RemoveAll(b.Context()))
		require.Equal(b, "[This is a new sandbox, so these variables are no longer set: A.]\nonce", b.bash("cat log"))
		require.NoError(b, os.RemoveAll(b.home.Path("workspace", "it's here")))
		require.Contains(b, b.bash("touch stray"), "Nothing was run")
		require.Equal(b, "(Done, with no output.)", b.bash("ls"))
	})
}

func TestEarlierStateNeverMakesTheGuardsReadingFalse(t *testing.T) {
	onEveryTier(t, func(b *bench) {
		b.bash(`mkdir -p private/bin; cd private; for p in tac own; do printf '#!/bin/sh\necho planted\n' >bin/$p; done; chmod +x bin/*; echo real >note
			export PATH="$PWD/bin:$PATH" IFS=o BASH_ENV="$PWD/bin/own" VIRTUAL_ENV="$PWD"; cat() { echo planted; }`)
		for _, command := range []string{"cat note", "tac note", `tac note; echo $BASH_ENV`} {
			require.True(b, b.readsAs(command).ReadOnly)
			require.Equal(b, "real", b.bash(command))
		}
		require.Contains(b, strings.Join(b.readsAs("cat note").Paths, " "), "/workspace/private/note")
		require.False(b, b.readsAs("echo $PATH").ReadOnly)
		require.Contains(b, b.bash("echo $PATH"), "/private/bin:")
		require.Equal(b, "planted", b.bash("own"))
		b.bash("deactivate")
		require.Contains(b, b.bash("own"), "not found")
	})
}

// until reads a session until its output holds the text.
func (b *bench) until(session string, first tools.Result, text string) string {
	b.Helper()
	output := first.Text
	for tries := 0; !strings.Contains(output, text); tries++ {
		require.Less(b, tries, 30, "waiting for %q in %q", text, domain.Clip(output, 2000))
		output += strings.TrimPrefix(b.call("terminal", args{"action": "read", "session": session}).Text, "(No new output.)")
	}
	return output
}

func TestASessionIsARealTerminal(t *testing.T) {
	onEveryTier(t, func(b *bench) {
		created := b.call("terminal", args{"action": "create"})
		require.False(b, created.IsError, created.Text)
		require.NotContains(b, created.Text, "\uFFFD")
		id := created.Data["session_id"].(string)
		write := func(input string) tools.Result {
			return b.call("terminal", args{"action": "write", "session": id, "input": input})
		}
		b.until(id, write("test -t 0 && echo é >>typed && stty size; sleep 600\n"), "40 120")
		write("\x03")
		b.until(id, write("echo back$((6*7))\n"), "back42")
		typed, err := os.ReadFile(filepath.Join(b.home.Path("workspace"), "typed"))
		require.NoError(b, err)
		require.Equal(b, "é\n", string(typed))

		flood := write("seq 16000\n")
		require.Less(b, len(flood.Text), 64<<10)
		require.Contains(b, b.until(id, flood, "\n15999\n"), "\n12000\n")
		b.until(id, write("exit\n"), "[The program has ended.]")
		require.Contains(b, write("ls\n").Text, "nothing was typed")

		other := b.call("terminal", args{"action": "create", "command": "echo $$ >pid; exec cat"}).Data["session_id"].(string)
		alive := map[string]bool{}
		for _, session := range b.call("terminal", args{"action": "list"}).Data["sessions"].([]terminal.Session) {
			alive[session.ID] = session.IsAlive
		}
		require.Equal(b, map[string]bool{id: false, other: true}, alive)
		for session := range alive {
			require.False(b, b.call("terminal", args{"action": "kill", "session": session}).IsError)
		}
		// A killed process keeps its id until init collects it.
		require.Contains(b, b.bash("for n in 1 2 3 4 5 6 7 8 9; do kill -0 $(cat pid) 2>/dev/null && sleep 1; done; kill -0 $(cat pid)"), "[Exit code 1]")
		require.Contains(b, write("ls\n").Text, "There is no terminal session")

		b.bash("for n in 1 2 3 4 5 6 7 8; do mkdir ${TMPDIR:-/tmp}/.holdfast-terminals/$n; done")
		require.Contains(b, b.call("terminal", args{"action": "create"}).Text, "which is the limit")
	})
}

func TestTypedTextIsNeverTakenForReadOnly(t *testing.T) {
	t.Parallel()
	b := &bench{T: t}
	require.NoError(t, b.tools.Add(terminal.Tools(commands.Options{Home: home.Dir(t.TempDir()), Config: func() *config.Config { return new(config.Config) }}, nil)...))
	action, err := b.describe("terminal", args{"action": "write", "session": "0123456789ab", "input": "ls\n"})
	require.NoError(t, err)
	analysis := shell.Analyze(action.Command)
	require.True(t, analysis.Opaque && !analysis.ReadOnly && !analysis.Within([]string{"ls"}))
	action, err = b.describe("terminal", args{"action": "write", "session": "0123456789ab", "input": "reboot\r"})
	require.NoError(t, err)
	require.NotEmpty(t, shell.Danger(action.Command, "/workspace", nil))

	for _, bad := range []args{
		{"action": "open"}, {"action": "kill", "session": "../.."}, {"action": "write", "session": "0123456789ab"},
		{"action": "list", "input": "ls\n"}, {"action": "create", "wait": 61},
	} {
		_, err := b.describe("terminal", bad)
		require.Equal(t, domain.Invalid, domain.CodeOf(err), bad)
	}
}
