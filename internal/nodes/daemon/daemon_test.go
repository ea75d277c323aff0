package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/nodes/link"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

// machine writes settings in which FILES is a fresh folder, and returns each capability's hash.
func machine(t *testing.T, text string) (dir home.Dir, files string, hashes map[string]string) {
	dir, files, hashes = home.Dir(t.TempDir()), t.TempDir(), map[string]string{}
	require.NoError(t, os.WriteFile(dir.Path(SettingsFile), []byte(strings.ReplaceAll(text, "FILES", files)), 0o600))
	allowed, err := readSettings(dir)
	require.NoError(t, err)
	for _, c := range allowed.Commands {
		hashes[c.Name] = fingerprint(c)
	}
	for _, f := range allowed.Folders {
		hashes[f.Name] = fingerprint(f)
	}
	return dir, files, hashes
}

func TestMistakesInTheSettingsAreNamed(t *testing.T) {
	dir, _, hashes := machine(t, string(defaultSettings))
	require.Empty(t, hashes)
	for text, complaint := range map[string]string{
		"commands:\n  - {name: a}":                               `node.yaml:2.*commands\[0\].run`,
		"commands: [{name: a, run: [df -h]}]":                    "each word",
		"commands: [{name: a b, run: [df]}]":                     "letters, digits",
		"commands: [{name: a, run: [df]}, {name: A, run: [df]}]": "is taken",
		"commands: [{name: a, run: [df], timeout: 2d}]":          "1s to 24h",
		"comands: []":                       "commands",
		"folders: [{name: a, path: notes}]": "starts with /",
		"folders: [{name: a, path: " + filepath.Dir(string(dir)) + "}]": "holds its key",
		"folders: [{name: a, path: " + dir.State() + "}]":               "holds its key",
	} {
		require.NoError(t, os.WriteFile(dir.Path(SettingsFile), []byte(text), 0o600))
		_, err := readSettings(dir)
		require.Error(t, err, text)
		require.Regexp(t, complaint, err.Error())
	}
}

func TestCommandsKeepToTheSettings(t *testing.T) {
	t.Setenv("NODE_PRIVATE", "hidden")
	t.Setenv("NODE_SHARED", "shown")
	dir, _, hashes := machine(t, "\uFEFFCommands:\r\n\r\n"+`
  - {name: echo, run: [echo], arguments: true}
  - {name: env, run: [sh, -c, 'echo "[$NODE_PRIVATE$NODE_SHARED]"; exit 3'], env: [NODE_SHARED]}
  - {name: slow, run: [sleep, 600], timeout: 1s}
  - {name: loud, run: [seq, 100000]}`)
	run := func(name string, args ...string) string {
		return perform(t.Context(), dir, domain.NodeRequest{Verb: domain.NodeRun, Hash: hashes[name], Args: args}).Text
	}
	require.Equal(t, "$HOME; `date`\n", run("echo", "$HOME; `date`"))
	require.Equal(t, "[shown]\n\n[exit status 3]", run("env"))
	require.Contains(t, run("env", "more"), "takes no arguments")
	require.Contains(t, run("slow"), "killed after 1s")
	require.Regexp(t, `(?s)^1\n.*bytes left out.*\n100000\n$`, run("loud"))
	require.NoError(t, os.WriteFile(dir.Path(SettingsFile), []byte("commands: [{name: echo, run: [printf], arguments: true}]"), 0o600))
	require.Contains(t, run("echo", "a"), "have changed since")
}

