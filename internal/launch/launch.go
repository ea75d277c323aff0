// Package launch runs `holdfast serve` as a child process that can be crashed,
// for the demo and for tests.
package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"holdfast/internal/home"
	"holdfast/internal/postgres"
)

// passedOn are the only variables that the child inherits, so that it never sees the caller's model keys.
var passedOn = []string{"PATH", "HOME", "TMPDIR", "DOCKER_HOST", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"}

// Environ returns the environment of a child that uses the home.
// Unless extra says otherwise, it neither downloads nor loads an embedding model.
func Environ(dir home.Dir, extra ...string) []string {
	environ := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(passedOn, name)
	})
	return slices.Concat(environ, []string{"HOLDFAST_HOME=" + string(dir), "HOLDFAST_GATEWAY__PORT=0", "HOLDFAST_MEMORY__SEARCH__ENABLED=false"}, extra)
}

// Process is a running gateway.
type Process struct {
	home.Gateway
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start returns once the gateway takes requests. What it prints is appended to logs/output.log in its home.
func Start(ctx context.Context, binary string, dir home.Dir, extraEnviron ...string) (*Process, error) {
	return start(ctx, exec.Command(binary, "serve"), dir, dir.Logs("output.log"), extraEnviron, func(pid int) (home.Gateway, bool) {
		published, err := dir.ReadGateway()
		return published, err == nil && published.PID == pid
	})
}

// StartMember is Start for one process of a cluster. What it prints replaces logs/<role>-<host>.out.
func StartMember(ctx context.Context, binary string, dir home.Dir, role, host string, extraEnviron ...string) (*Process, error) {
	printed := dir.Logs(role + "-" + host + ".out")
	if err := os.RemoveAll(printed); err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, "serve", "--json", "--role", role, "--host-id", host)
	return start(ctx, cmd, dir, printed, extraEnviron, func(pid int) (home.Gateway, bool) {
		said, _ := os.ReadFile(printed)
		for line := range bytes.Lines(said) {
			if announced := (home.Gateway{PID: pid}); json.Unmarshal(line, &announced) == nil && announced.URL != "" {
				return announced, true
			}
		}
		return home.Gateway{}, false
	})
}

func start(ctx context.Context, cmd *exec.Cmd, dir home.Dir, printed string, extraEnviron []string, find func(pid int) (home.Gateway, bool)) (*Process, error) {
	if err := os.MkdirAll(dir.Logs(), 0o700); err != nil {
		return nil, err
	}
	output, err := os.OpenFile(printed, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = Environ(dir, extraEnviron...), output, output
	// In a group of its own, it is stopped by its parent and not by the terminal's Ctrl-C.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start the gateway: %w", err)
	}
	go func() {
		_ = p.cmd.Wait() // Stop reports the exit status.
		close(p.exited)
	}()
	for ticks := time.Tick(10 * time.Millisecond); ; {
		if found, ready := find(p.cmd.Process.Pid); ready {
			p.Gateway = found
			return p, nil
		}
		select {
		case <-ticks:
		case <-p.exited:
			said, _ := os.ReadFile(output.Name())
			return nil, fmt.Errorf("the gateway did not start: %s", strings.TrimSpace(string(said)))
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), p.Stop())
		}
	}
}

// Kill is kill -9. It leaves PostgreSQL orphaned, as a real crash does.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only for a process that has ended.
	<-p.exited
}

// Stop sends SIGTERM and waits. It fails unless the gateway ends cleanly.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	<-p.exited
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("the gateway ended with %s", p.cmd.ProcessState)
	}
	return nil
}

// StopOrphans ends the PostgreSQL that a killed gateway left running in the home.
func StopOrphans(ctx context.Context, dir home.Dir) error {
	server, err := postgres.Start(ctx, postgres.Options{Dir: dir.State("postgres"), LogFile: dir.Logs("postgres.log")})
	if err != nil {
		return err
	}
	return server.Close()
}
