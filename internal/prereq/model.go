package prereq

import (
	"os"
	"path/filepath"
	"testing"
)

// MiniLM returns the folder into which .ci/run puts all-MiniLM-L6-v2.
func MiniLM(t testing.TB) string {
	t.Helper()
	folder := installed("all-MiniLM-L6-v2")
	if _, err := os.Stat(filepath.Join(folder, "model.safetensors")); err != nil {
		Missing(t, "config.json, vocab.txt and model.safetensors of all-MiniLM-L6-v2 in "+folder)
	}
	return folder
}
