package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// nearest returns the home or, if that is yet to be made, the closest folder above it.
func (d Dir) nearest() string {
	path := string(d)
	for _, err := os.Stat(path); err != nil && path != filepath.Dir(path); _, err = os.Stat(path) {
		path = filepath.Dir(path)
	}
	return path
}

// FreeBytes returns how much this user may still write to the home's disk, and whether that is known.
func (d Dir) FreeBytes() (uint64, bool) {
	var disk syscall.Statfs_t
	if syscall.Statfs(d.nearest(), &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return disk.Bavail * uint64(disk.Bsize), true
}

// NeedRoom returns an error that says what to do unless that many bytes are free.
func (d Dir) NeedRoom(bytes uint64) error {
	if free, known := d.FreeBytes(); known && free < bytes {
		return fmt.Errorf("the disk that holds %s is full: %d MiB are free, and Holdfast needs %d. Free some space", d, free>>20, bytes>>20)
	}
	return nil
}

// Writable tries a write, which it undoes, and returns an error that says what to do if that fails.
// A read-only home is fine while the folders that Holdfast writes to are mounted writable.
func (d Dir) Writable() error {
	folder := Dir(d.State()).nearest()
	probe, err := os.CreateTemp(folder, ".draft-*")
	if err == nil {
		_, err = probe.WriteString("probe")
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not write to %s. Run Holdfast as its owner, make it writable, or name another home with --home", folder)
	case DiskAdvice(err) != "":
		return fmt.Errorf("nothing can be written to %s. %s", folder, DiskAdvice(err))
	}
	return fmt.Errorf("write to the home: %w", err)
}

// DiskAdvice says what to do about an error that a full or read-only disk caused, and is empty for any other.
func DiskAdvice(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "The disk is full; free some space and try again"
	case errors.Is(err, syscall.EROFS):
		return "The disk is mounted read-only; mount it writable, or name another home with --home"
	}
	return ""
}
