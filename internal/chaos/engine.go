package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	docker "github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/sleep"
)

// Engine is a Docker engine that belongs to one run. It has its own folders, socket, and
// network and mount namespaces, so that it can be killed beside an engine that is in use.
type Engine struct {
	dir, host string
	api       *docker.Client
	process   *os.Process
	exited    chan struct{}
}

// StartEngine starts an engine that holds the sandbox's image, or says why this machine cannot. The test's end removes it.
func StartEngine(t testing.TB) (*Engine, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("a private Docker engine needs root")
	}
	for _, program := range []string{"dockerd", "unshare"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("a private Docker engine needs %s", program)
		}
	}
	// A test's own folder is too deep for the engine's sockets.
	dir, err := os.MkdirTemp("", "chaos")
	if err != nil {
		return nil, err
	}
	e := &Engine{dir: dir, host: "unix://" + filepath.Join(dir, "docker.sock")}
	t.Cleanup(func() {
		e.end(syscall.SIGTERM)
		e.endShims()
		require.NoError(t, os.RemoveAll(dir))
	})
	if e.api, err = docker.NewClientWithOpts(docker.WithHost(e.host), docker.WithAPIVersionNegotiation()); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = e.api.Close() })
	if err := os.WriteFile(filepath.Join(dir, "daemon.json"), []byte("{}"), 0o600); err != nil {
		return nil, err
	}
	if err := e.start(t.Context()); err != nil {
		return nil, err
	}
	if err := importBusyBox(t.Context(), e.api); err != nil {
		return nil, err
	}
	return e, nil
}

// start tries again if the engine gives up, as it does while a killed one's containerd is still ending.
func (e *Engine) start(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, gatewaytest.Patience)
	defer cancel()
	for range 3 {
		if err = e.launch(ctx); err == nil || sleep.For(ctx, time.Second) != nil {
			break
		}
	}
	return err
}

func (e *Engine) launch(ctx context.Context) error {
	in := func(name string) string { return filepath.Join(e.dir, name) }
	log, err := os.Create(in("log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	_ = os.Remove(in("pid")) // Only a killed engine leaves one.
	namespace := filepath.Base(e.dir)
	cmd := exec.Command("unshare", "--net", "--mount", "dockerd", "--host", e.host, "--config-file", in("daemon.json"),
		"--data-root", in("data"), "--exec-root", in("exec"), "--pidfile", in("pid"),
		"--containerd-namespace", namespace, "--containerd-plugins-namespace", namespace+"-plugins",
		"--bridge", "none", "--iptables=false", "--ip-forward=false", "--ip-masq=false")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	e.process, e.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // The log says why.
		close(exited)
	}()
	for {
		if _, err := e.api.Ping(ctx); err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
			e.end(syscall.SIGKILL)
		}
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("the private Docker engine did not start: %s", said[max(0, len(said)-1000):])
	}
}

func (e *Engine) end(signal syscall.Signal) {
	if e.process != nil {
		_ = e.process.Signal(signal) // It fails only for a process that has ended.
		<-e.exited
	}
}

// endShims ends what this engine forgot: a kill while it starts a container leaves that container's shim running.
func (e *Engine) endShims() {
	ours := []byte("\x00-address\x00" + e.dir + "/")
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		line, _ := os.ReadFile(file) // Some have ended since.
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); err == nil && bytes.Contains(line, ours) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func (e *Engine) restart(ctx context.Context, signal syscall.Signal) error {
	e.end(signal)
	return e.start(ctx)
}