func TestFilesStayInsideTheirFolder(t *testing.T) {
	dir, files, hashes := machine(t, "folders: [{name: rw, path: FILES, write: true}, {name: ro, path: FILES}]")
	use := func(folder string, request domain.NodeRequest) domain.NodeResult {
		request.Hash = hashes[folder]
		return perform(t.Context(), dir, request)
	}
	require.NoError(t, os.Symlink(string(dir), filepath.Join(files, "link")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(files, "pipe"), 0o600))
	outside, err := filepath.Rel(files, dir.Path(SettingsFile))
	require.NoError(t, err)
	for _, path := range []string{outside, dir.Path(SettingsFile), "link/" + SettingsFile, "link/new", "pipe"} {
		for _, verb := range []domain.NodeVerb{domain.NodeRead, domain.NodeWrite} {
			require.True(t, use("rw", domain.NodeRequest{Verb: verb, Path: path}).IsError, "%s %s", verb, path)
		}
	}
	long := "a" + strings.Repeat("é", link.MaxOutputBytes/2)
	write := domain.NodeRequest{Verb: domain.NodeWrite, Path: "a/b", Content: long}
	require.True(t, use("ro", write).IsError)
	require.False(t, use("rw", write).IsError)
	require.Contains(t, use("ro", domain.NodeRequest{Verb: domain.NodeRead, Path: "a/b"}).Text, fmt.Sprintf("%s; go on with offset %d]", domain.Hash(long), len(long)-2))
	write.Content = "short"
	require.Contains(t, use("rw", write).Text, "Read it first")
	write.Replaces = domain.Hash(long)
	require.False(t, use("rw", write).IsError)
	require.True(t, use("rw", write).IsError, "the content has changed")
	require.Equal(t, "b", use("ro", domain.NodeRequest{Verb: domain.NodeRead, Path: "a"}).Text)
}

func TestNoOrderOfMessagesAndRestartsRunsACallTwice(t *testing.T) {
	dir, files, hashes := machine(t, `commands: [{name: count, dir: FILES, arguments: true, run: [sh, -c, 'echo >> $0']}]`)
	records, err := openLedger(dir)
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		const restart link.Kind = "restart"
		id := domain.NewID()
		kinds := rapid.SliceOfN(rapid.SampledFrom([]link.Kind{link.Start, link.Start, link.Collect, link.Stop, link.Stored, restart}), 1, 5).Draw(t, "messages")
		boot := func() (*calls, context.Context, func()) {
			ctx, cancel := context.WithCancel(context.Background())
			node := &calls{home: dir, ledger: records, logger: slog.New(slog.DiscardHandler), running: map[string]context.CancelFunc{}, report: func(string, domain.NodeResult) {}}
			return node, ctx, cancel
		}
		node, ctx, kill := boot()
		for _, kind := range kinds {
			node.hear(ctx, link.Message{Kind: kind, Call: id, Request: domain.NodeRequest{Verb: domain.NodeRun, Hash: hashes["count"], Args: []string{id}}})
			if kind == restart {
				kill()
				node.performing.Wait()
				node, ctx, kill = boot()
			}
		}
		node.performing.Wait()
		kill()
		runs, _ := os.ReadFile(filepath.Join(files, id))
		require.LessOrEqual(t, len(runs), 1)
		if result, _ := records.find(id); strings.HasPrefix(result.Text, "Not run") || kinds[0] == link.Stop || kinds[0] == link.Collect {
			require.Empty(t, runs)
		} else if result.Text == "(no output)" {
			require.Len(t, runs, 1)
		}
	})
}

func TestAClockThatJumpsLosesNoRecordThatIsStillNeeded(t *testing.T) {
	records, err := openLedger(home.Dir(t.TempDir()))
	require.NoError(t, err)
	for call, result := range map[string]domain.NodeResult{"begun": interrupted, "ended": {Text: "done"}, "stored": spent} {
		require.NoError(t, records.record(call, result))
		require.NoError(t, os.Chtimes(records.dir.State(recordName(call)), time.Time{}, time.Unix(60, 0)))
	}
	records.prune()
	records.prune()
	for call, want := range map[string]bool{"begun": true, "ended": true, "stored": false} {
		_, found := records.find(call)
		require.Equal(t, want, found, call)
	}
}
