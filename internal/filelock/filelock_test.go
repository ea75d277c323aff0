package filelock_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/filelock"
)

type locker func(context.Context, string) (func(), error)

// impatient gets a lock only if it is free.
func impatient() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestASecondHolderWaitsForTheFirst(t *testing.T) {
	t.Parallel()
	for path, lock := range map[string]locker{t.TempDir(): filelock.Folder, filepath.Join(t.TempDir(), "lock"): filelock.File} {
		for _, patient := range []context.Context{context.Background(), t.Context()} {
			unlock, err := lock(impatient(), path)
			require.NoError(t, err)
			_, err = lock(impatient(), path)
			require.ErrorIs(t, err, context.Canceled)

			go unlock()
			next, err := lock(patient, path)
			require.NoError(t, err)
			unlock()
			_, err = lock(impatient(), path)
			require.ErrorIs(t, err, context.Canceled, "unlocking twice frees nobody else's lock")
			next()
		}
	}
}

func TestReadersKeepOutOnlyWriters(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "lock")
	for range 2 {
		unlock, err := filelock.Shared(impatient(), path)
		require.NoError(t, err)
		t.Cleanup(unlock)
	}
	_, err := filelock.File(impatient(), path)
	require.ErrorIs(t, err, context.Canceled)
}
