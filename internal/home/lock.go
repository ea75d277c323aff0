package home

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/filelock"
)

// A process that was just killed takes a moment to lose its lock, and one that
// just won it a moment to write its pid.
const (
	lockAttempts = 20
	lockPause    = 25 * time.Millisecond
)

// Lock claims the home until release is called or the process dies. Children
// do not inherit the claim. If another process has it, the error is a
// domain.Conflict that names its pid.
func (d Dir) Lock() (release func(), err error) {
	return claim(d.State("lock"), syscall.LOCK_EX, d.inUse)
}

// Join is Lock for one process of a cluster. It keeps out a single process, and another member with the same role and host id.
func (d Dir) Join(role, host string) (release func(), err error) {
	leaveHome, err := claim(d.State("lock"), syscall.LOCK_SH, d.inUse)
	if err != nil {
		return nil, err
	}
	leaveRole, err := claim(d.State("locks", role+"-"+host), syscall.LOCK_EX, func(holder string) error {
		return domain.Errorf(domain.Conflict, "A %s with the host id %q is already running in %s%s; give this one another with --host-id", role, host, d, holder)
	})
	if err != nil {
		leaveHome()
		return nil, err
	}
	return func() {
		leaveRole()
		leaveHome()
	}, nil
}

func (d Dir) inUse(holder string) error {
	return domain.Errorf(domain.Conflict, "Holdfast is already running in %s%s; stop it first, or name another home with --home", d, holder)
}

func claim(path string, how int, refusal func(holder string) error) (release func(), err error) {
	file, err := openLock(path)
	if err != nil {
		return nil, err
	}
	if err := take(file, how, refusal); err != nil {
		_ = file.Close()
		return nil, err
	}
	return filelock.Releaser(file), nil
}

func take(file *os.File, how int, refusal func(holder string) error) error {
	for range lockAttempts {
		err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			time.Sleep(lockPause)
			continue
		}
		if err == nil {
			err = file.Truncate(0)
		}
		if err == nil && how == syscall.LOCK_EX {
			_, err = fmt.Fprintln(file, os.Getpid())
		}
		if err != nil {
			return fmt.Errorf("lock %s: %w", file.Name(), err)
		}
		return nil
	}
	holder := ""
	content, _ := io.ReadAll(io.LimitReader(file, 32)) // The refusal stands without the pid.
	if pid, err := strconv.Atoi(strings.TrimSpace(string(content))); err == nil {
		holder = fmt.Sprintf(" (pid %d)", pid)
	}
	return refusal(holder)
}

// openLock opens a file that is never removed: two processes could then lock two different files.
func openLock(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, fmt.Errorf("lock the home: %w", err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, fileMode)
	if err != nil {
		return nil, fmt.Errorf("lock the home: %w", err)
	}
	return file, nil
}
