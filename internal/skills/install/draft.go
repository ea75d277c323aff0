// Package install puts skills in the home and takes them out. It runs none of their code.
package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const draftPrefix = ".draft-"

// Draft is a folder beside the skills, which the registry passes over until it is published.
type Draft struct{ Dir string }

// NewDraft makes an empty draft. The caller discards it, published or not.
func NewDraft(dir home.Dir) (*Draft, error) {
	draft := &Draft{Dir: dir.Path("skills", draftPrefix+domain.NewID())}
	if err := os.MkdirAll(draft.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("stage a skill: %w", err)
	}
	return draft, nil
}

// Discard removes what is left. CollectDrafts gets whatever it cannot.
func (d *Draft) Discard() { _ = os.RemoveAll(d.Dir) }

// Publish gives the draft its place in one step, so a crash leaves the old skill or the new.
func (d *Draft) Publish(place string, replace bool) error {
	err := filepath.WalkDir(d.Dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		if entry.IsDir() {
			return atomicfile.SyncFolder(name)
		}
		return flush(name)
	})
	switch {
	case err != nil:
	case replace:
		err = exchange(d.Dir, place)
	default:
		err = os.Rename(d.Dir, place)
	}
	if err != nil {
		return fmt.Errorf("put the skill %s in place: %w", filepath.Base(place), err)
	}
	return atomicfile.SyncFolder(filepath.Dir(place))
}

func flush(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// CollectDrafts removes those that a crash left behind.
func CollectDrafts(dir home.Dir) error {
	entries, err := os.ReadDir(dir.Path("skills"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && strings.HasPrefix(entry.Name(), draftPrefix) && time.Since(info.ModTime()) > 24*time.Hour {
			err = errors.Join(err, os.RemoveAll(dir.Path("skills", entry.Name())))
		}
	}
	return err
}
