package atomicfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/atomicfile"
)

var private = atomicfile.Options{Mode: 0o600}

func holding(t *testing.T, content string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// requireAlone checks a file's content, and that no draft lies beside it.
func requireAlone(t *testing.T, path, content string) fs.FileInfo {
	t.Helper()
	found, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, string(found))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := os.Lstat(path)
	require.NoError(t, err)
	return info
}

func TestADraftCountsOnlyOnceCommitted(t *testing.T) {
	t.Parallel()
	path := holding(t, "old")
	begin := func(path string) *atomicfile.Draft {
		draft, err := atomicfile.Begin(path, private)
		require.NoError(t, err)
		_, err = draft.Write([]byte("new"))
		require.NoError(t, err)
		return draft
	}
	begin(path).Discard()
	requireAlone(t, path, "old")

	second := begin(path)
	require.ErrorIs(t, second.CommitNew(), fs.ErrExist)
	second.Discard()
	requireAlone(t, path, "old")

	require.NoError(t, begin(path).Commit())
	requireAlone(t, path, "new")

	free := filepath.Join(t.TempDir(), "file")
	require.NoError(t, begin(free).CommitNew())
	requireAlone(t, free, "new")
}

func TestAFailedWriteLeavesNoDraft(t *testing.T) {
	t.Parallel()
	folder := filepath.Dir(holding(t, "old"))
	require.Error(t, atomicfile.Write(folder, []byte("new"), private))
	entries, err := os.ReadDir(filepath.Dir(folder))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

// Not parallel, since the umask is the whole process's.
func TestTheUmaskCountsOnlyIfAsked(t *testing.T) {
	path := holding(t, "old")
	defer syscall.Umask(syscall.Umask(0o027))
	for umask, want := range map[bool]fs.FileMode{false: 0o666, true: 0o640} {
		require.NoError(t, atomicfile.Write(path, []byte("new"), atomicfile.Options{Mode: 0o666, Umask: umask}))
		require.Equal(t, want, requireAlone(t, path, "new").Mode())
	}
}

func TestAFileKeepsItsOwner(t *testing.T) {
	t.Parallel()
	path := holding(t, "old")
	if os.Chown(path, 4321, 4322) != nil {
		t.Skip("only root can give a file away")
	}
	require.NoError(t, atomicfile.Write(path, []byte("new"), private))
	owner := requireAlone(t, path, "new").Sys().(*syscall.Stat_t)
	require.Equal(t, []uint32{4321, 4322}, []uint32{owner.Uid, owner.Gid})
}

func TestNoLinkIsFollowedUnasked(t *testing.T) {
	t.Parallel()
	outside, inside := holding(t, "theirs"), t.TempDir()
	root, err := os.OpenRoot(inside)
	require.NoError(t, err)
	defer func() { _ = root.Close() }()

	require.NoError(t, root.Symlink(filepath.Dir(outside), "door"))
	require.Error(t, atomicfile.WriteIn(root, "door/file", []byte("ours"), private))
	require.NoError(t, root.Remove("door"))

	require.NoError(t, root.Symlink(outside, "file"))
	require.NoError(t, root.Symlink(outside, "draft"))
	require.NoError(t, atomicfile.WriteIn(root, "file", []byte("ours"), atomicfile.Options{Mode: 0o600, Draft: "draft"}))
	requireAlone(t, filepath.Join(inside, "file"), "ours")
	requireAlone(t, outside, "theirs")

	require.NoError(t, root.Symlink(outside, "link"))
	require.NoError(t, atomicfile.Write(atomicfile.Target(filepath.Join(inside, "link")), []byte("ours"), private))
	requireAlone(t, outside, "ours")
}
