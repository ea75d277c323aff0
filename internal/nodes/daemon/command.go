package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/nodes/link"
)

// tether kills the command's process group when the pipe on descriptor 3 closes, as it does however the node ends.
const tether = `( (trap '' HUP INT TERM; read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`

var usualVariables = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"}

var errTimedOut = errors.New("timed out")

// run gives the arguments to the program as they are: no shell reads them, unless the program is one.
func (c command) run(ctx context.Context, args []string) domain.NodeResult {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout.Std(), errTimedOut)
	defer cancel()
	watched, held, err := os.Pipe()
	if err != nil {
		return notRun("%v", err)
	}
	defer func() { _, _ = watched.Close(), held.Close() }()

	var output ends
	cmd := exec.CommandContext(ctx, "/bin/sh", slices.Concat([]string{"-c", tether, c.Name}, c.Run, args)...)
	cmd.Dir, cmd.Env = cmp.Or(c.Dir, os.Getenv("HOME")), []string{}
	for _, name := range slices.Concat(usualVariables, c.Env) {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, []*os.File{watched}
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return notRun("%v", err)
	}
	_ = cmd.Wait() // The process's state says more.

	text := cmp.Or(output.String(), "(no output)")
	switch state := cmd.ProcessState; {
	case state.Success():
		return domain.NodeResult{Text: text}
	case state.Exited() || ctx.Err() == nil:
		return domain.NodeResult{IsError: true, Text: fmt.Sprintf("%s\n[%s]", text, state)}
	case errors.Is(context.Cause(ctx), errTimedOut):
		return domain.NodeResult{IsError: true, Text: fmt.Sprintf("%s\n[killed after %s, the node's limit for this command]", text, c.Timeout)}
	}
	return domain.NodeResult{Unknown: true, Text: "The command was killed part-way, because it or its node was stopped."}
}

// ends keeps the start and the end of an output.
type ends struct {
	head, tail []byte
	total      int
}

func (e *ends) Write(p []byte) (int, error) {
	const half = link.MaxOutputBytes / 2
	e.total += len(p)
	room := min(len(p), half-len(e.head))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	e.tail = e.tail[max(0, len(e.tail)-half):]
	return len(p), nil
}

func (e *ends) String() string {
	if left := e.total - len(e.head) - len(e.tail); left > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", e.head, left, e.tail)
	}
	return string(e.head) + string(e.tail)
}
