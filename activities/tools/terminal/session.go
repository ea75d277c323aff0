package terminal

import (
	"cmp"
	"context"
	_ "embed" // for the script
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"holdfast/activities/sandbox"
	"holdfast/activities/sandbox/wrapper"
	"holdfast/activities/tools"
	"holdfast/internal/domain"
)

const (
	maxSessions = 8
	// maxInputBytes is what a terminal takes as one line.
	maxInputBytes  = 4000
	maxReadBytes   = 60_000
	maxWaitSeconds = 60
)

var (
	//go:embed scripts/session.sh
	sessionScript string

	sessionID = regexp.MustCompile(`^[0-9a-f]{12}$`)
	// controls are escape sequences and other characters that only a screen understands.
	controls = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(\a|\x1b\\)|[\x00-\x08\x0b-\x1f]`)
)

// Session describes a terminal session in a result's data.
type Session struct {
	ID        string `json:"id"`
	Shell     string `json:"shell"`
	Cwd       string `json:"cwd"`
	CreatedAt int64  `json:"created_at"`
	IsAlive   bool   `json:"is_alive"`
}

type sessionInput struct {
	Action  string `json:"action" jsonschema:"create, write, read, kill or list"`
	Session string `json:"session,omitempty"`
	Command string `json:"command,omitempty" jsonschema:"create: the program; a shell by default"`
	Cwd     string `json:"cwd,omitempty"`
	Input   string `json:"input,omitempty" jsonschema:"write: keys to type; end a line with \\n"`
	Wait    *int   `json:"wait,omitempty" jsonschema:"Seconds to collect output; default 1"`
}

// sessions makes each action one sandbox command, so that a retry re-attaches and nothing is typed or read twice.
type sessions struct{ base }

func (sessions) Spec() domain.ToolSpec {
	return tools.SpecFor[sessionInput]("terminal", "Drive an interactive program, such as a REPL, on a terminal in the sandbox.")
}

func (s sessions) Describe(ctx context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[sessionInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	if err := in.check(); err != nil {
		return domain.Action{}, err
	}
	// Nobody knows what a program makes of its input. Behind eval, the guard
	// still finds paths and dangers in the text, but proves nothing and grants no prefix.
	switch in.Action {
	case "create":
		command := cmp.Or(in.Command, "sh -i")
		if in.Cwd != "" {
			command = "cd " + quoteIfNeeded(in.Cwd) + "; " + command
		}
		return s.DescribeCommand(ctx, run, "Start a program on a terminal in the sandbox", "eval "+wrapper.Quote(command))
	case "write":
		return s.DescribeCommand(ctx, run, "Type into the terminal session "+in.Session, "eval "+wrapper.Quote(in.Input))
	case "kill":
		return domain.Action{Summary: "End the terminal session " + in.Session, Operation: domain.Execute, Settled: true}, nil
	default:
		return domain.Action{Summary: "Look at the sandbox's terminal sessions", Operation: domain.ReadLocal, Settled: true}, nil
	}
}

func (in sessionInput) check() error {
	switch in.Action {
	case "create", "list":
	case "write", "read", "kill":
		if !sessionID.MatchString(in.Session) {
			return domain.Errorf(domain.Invalid, "Give session as the id that create returned. The action list shows them.")
		}
	default:
		return domain.Errorf(domain.Invalid, "The action is one of create, write, read, kill and list.")
	}
	switch {
	case (in.Action == "write") != (in.Input != ""), in.Action != "create" && in.Command+in.Cwd != "":
		return domain.Errorf(domain.Invalid, "write needs input, and only write takes it. Only create takes command and cwd.")
	case len(in.Input) > maxInputBytes:
		return domain.Errorf(domain.TooLarge, "At most %d bytes can be typed at once. Put longer text in a file.", maxInputBytes)
	case strings.ContainsRune(in.Input+in.Command+in.Cwd, 0):
		return domain.Errorf(domain.Invalid, "A NUL character cannot be sent.")
	case in.Wait != nil && (*in.Wait < 1 || *in.Wait > maxWaitSeconds):
		return domain.Errorf(domain.Invalid, "wait is 1 to %d seconds.", maxWaitSeconds)
	}
	return nil
}

func (s sessions) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[sessionInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	if in.Action == "create" {
		in.Session = domain.ShortID(call.Effect.ID)
	}
	script := assignments(
		"action", in.Action, "session", in.Session, "program", in.Command, "cwd", cmp.Or(in.Cwd, "."), "input", in.Input,
		"seconds", strconv.Itoa(*cmp.Or(in.Wait, new(1))), "read_bytes", strconv.Itoa(maxReadBytes), "max_sessions", strconv.Itoa(maxSessions),
	) + sessionScript
	var output string
	result, err := s.runScript(ctx, call, script, func(result *sandbox.Result) {
		result.Output = controls.ReplaceAllString(result.Output, "")
		output = result.Output
	})
	if err != nil || result.IsError {
		return result, err
	}
	result.Data = map[string]any{"session_id": in.Session}
	switch in.Action {
	case "create":
		result.Text = "Started the terminal session " + in.Session + ".\n" + output
	case "kill":
		result.Text = "Ended the terminal session " + in.Session + "."
	case "list":
		result.Text, result.Data = cmp.Or(output, "There are no terminal sessions."), map[string]any{"sessions": parseSessions(output)}
	default:
		result.Text = cmp.Or(output, "(No new output.)")
	}
	return result, nil
}

func parseSessions(listing string) []Session {
	found := []Session{}
	for line := range strings.Lines(listing) {
		if fields := strings.SplitN(strings.TrimSpace(line), "\t", 5); len(fields) == 5 {
			created, _ := strconv.ParseInt(fields[2], 10, 64) // A program in the box may have garbled it.
			found = append(found, Session{ID: fields[0], IsAlive: fields[1] == "running", CreatedAt: created, Cwd: fields[3], Shell: fields[4]})
		}
	}
	return found
}
