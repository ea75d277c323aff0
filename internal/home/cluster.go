package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// HostState returns the folder for what only one worker's machine can use, such as pids and sockets.
// A single process has no host, and uses state/ itself.
func (d Dir) HostState(host string) string {
	if host == "" {
		return d.State()
	}
	return d.State("hosts", host)
}

// Exclusive waits until no other holder of the name is left, in this process or any other.
// It is for work as short as comparing a file and replacing it.
func (d Dir) Exclusive(name string) (unlock func(), err error) {
	file, err := openLock(d.State("locks", name))
	if err != nil {
		return nil, err
	}
	for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", file.Name(), err), file.Close())
	}
	return releaser(file), nil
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
