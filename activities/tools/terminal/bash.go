package terminal

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/activities/tools"
	"holdfast/activities/tools/commands"
	"holdfast/internal/domain"
	"holdfast/internal/egress/relay"
	"holdfast/internal/shell"
)

const (
	maxVariables = 200
	maxDirBytes  = 1024
)

var (
	//go:embed scripts/bash.sh
	bashScript string

	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,127}$`)
	// shellsOwn are variables that change how the shell reads a command, or that it evaluates when they are set.
	shellsOwn = regexp.MustCompile(`^(BASH.*|COMP_.*|HIST.*|LC_.*|PS[0-4]|ENV|IFS|CDPATH|FPATH|GLOB.*|EXECIGNORE|POSIXLY_CORRECT|SHELLOPTS|` +
		`OPTIND|S?RANDOM|SECONDS|LINENO|MAILCHECK|TMOUT|(OLD)?PWD|SHLVL|_|hf_.*|HOLDFAST_.*)$`)
	plainPath = regexp.MustCompile(`^[\w./-]+$`)
	usesPath  = regexp.MustCompile(`\$\{?#?PATH\b|\bwhich\b`)
)

type bashInput struct {
	Command string `json:"command"`
}

// persistentShell starts a new shell for each call, and carries the folder and exported variables over.
//
// Earlier state never makes the guard's reading false. The folder is written into the command that the
// guard reads. Variables reach programs only in a command that the guard already takes to be able to do anything.
type persistentShell struct{ base }

func (persistentShell) Spec() domain.ToolSpec {
	return tools.SpecFor[bashInput]("bash", "Run a command in a sandboxed shell that keeps its folder, exported variables and venv between calls.")
}

func (p persistentShell) Describe(ctx context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[bashInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if err := commands.CheckCommand(in.Command); err != nil {
		return domain.Action{}, err
	}
	state, err := p.store.ShellState(ctx, run.ConversationID)
	if err != nil {
		return domain.Action{}, err
	}
	command, summary := in.Command, "Run a command in the sandbox's shell"
	if state.Dir != "" {
		command = "cd " + quoteIfNeeded(state.Dir) + "; " + command
	}
	if slices.Contains(state.Variables, "PATH") && usesPath.MatchString(in.Command) && !getsEnvironment(command) {
		// It asks about a changed PATH, under which no program is known to be what it seems.
		command = "export PATH; " + command
	}
	if len(state.Variables) > 0 && getsEnvironment(command) {
		summary += ", with " + domain.Clip(strings.Join(state.Variables, ", "), 300) + " as set earlier"
	}
	return p.DescribeCommand(ctx, run, summary, command)
}

// getsEnvironment is false for a command that the guard has proved read-only, or whose paths it has followed.
func getsEnvironment(command string) bool {
	analysis := shell.Analyze(command)
	return analysis.Opaque && !analysis.ReadOnly
}

func quoteIfNeeded(name string) string {
	if plainPath.MatchString(name) {
		return name
	}
	return wrapper.Quote(name)
}

func (p persistentShell) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	state, err := p.store.ShellState(ctx, call.Run.ConversationID)
	if err != nil {
		return tools.Result{}, err
	}
	var notice string
	if state.Place != call.Effect.Place && len(state.Variables) > 0 {
		notice = "[This is a new sandbox, so these variables are no longer set: " + strings.Join(state.Variables, ", ") + ".]\n"
		state.Variables = nil
	}
	state.Place = call.Effect.Place
	mark := "shell-state-" + domain.ShortID(call.Effect.ID)
	result, err := p.runScript(ctx, call, shellScript(call.Action.Command, mark, state), func(result *sandbox.Result) {
		takeReport(&result.Kept, mark, new(domain.ShellState))
		takeReport(&result.Output, mark, &state)
		result.Output = notice + result.Output
	})
	if err != nil {
		return result, err
	}
	return result, p.store.SaveShellState(ctx, call.Run, state)
}

func shellScript(command, mark string, state domain.ShellState) string {
	var whole string
	if getsEnvironment(command) {
		whole = "yes"
	}
	named := slices.DeleteFunc(slices.Clone(state.Variables), func(name string) bool {
		return name == "PATH" || !strings.Contains(command, "$"+name) && !strings.Contains(command, "${"+name) && !strings.Contains(command, "${#"+name)
	})
	script := assignments("hf_mark", mark, "hf_dir", state.Dir, "hf_whole", whole, "hf_variables", strings.Join(state.Variables, " "), "hf_named", strings.Join(named, " ")) +
		"hf_command=$1 hf_token=$" + relay.TokenVariable + "\nshift\n" + bashScript
	return "shell=sh\n! command -v bash >/dev/null || shell=bash\nexec $shell -c " + wrapper.Quote(script) + " $shell " + wrapper.Quote(command)
}

// takeReport cuts the script's report out of the output. The command could have forged it, so it is
// checked as any input is. Without one, as after a kill or an exec, the state stays as it was.
func takeReport(output *string, mark string, state *domain.ShellState) {
	start := strings.LastIndex(*output, "\n"+mark+"\t")
	if start < 0 {
		return
	}
	report, rest, whole := strings.Cut((*output)[start+len(mark)+2:], "\t"+mark)
	if !whole {
		return
	}
	*output = (*output)[:start] + rest
	names, dir, _ := strings.Cut(report, "\t")
	variables := slices.DeleteFunc(strings.Fields(names), func(name string) bool { return !variableName.MatchString(name) || shellsOwn.MatchString(name) })
	slices.Sort(variables)
	variables = slices.Compact(variables)
	state.Variables, state.Dir = variables[:min(len(variables), maxVariables)], ""
	if path.IsAbs(dir) && len(dir) <= maxDirBytes && !strings.ContainsFunc(dir, unicode.IsControl) {
		state.Dir = dir
	}
}
