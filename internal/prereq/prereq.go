// Package prereq lets tests declare what they need from the machine.
package prereq

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of the named prerequisite. CI installs every
// prerequisite, so there the skip is a failure.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing prerequisite: %s", what)
	}
	t.Skipf("needs %s", what)
}

// startDir is the tested package's folder, read before any test can leave it.
var startDir, _ = os.Getwd()

// ModuleRoot returns the folder that holds go.mod.
func ModuleRoot() string {
	dir := startDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Samples returns a folder of third-party samples, which are kept beside the
// checkout because they are not ours to ship.
func Samples(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(ModuleRoot(), "..", "shared", "samples", name)
	if _, err := os.Stat(dir); err != nil {
		Missing(t, "the third-party samples in "+dir)
	}
	return dir
}

// SeedProperties makes rapid's property tests repeatable. Call it from
// TestMain; -rapid.seed on the command line still overrides it.
func SeedProperties() {
	for name, value := range map[string]string{"rapid.seed": "20260214", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f != nil && f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
}

// Python returns the interpreter named in HOLDFAST_TEST_PYTHON, or python3, if it has the module.
func Python(t testing.TB, module string) string {
	t.Helper()
	python := cmp.Or(os.Getenv("HOLDFAST_TEST_PYTHON"), "python3")
	if exec.CommandContext(t.Context(), python, "-c", "import "+module).Run() != nil {
		Missing(t, "Python with the package "+module+" (name the interpreter in HOLDFAST_TEST_PYTHON)")
	}
	return python
}
