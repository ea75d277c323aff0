package home

import (
	"context"
	"fmt"
	"os"

	"holdfast/internal/filelock"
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
	if err := os.MkdirAll(d.State("locks"), folderMode); err != nil {
		return nil, fmt.Errorf("lock the home: %w", err)
	}
	return filelock.File(context.Background(), d.State("locks", name))
}
