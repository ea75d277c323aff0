package cli

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/api/rest/resttest"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// process is a command under way.
type process struct {
	t              *testing.T
	stdout, stderr screen
	keys           io.Writer
	interrupts     chan os.Signal
	code           chan int
}

// start runs a command on piped input, or with stdin nil, at a terminal.
func start(t *testing.T, dir home.Dir, stdin io.Reader, args ...string) *process {
	p := &process{t: t, interrupts: make(chan os.Signal, 1), code: make(chan int, 1)}
	globals := &Globals{terminal: stdin == nil, catchInterrupts: func() (<-chan os.Signal, func()) { return p.interrupts, func() {} }}
	if stdin == nil {
		reader, writer := io.Pipe()
		t.Cleanup(func() { _ = writer.Close() })
		stdin, p.keys = reader, writer
	}
	root := globals.root("1.2.3", nil)
	root.SetArgs(append(args, "--home", string(dir)))
	root.SetIn(stdin)
	root.SetOut(&p.stdout)
	root.SetErr(&p.stderr)
	go func() { p.code <- execute(t.Context(), root) }()
	return p
}

func (p *process) enter(line string) {
	_, err := io.WriteString(p.keys, line+"\n")
	require.NoError(p.t, err)
}

func (p *process) sees(text string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		assert.Contains(c, p.stdout.String()+p.stderr.String(), text)
	}, resttest.Patience, 5*time.Millisecond)
}

// exits waits for the exit code, and returns standard output.
func (p *process) exits(code int) string {
	p.t.Helper()
	select {
	case got := <-p.code:
		require.Equal(p.t, code, got, p.stderr.String())
	case <-time.After(resttest.Patience):
		require.Fail(p.t, "the command did not end", p.stderr.String())
	}
	return p.stdout.String()
}

func noInput() io.Reader { return strings.NewReader("") }

func TestWithoutAGatewayCommandsSayHowToStartOne(t *testing.T) {
	t.Parallel()
	crashed := resttest.New(t, resttest.Options{})
	crashed.Stop()
	unused := home.Dir(t.TempDir() + "/unused")
	for _, dir := range []home.Dir{unused, crashed.Home} {
		for _, args := range [][]string{{"chat", "-m", "hi"}, {"runs"}, {"approvals", "--json"}, {"open"}} {
			p := start(t, dir, noInput(), args...)
			require.Empty(t, p.exits(1))
			require.Contains(t, p.stderr.String(), "`holdfast serve`")
		}
	}
	require.Contains(t, start(t, unused, noInput(), "--help").exits(0), "approvals")
	require.JSONEq(t, `{"version":"1.2.3"}`, start(t, unused, noInput(), "version", "--json").exits(0))
	require.NoDirExists(t, string(unused))
}

func TestMistakesFailAndSayWhatToDo(t *testing.T) {
	t.Parallel()
	g := resttest.New(t, resttest.Options{})
	for args, says := range map[string]string{
		"chta": "chat", "runs shwo": "holdfast runs --help", "runs --colour": "holdfast runs --help", "approvals approve": "holdfast approvals list",
		"runs show x": "no run", "runs --state done": "completed", "chat hello": "-m", "chat --message=": "empty",
		"runs --limit -1": "holdfast: limit: expected", "agents tree": "holdfast runs list", "channels reject": "holdfast channels pairings",
		"users link ada": "`holdfast users link ID CHANNEL IDENTIFIER`", "config set a b c": "`holdfast config set KEY [VALUE]`", "spaces post a": "ID TEXT...",
		"rules backtest " + g.Home.Path("AGENTS.md"): "AGENTS.md:",
	} {
		p := start(t, g.Home, noInput(), strings.Fields(args)...)
		require.Empty(t, p.exits(1))
		require.Contains(t, p.stderr.String(), says)
	}
	require.Equal(t, "No runs.\n", start(t, g.Home, noInput(), "runs", "--state", "Failed", "--kind", "TURN").exits(0))
	require.Equal(t, "No approvals.\n", start(t, g.Home, noInput(), "approvals", "--state", "All").exits(0))
}

// A group's bare name runs one of its commands with no arguments, so that one must take none.
func TestEveryGroupRunsACommandWithoutArguments(t *testing.T) {
	t.Parallel()
	defaults := 0
	for _, cmd := range Root("1.2.3").Commands() {
		if name := cmd.Annotations[defaultCommand]; name != "" {
			inner, _, err := cmd.Find([]string{name})
			require.NoError(t, err)
			require.NoError(t, inner.ValidateArgs(nil), cmd.Name())
			defaults++
		}
	}
	require.Greater(t, defaults, 30)
}

func TestApprovalsAreListedShownAndDecided(t *testing.T) {
	t.Parallel()
	g := resttest.New(t, resttest.Options{})
	run := func(code int, args ...string) string { return start(t, g.Home, noInput(), args...).exits(code) }
	id := g.Send("write").Ask(1)
	require.Regexp(t, id+` +pending .* write_file +Create /workspace/a.txt`, run(0, "approvals"))
	require.Regexp(t, `(?s)ask-writes.*May I create.*"path": "a.txt".*\+hi`, run(0, "approvals", "show", id))
	require.Contains(t, run(0, "approvals", "deny", id, "--reason", "not now"), "is denied")
	run(1, "approvals", "approve", id)
	require.Equal(t, "No pending approvals.\n", run(0, "approvals", "list"))
	var all client.List[client.Approval]
	require.NoError(t, json.Unmarshal([]byte(run(0, "approvals", "--state", "all", "--json")), &all))
	require.Equal(t, "not now", all.Items[0].Reason)
	require.Contains(t, run(0, "open"), g.URL+"/sign-in?code=")
}

func TestARunReadsAsAStory(t *testing.T) {
	t.Parallel()
	g := resttest.New(t, resttest.Options{})
	turn := g.Send("Write \x1b]0;title\a it")
	turn.Ask(1)
	turn.Append(domain.StepClassified, json.RawMessage(`{"action":{"tool":"write_file"},"classification":{"operation_type":"write_local","description":"Writes.","by":"code"}}`))
	turn.Append(domain.StepVerdict, json.RawMessage(`{"verdict":"ask","findings":[{"check":"rules","rule":"ask-writes","verdict":"ask","reason":"It writes."}]}`))
	turn.Append("future.step", map[string]int{"answer": 42})
	require.Contains(t, start(t, g.Home, noInput(), "runs", "cancel", string(turn.ID)).exits(0), "is cancelled")
	require.Regexp(t, string(turn.ID)+` +cancelled`, start(t, g.Home, noInput(), "runs").exits(0))
	shown := start(t, g.Home, noInput(), "runs", "show", string(turn.ID)).exits(0)
	for _, part := range []string{
		`│ Write \u001b]0;title\u0007 it`, `→ write_file {"content":"hi"`, "write_file is write_local (by code)",
		"rules ask-writes (ask): It writes.", "future.step", `{"answer":42}`, "write_file failed", "run.cancelled",
	} {
		require.Contains(t, shown, part)
	}
}

func TestNoTextCanSteerTheTerminal(t *testing.T) {
	t.Parallel()
	runes := rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\x1b\r\n\b\x7f\u009b\u202e\\")))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(runes).Draw(t, "text")
		for _, r := range Safe(text + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))) {
			require.False(t, unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e', "%U", r)
		}
		var printed strings.Builder
		var decoded string
		printTo(&printed).json(text)
		require.NoError(t, json.Unmarshal([]byte(printed.String()), &decoded))
		require.Equal(t, text, decoded)
	})
}
