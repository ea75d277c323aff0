// Package filelock makes goroutines and processes take turns. A lock ends with its process.
//
// Each function waits until it has the lock, or returns the context's error. unlock may be called twice.
package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"holdfast/internal/sleep"
)

const tryAgainIn = 5 * time.Millisecond

// Folder locks a folder that exists, and leaves nothing in it.
func Folder(ctx context.Context, path string) (unlock func(), err error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return hold(ctx, folder, syscall.LOCK_EX)
}

// File locks a file that it makes if need be, in a folder that exists.
// Never remove one: two processes could then lock two different files.
func File(ctx context.Context, path string) (unlock func(), err error) {
	return lockFile(ctx, path, syscall.LOCK_EX)
}

// Shared is File for readers, who wait only for a writer.
func Shared(ctx context.Context, path string) (unlock func(), err error) {
	return lockFile(ctx, path, syscall.LOCK_SH)
}

func lockFile(ctx context.Context, path string, how int) (unlock func(), err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return hold(ctx, file, how)
}

func hold(ctx context.Context, file *os.File, how int) (unlock func(), err error) {
	if ctx.Done() != nil {
		// Nothing can end a wait in the kernel.
		how |= syscall.LOCK_NB
	}
	for {
		err := syscall.Flock(int(file.Fd()), how)
		if err == nil {
			return Releaser(file), nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
			err = sleep.For(ctx, tryAgainIn)
		}
		if err != nil {
			_ = file.Close()
			return nil, &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		}
	}
}

// Releaser returns the function that unlocks and closes a locked file.
func Releaser(file *os.File) (unlock func()) {
	return sync.OnceFunc(func() {
		// Closing is not enough while a child between fork and exec shares the file.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	})
}
