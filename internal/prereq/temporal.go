package prereq

import (
	"os/exec"
	"testing"
)

// TemporalCLI returns Temporal's own command line, whose development server stands for an outside cluster.
func TemporalCLI(t testing.TB) string {
	t.Helper()
	for _, candidate := range []string{installed("temporal", "bin", "temporal"), "temporal"} {
		if program, err := exec.LookPath(candidate); err == nil {
			return program
		}
	}
	Missing(t, "the program temporal (temporalio-cli)")
	return ""
}
