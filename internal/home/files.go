package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"holdfast/internal/atomicfile"
)

const (
	folderMode = 0o700
	fileMode   = 0o600
)

// EnsureFile creates a private file in the home unless something of that name
// is there. After a crash the file is whole or absent.
func (d Dir) EnsureFile(rel string, content []byte) error {
	if !filepath.IsLocal(rel) {
		return fmt.Errorf("create %s: not a path inside the home", rel)
	}
	if exists(d.Path(rel)) {
		return nil
	}
	return writeWhole(d.Path(rel), content, func(draft *atomicfile.Draft) error {
		if err := draft.CommitNew(); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	})
}

// WriteState replaces a private file in state/ in one step.
func (d Dir) WriteState(name string, content []byte) error {
	return writeWhole(d.State(name), content, (*atomicfile.Draft).Commit)
}

func writeWhole(path string, content []byte, commit func(*atomicfile.Draft) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("write %s: %w", path, err)
		}
	}()
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	draft, err := atomicfile.Begin(path, atomicfile.Options{Mode: fileMode})
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	return commit(draft)
}
