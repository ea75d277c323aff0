package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
)

func TestFileToolsStayInsideTheirFolders(t *testing.T) {
	t.Parallel()
	files := gatewaytest.NoRules()
	files["workspace/notes/trip.md"] = "\uFEFFTrain to Lyon\r\nHotel: 555-0142\r\n"
	files["workspace/picture.png"] = "\x89PNG\x00\x00lyon"
	files["workspace/huge.txt"] = strings.Repeat("ünï\n", 100_000)
	gw := gatewaytest.New(t, gatewaytest.Options{Files: files, Model: callAsTyped})
	outside := filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, []byte("lyon, outside"), 0o600))
	for link, target := range map[string]string{
		"workspace/inside": "notes", "workspace/file": outside, "workspace/folder": filepath.Dir(outside),
		"workspace/dangling": outside + ".new", "workspace/up": "../config.yaml", "MEMORY.md": "config.yaml",
	} {
		require.NoError(t, os.Symlink(target, gw.Home.Path(link)))
	}
	require.NoError(t, syscall.Mkfifo(gw.Home.Path("workspace", "pipe"), 0o600))

	for _, c := range [][2]string{
		{`read_file {"path": "inside/trip.md"}`, "Train to Lyon\nHotel: 555-0142\n"},
		{`read_file {"path": "picture.png"}`, "not a text file"},
		{`read_file {"path": "huge.txt"}`, "ünï\n[Only the first"},
		{`read_file {"path": "missing"}`, "/workspace/missing does not exist."},
		{`read_file {"path": "pipe"}`, "not a regular file"},
		{`read_file {"path": "file"}`, "leads out of /workspace"},
		{`read_file {"path": "up"}`, "leads out of /workspace"},
		{`read_file {"path": "/persona/MEMORY.md"}`, "leads out of /persona"},
		{`read_file {"path": "/persona/config.yaml"}`, "out of reach"},
		{`write_file {"path": "folder/new", "content": "x"}`, "leads out of /workspace"},
		{`write_file {"path": "dangling", "content": "x"}`, "does not exist"},
		{`write_file {"path": "a/b/c.txt", "content": "x"}`, "Wrote 1 byte to /workspace/a/b/c.txt."},
		{`list_files {"path": "a/b"}`, "c.txt (1 byte)"},
		{`list_files {"path": "pipe"}`, "not a folder"},
		{`search_files {"query": "*.PNG"}`, "/workspace/picture.png"},
		{`search_files {"query": "api_key", "path": "/persona"}`, "No matches."},
	} {
		require.Contains(t, gw.Ask(c[0], c[0]), c[1], c[0])
	}
	require.Equal(t, "/workspace/notes/trip.md:1: Train to Lyon", gw.Ask("search", `search_files {"query": "LYON"}`))
	require.NotRegexp(t, "config|state|rules", gw.Ask("list", `list_files {"path": "/persona"}`))
	beside, err := os.ReadDir(filepath.Dir(outside))
	require.NoError(t, err)
	require.Len(t, beside, 1)
}
