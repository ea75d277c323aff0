package watched

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatChangedIsLookedAtWhileTheKernelCanTell(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	var folder Folder
	defer folder.Close()
	list := func() *Listing {
		listing, err := folder.List(t.Context(), root)
		require.NoError(t, err)
		return listing
	}
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Mkdir(filepath.Join(root, "daily"), 0o700))
	write("daily/monday", "")
	write("zebra", "")
	first := list()
	require.Same(t, first, list())

	write("daily/friday", "new")
	second := list()
	require.Equal(t, []string{"zebra", "daily/friday", "daily/monday"}, []string{second.Files[0].Path, second.Files[1].Path, second.Files[2].Path})
	require.Same(t, first.Files[1], second.Files[2])

	t.Log("The queue overflows before an edit.")
	setting, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	require.NoError(t, err)
	queued, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	require.NoError(t, err)
	for i := range queued {
		require.NoError(t, os.Chmod(filepath.Join(root, second.Files[1+i%2].Path), 0o600))
	}
	write("zebra", "striped")
	require.EqualValues(t, 7, list().Files[0].Info.Size())

	t.Log("A file is edited under its other name.")
	elsewhere := filepath.Join(t.TempDir(), "linked")
	require.NoError(t, os.WriteFile(elsewhere, nil, 0o600))
	require.NoError(t, os.Link(elsewhere, filepath.Join(root, "linked")))
	require.EqualValues(t, 0, list().Files[0].Info.Size())
	require.NoError(t, os.WriteFile(elsewhere, []byte("four"), 0o600))
	require.EqualValues(t, 4, list().Files[0].Info.Size())
}

func TestAFileSystemThatChangesUnreportedIsNotWatched(t *testing.T) {
	t.Parallel()
	var folder Folder
	defer folder.Close()
	_, err := folder.List(t.Context(), "/proc/sys/fs/inotify")
	require.NoError(t, err)
	require.Nil(t, folder.listing)
}
