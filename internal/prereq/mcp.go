package prereq

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// MCPServer returns the program of one of the MCP project's reference servers: everything or filesystem.
func MCPServer(t testing.TB, name string) string {
	t.Helper()
	program := installed("mcp-servers", "node_modules", ".bin", "mcp-server-"+name)
	for _, needed := range []string{"node", program} {
		if _, err := exec.LookPath(needed); err != nil {
			Missing(t, needed)
		}
	}
	return program
}

// installed returns a path in the folder into which .ci/run puts what tests need.
func installed(elem ...string) string {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	return filepath.Join(append([]string{cache, "holdfast-tools"}, elem...)...)
}
