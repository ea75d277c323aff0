package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/filelock"
)

const (
	format       = 1
	lockPatience = 30 * time.Second
)

// contents is the vault's file.
type contents struct {
	Format int     `json:"format"`
	Key    keyName `json:"key"`
	// Retired keys open nothing here, and have yet to be dropped from their store.
	Retired []keyName           `json:"retired,omitempty"`
	Secrets map[string]envelope `json:"secrets"`
}

func (v Vault) path() string { return v.Home.State("vault.json") }

// read holds a shared lock, so that a rotation cannot drop the key of the file just read.
func (v Vault) read(work func(*contents) error) error {
	if _, err := os.Stat(v.path()); errors.Is(err, fs.ErrNotExist) {
		return work(&contents{})
	}
	return v.holding(filelock.Shared, work)
}

func (v Vault) write(work func(*contents) error) error { return v.holding(filelock.File, work) }

func (v Vault) holding(how locker, work func(*contents) error) error {
	if err := os.MkdirAll(v.Home.State(), 0o700); err != nil {
		return fmt.Errorf("make the vault's folder: %w", err)
	}
	unlock, err := takeLock(v.Home.State("vault.lock"), how)
	if err != nil {
		return err
	}
	defer unlock()
	c, err := v.load()
	if err != nil {
		return err
	}
	return work(c)
}

type locker func(ctx context.Context, path string) (unlock func(), err error)

func takeLock(path string, lock locker) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	switch unlock, err = lock(ctx, path); {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, domain.Errorf(domain.Unavailable, "another process has held the vault for %s; try again when it has finished", lockPatience)
	case err != nil:
		return nil, fmt.Errorf("lock the vault: %w", err)
	}
	return unlock, nil
}

func (v Vault) load() (*contents, error) {
	data, err := os.ReadFile(v.path())
	if errors.Is(err, fs.ErrNotExist) {
		return &contents{Format: format, Secrets: map[string]envelope{}}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the vault: %w", err)
	}
	var c contents
	err = json.Unmarshal(data, &c)
	switch {
	case c.Format > format:
		return nil, domain.Errorf(domain.Conflict, "%s was written by a newer Holdfast; upgrade this one", v.path())
	case err != nil || c.Format != format || c.Secrets == nil:
		return nil, domain.Errorf(domain.Conflict, "%s is damaged; restore it from a backup, or move it away to start an empty vault", v.path())
	}
	return &c, nil
}

func (v Vault) save(c *contents) error {
	data, err := json.MarshalIndent(c, "", "  ")
	if err == nil {
		err = replaceFile(v.path(), append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("save the vault: %w", err)
	}
	return nil
}

// replaceFile leaves the old content or the new, whenever the power fails. Its
// caller holds the lock, so the draft can have a fixed name and never piles up.
func replaceFile(path string, data []byte) error {
	path = atomicfile.Target(path)
	return atomicfile.Write(path, data, atomicfile.Options{Mode: 0o600, Draft: filepath.Base(path) + ".new"})
}
