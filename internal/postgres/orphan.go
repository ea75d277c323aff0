package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"holdfast/internal/sleep"
)

const (
	pidFile = "postmaster.pid"

	// orphanPatience is how long the processes of an earlier run get to end.
	orphanPatience = time.Minute
)

// claim returns the data folder, open and locked, once no earlier server uses
// it. Every PostgreSQL process inherits that lock, so it is free exactly when
// all of them have ended. A pid file proves nothing: by now its number may be
// a zombie's or a stranger's.
func claim(ctx context.Context, dataDir, socketDir string) (*os.File, error) {
	folder, err := os.Open(dataDir)
	if err != nil {
		return nil, fmt.Errorf("open the database folder: %w", err)
	}
	if err = evict(ctx, folder, socketDir); err == nil {
		err = removeLockFiles(dataDir)
	}
	if err != nil {
		_ = folder.Close()
		return nil, err
	}
	return folder, nil
}

func evict(ctx context.Context, folder *os.File, socketDir string) error {
	ctx, cancel := context.WithTimeout(ctx, orphanPatience)
	defer cancel()
	for {
		if !stopListener(folder.Name(), socketDir) {
			err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
			if err == nil {
				return nil
			}
			if !errors.Is(err, syscall.EWOULDBLOCK) {
				return fmt.Errorf("lock %s: %w", folder.Name(), err)
			}
		}
		if err := sleep.For(ctx, 4*pollInterval); err != nil {
			return fmt.Errorf("wait for an earlier PostgreSQL to leave %s: %w; end its processes and start again", folder.Name(), err)
		}
	}
}

// stopListener asks the server on our socket to shut down, and reports whether
// there was one.
func stopListener(dataDir, socketDir string) bool {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: filepath.Join(socketDir, socketName)})
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(socket uintptr) {
			// A process in another pid namespace shows as 0, which kill takes to mean our group.
			if pid, err := listenerPID(int(socket), dataDir); err == nil && pid > 1 {
				_ = syscall.Kill(pid, fastShutdown)
			}
		})
	}
	return true
}

func removeLockFiles(dataDir string) error {
	for _, name := range []string{pidFile, socketName + ".lock"} {
		if err := os.Remove(filepath.Join(dataDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("remove a stale lock: %w", err)
		}
	}
	return nil
}

// readPIDFile returns the server's process id and whether it takes connections.
func readPIDFile(dataDir string) (pid int, ready bool, err error) {
	const statusLine = 7
	text, err := os.ReadFile(filepath.Join(dataDir, pidFile))
	if err != nil {
		return 0, false, err
	}
	lines := strings.Split(string(text), "\n")
	pid, err = strconv.Atoi(lines[0])
	return pid, len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready", err
}
