package mcpclient

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const (
	// exitWithin is how long a server has to leave by itself, and again after SIGTERM.
	exitWithin = time.Second
	// keptOutputBytes is more than is shown, so that a secret is scrubbed before anything cuts it.
	keptOutputBytes = 64 << 10
	shownLines      = 6
)

// inherited is all that a server gets of the gateway's environment.
var inherited = []string{"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"}

// process is a server on this machine, with whatever it starts.
type process struct {
	cmd      *exec.Cmd
	stdin    *os.File
	messages *io.PipeReader
	exited   chan struct{}

	mu     sync.Mutex
	output []byte
}

func environment(entry config.MCPServer) (variables []string, _ error) {
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			variables = append(variables, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		value, err := entry.Env[name].Resolve()
		if err != nil {
			return nil, domain.Errorf(domain.Unavailable, "env.%s: %v", name, err)
		}
		variables = append(variables, name+"="+value)
	}
	return variables, nil
}

// launch starts in the home and not the workspace, where the agent could leave an .npmrc or a module for it to load.
func launch(entry config.MCPServer, dir string, variables []string) (*process, error) {
	words := append([]string{entry.Command}, entry.Args...)
	for i, word := range words {
		if expanded, err := home.ExpandTilde(word, os.Environ()); err == nil && strings.HasPrefix(word, "~/") {
			words[i] = expanded
		}
	}
	theirs, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	raw, stdout := io.Pipe()
	messages, filtered := io.Pipe()
	p := &process{cmd: exec.Command(words[0], words[1:]...), stdin: stdin, messages: messages, exited: make(chan struct{})} //nolint:noctx // stop ends it.
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = dir, append([]string{}, variables...), theirs, stdout, p
	p.cmd.SysProcAttr, p.cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, exitWithin
	if err := p.cmd.Start(); err != nil {
		_ = stdin.Close()
		if errors.Is(err, exec.ErrNotFound) {
			return nil, domain.Errorf(domain.Unavailable, "the program %q is not on the gateway's PATH; install it or give its whole path, with any arguments under args", entry.Command)
		}
		return nil, domain.Errorf(domain.Unavailable, "it could not be started: %v", err)
	}
	go func() {
		_ = filtered.CloseWithError(p.filter(raw, filtered))
		_ = raw.Close()
	}()
	go func() {
		_ = p.cmd.Wait() // ending reads the state.
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		close(p.exited)
		_ = stdout.Close()
	}()
	return p, nil
}

// filter passes messages on, and takes a banner or a stray log line for output.
func (p *process) filter(from io.Reader, to io.Writer) error {
	lines := bufio.NewScanner(from)
	for lines.Buffer(nil, maxMessageBytes); lines.Scan(); {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		var message struct {
			Version string `json:"jsonrpc"`
		}
		into := to
		if json.Unmarshal(line, &message) != nil || message.Version == "" {
			into = p
		}
		if _, err := into.Write(slices.Concat(line, []byte("\n"))); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLarge
	}
	return lines.Err()
}

var errTooLarge = domain.Errorf(domain.TooLarge, "it sent a message of more than %d MiB", maxMessageBytes>>20)

func (p *process) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: p.messages, Writer: p.stdin, MaxLineLength: -1}
}

// Write keeps the end of what the server prints.
func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.output = append(p.output, data...); len(p.output) > 2*keptOutputBytes {
		p.output = slices.Clone(p.output[len(p.output)-keptOutputBytes:])
	}
	return len(data), nil
}

// said returns the last lines, less the frames of a stack trace, which would crowd out its message.
func (p *process) said() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var lines []string
	for line := range strings.Lines(string(p.output)) {
		if line = strings.TrimSpace(line); len(line) > 1 && !strings.HasPrefix(line, "at ") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}

func (p *process) ending() string {
	select {
	case <-p.exited:
		return fmt.Sprintf("it ended with %s", p.cmd.ProcessState)
	case <-time.After(exitWithin / 10):
		return "it sent something that is not MCP"
	}
}

func (p *process) stop() {
	_ = p.stdin.Close()
	_ = p.messages.Close()
	for _, next := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-p.exited:
			return
		case <-time.After(exitWithin):
			_ = syscall.Kill(-p.cmd.Process.Pid, next)
		}
	}
	<-p.exited
}
