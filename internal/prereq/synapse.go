package prereq

import (
	"os"
	"testing"
)

// Synapse returns the Python into which .ci/run installs Synapse and matrix-nio.
func Synapse(t testing.TB) string {
	t.Helper()
	if _, err := os.Stat(installed("synapse", "bin", "synapse_homeserver")); err != nil {
		Missing(t, "matrix-synapse and matrix-nio[e2e] in the virtual environment "+installed("synapse"))
	}
	return installed("synapse", "bin", "python")
}
