package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	fastShutdown      = syscall.SIGINT  // roll back, checkpoint and exit
	immediateShutdown = syscall.SIGQUIT // exit now, and recover at the next start

	pollInterval = 5 * time.Millisecond
	stopPatience = 30 * time.Second

	// maxLogSize is the size past which a start sets the log aside.
	maxLogSize = 10 << 20
)

// settings suit one small application on a machine with other work to do.
var settings = []string{
	"listen_addresses=", "unix_socket_directories=.", "unix_socket_permissions=0700", "port=" + port,
	"shared_buffers=32MB", "maintenance_work_mem=32MB", "huge_pages=off", "jit=off",
	"max_parallel_workers_per_gather=0", "autovacuum_max_workers=1",
	"wal_level=minimal", "max_wal_senders=0", "max_logical_replication_workers=0",
	"min_wal_size=32MB", "max_wal_size=256MB",
	"log_checkpoints=off",
	"log_error_verbosity=terse", // an error's detail quotes the row
}

var fastSettings = []string{"fsync=off", "full_page_writes=off", "max_connections=400"}

// postmaster is one run of the server process.
type postmaster struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited is closed
}

// launch starts the server and returns once it takes connections.
func (s *Server) launch(ctx context.Context) (*postmaster, error) {
	if err := s.socket.ensure(); err != nil {
		return nil, err
	}
	folder, err := claim(ctx, s.cluster.dataDir, s.socket.dir())
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	log, logStart, err := openLog(s.options.LogFile)
	if err != nil {
		return nil, fmt.Errorf("open PostgreSQL's log: %w", err)
	}
	defer func() { _ = log.Close() }()

	cmd := s.cluster.command(context.WithoutCancel(ctx), "postgres", folder, serverArguments(s.options.Fast)...)
	cmd.Stdout, cmd.Stderr = log, log
	p, err := spawn(cmd)
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	if err := p.awaitReady(ctx, s.cluster.dataDir); err != nil {
		_ = p.stop()
		said, _ := io.ReadAll(io.NewSectionReader(log, logStart, 2048))
		return nil, fmt.Errorf("start PostgreSQL: %w; %s says:\n%s", err, log.Name(), strings.TrimSpace(string(said)))
	}
	return p, nil
}

func serverArguments(fast bool) []string {
	var args []string
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	if fast {
		for _, setting := range fastSettings {
			args = append(args, "-c", setting)
		}
	}
	return args
}

func spawn(cmd *exec.Cmd) (*postmaster, error) {
	p := &postmaster{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // see processAttributes
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	return p, <-started
}

// awaitReady has no time limit of its own: recovery takes as long as it takes.
func (p *postmaster) awaitReady(ctx context.Context, dataDir string) error {
	for {
		if _, ready, _ := readPIDFile(dataDir); ready {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("it ended (%s)", p.cmd.ProcessState)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// stop ends the server, less gently each time that it does not respond.
func (p *postmaster) stop() error {
	for _, signal := range []syscall.Signal{fastShutdown, immediateShutdown, syscall.SIGKILL} {
		if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
		select {
		case <-p.exited:
			return p.err
		case <-time.After(stopPatience):
		}
	}
	return fmt.Errorf("process %d does not end", p.cmd.Process.Pid)
}

// openLog opens the log for appending, and returns where new lines will start.
func openLog(path string) (*os.File, int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, 0, err
	}
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > maxLogSize && os.Rename(path, path+".1") == nil {
		size = 0
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return file, size, err
}
