package tunnel

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const exitWithin = 3 * time.Second

// run passes each line that the program prints to hear, and returns once it and its children have ended.
func (p program) run(ctx context.Context, hear func(line string)) error {
	// A tunnel that outlived a killed gateway would publish whatever took the port next. So the
	// program joins the process group of a shell, which ends the group when our end of a pipe closes.
	tether := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", "trap '' TERM; read _; kill 0; sleep 3; kill -9 0")
	tether.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := tether.StdinPipe(); err != nil {
		return err
	}
	if err := tether.Start(); err != nil {
		return fmt.Errorf("start a shell: %w", err)
	}
	group := tether.Process.Pid
	defer func() {
		_ = syscall.Kill(-group, syscall.SIGKILL)
		_ = tether.Wait()
	}()

	output, printed := io.Pipe()
	cmd := exec.CommandContext(ctx, p.command[0], p.command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = p.environ(os.Environ()), printed, printed
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true, Pgid: group}, exitWithin
	cmd.Cancel = func() error { return syscall.Kill(-group, syscall.SIGTERM) }
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(cmd.Run(), printed.Close()) }()
	// A line past the buffer's size comes in parts.
	for lines := bufio.NewReaderSize(output, 64<<10); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return <-ended
		}
		hear(string(line))
	}
}
