package prereq

import (
	"os/exec"
	"testing"
)

// DeployTool returns helm, docker-compose or kubernetes-validate, as .ci/run installs it or else from PATH.
func DeployTool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{installed("deploy", "bin", name), installed("kubernetes-validate", "bin", name), name} {
		if program, err := exec.LookPath(candidate); err == nil {
			return program
		}
	}
	Missing(t, name)
	return ""
}
