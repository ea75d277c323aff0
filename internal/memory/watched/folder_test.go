package watched

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

func describe(rel string, info fs.FileInfo) string {
	return fmt.Sprint(rel, " ", info.Size(), " ", info.Mode(), " ", info.ModTime().UnixNano())
}

// onDisk is what a listing should hold.
func onDisk(root string) (files []string) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains("/"+rel, "/.") {
			info, _ := entry.Info()
			files = append(files, describe(rel, info))
		}
		return nil
	})
	return files
}

func TestEveryChangeShowsInTheNextListing(t *testing.T) {
	t.Parallel()
	ctx, base := t.Context(), t.TempDir()
	// One Folder serves all cases, since the kernel is slow to close a queue.
	var folder Folder
	defer folder.Close()
	rapid.Check(t, func(t *rapid.T) {
		home, err := os.MkdirTemp(base, "")
		require.NoError(t, err)
		root := filepath.Join(home, "up/notes")
		place := func(t *rapid.T) string {
			return filepath.Join(home, rapid.SampledFrom([]string{
				"up/notes/a", "up/notes/b", "up/notes/.c", "up/notes/a/a", "up/notes/a/b", "up/notes/b/a/a", "up/notes/.c/a", "up/notes", "up", "out", "out/a",
			}).Draw(t, "place"))
		}
		write := func(t *rapid.T) {
			name := place(t)
			_ = os.MkdirAll(filepath.Dir(name), 0o700)
			_ = os.WriteFile(name, make([]byte, rapid.IntRange(0, 99).Draw(t, "size")), 0o600)
		}
		// Many of these make no sense where they fall, and fail.
		t.Repeat(map[string]func(*rapid.T){
			"write": write, "write more": write,
			"remove": func(t *rapid.T) { _ = os.RemoveAll(place(t)) },
			"rename": func(t *rapid.T) { _ = os.Rename(place(t), place(t)) },
			"chmod":  func(t *rapid.T) { _ = os.Chmod(place(t), 0o750) },
			"list": func(t *rapid.T) {
				listing, err := folder.List(ctx, root)
				require.NoError(t, err)
				var listed []string
				for _, file := range listing.Files {
					if file.Err == nil {
						listed = append(listed, describe(file.Path, file.Info))
					}
				}
				require.ElementsMatch(t, onDisk(root), listed)
			},
		})
	})
}
