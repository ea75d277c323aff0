// Package atomicfile replaces a file in one step, so that a crash or a power cut leaves the old content or the new.
//
// A link at the file's name is replaced, not followed; Target gives the name to write instead.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Options say how a file is made.
type Options struct {
	// Mode is the file's exact permissions.
	Mode fs.FileMode
	// Umask lets the process's umask narrow Mode, as it does for any new file.
	Umask bool
	// Draft names the draft, in the file's folder. Empty means ".draft-" and random letters.
	// Whatever has the name is removed first, so writers that share one must take turns, and their crashes leave no pile.
	Draft string
	// LoseOnPowerCut skips the syncs, for a file that can be made again.
	LoseOnPowerCut bool
}

// Write replaces the file at path, whose folder must exist.
func Write(path string, content []byte, options Options) error {
	return write(host{}, path, content, options)
}

// WriteIn is Write for a name that may not lead out of root.
func WriteIn(root *os.Root, name string, content []byte, options Options) error {
	return write(root, name, content, options)
}

func write(in tree, name string, content []byte, options Options) error {
	draft, err := begin(in, name, options)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	return draft.Commit()
}

// Draft is a file's next content. Its user defers Discard, and commits at most once.
type Draft struct {
	in           tree
	file         *os.File
	name, target string
	synced       bool
}

// Begin starts a draft of the file at path, for content that is streamed, or checked before it counts.
func Begin(path string, options Options) (*Draft, error) { return begin(host{}, path, options) }

// BeginIn is Begin for a name that may not lead out of root.
func BeginIn(root *os.Root, name string, options Options) (*Draft, error) {
	return begin(root, name, options)
}

func begin(in tree, target string, options Options) (*Draft, error) {
	name := folderOf(target) + cmp.Or(options.Draft, ".draft-"+rand.Text())
	if options.Draft != "" {
		_ = in.Remove(name) // If something stays, creating the draft fails.
	}
	file, err := in.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, options.Mode)
	if err != nil {
		return nil, err
	}
	d := &Draft{in: in, file: file, name: name, target: target, synced: !options.LoseOnPowerCut}
	d.keepOwner()
	if !options.Umask {
		// Removable drives may have no modes, and the draft is no wider than asked.
		if err := file.Chmod(options.Mode); err != nil && !unsupported(err) {
			d.Discard()
			return nil, err
		}
	}
	return d, nil
}

// keepOwner stops an edit by root from locking a file's owner out. Nobody else may give a file away, so a refusal is no failure.
func (d *Draft) keepOwner() {
	if old, err := d.in.Lstat(d.target); err == nil && old.Mode().IsRegular() {
		if owner, known := old.Sys().(*syscall.Stat_t); known {
			_ = d.file.Chown(int(owner.Uid), int(owner.Gid))
		}
	}
}

// Name is where the draft can be read until it is committed or discarded.
func (d *Draft) Name() string { return d.name }

// Write adds to the draft.
func (d *Draft) Write(content []byte) (int, error) { return d.file.Write(content) }

// Sync does the slow part of a commit early, for a caller that takes a last look at the old file.
func (d *Draft) Sync() error {
	if !d.synced {
		return nil
	}
	return d.file.Sync()
}

// Commit puts the draft in the file's place. Only if the folder then fails to sync is the file changed despite an error.
func (d *Draft) Commit() error { return d.publish(d.in.Rename) }

// CommitNew is Commit for a name that must be free. It returns fs.ErrExist if another writer was first.
func (d *Draft) CommitNew() error {
	return d.publish(func(draft, target string) error {
		// Unlike a rename, a link loses the race against another writer.
		if d.in.Link(draft, target) == nil {
			return d.in.Remove(draft)
		}
		if _, err := d.in.Lstat(target); err == nil {
			return &fs.PathError{Op: "create", Path: target, Err: fs.ErrExist}
		}
		// Some shared and removable drives have no hard links.
		return d.in.Rename(draft, target)
	})
}

func (d *Draft) publish(move func(draft, target string) error) error {
	if err := errors.Join(d.Sync(), d.file.Close()); err != nil {
		return err
	}
	if err := move(d.name, d.target); err != nil {
		return err
	}
	if d.name = ""; !d.synced {
		return nil
	}
	return syncFolder(d.in, folderOf(d.target)+".")
}

// Discard removes a draft that was not committed.
func (d *Draft) Discard() {
	if d.name != "" {
		_, _ = d.file.Close(), d.in.Remove(d.name)
		d.name = ""
	}
}

// Target is the file that a path leads to, or the path if there is none yet.
func Target(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// folderOf keeps the separator and cleans nothing, since ".." after a link is not where it seems.
func folderOf(name string) string {
	folder, _ := filepath.Split(name)
	return folder
}
