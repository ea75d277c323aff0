package logfile_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/logfile"
)

func TestTailReachesBackAndFollowsANewFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.log")
	require.NoError(t, os.WriteFile(path+".1", []byte("one\ntwo\n"), 0o600))
	require.NoError(t, os.WriteFile(path, []byte("three\n"), 0o600))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var seen []string
	require.NoError(t, logfile.Tail(ctx, path, 2, true, func(line string) error {
		switch seen = append(seen, line); line {
		case "three":
			require.NoError(t, os.Rename(path, path+".1"))
			return os.WriteFile(path, []byte("four\n"), 0o600)
		case "four":
			stop()
		}
		return nil
	}))
	require.Equal(t, []string{"two", "three", "four"}, seen)
}
