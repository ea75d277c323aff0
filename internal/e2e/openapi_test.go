package e2e

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
)

// The routes that take a path, a command or an address are left out, so the generated requests reach only this gateway and its home.
func TestNoRequestBuiltFromOurSpecCausesAServerError(t *testing.T) {
	t.Parallel()
	python := prereq.Python(t, "schemathesis")
	gw := gatewaytest.New(t, gatewaytest.Options{Files: gatewaytest.NoRules()})
	schemathesis := exec.CommandContext(t.Context(), python, "-c", "from schemathesis.cli import schemathesis; schemathesis()",
		"run", gw.URL+"/openapi.json", "--header", "Authorization: Bearer "+gatewaytest.Token,
		"--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing",
		"--max-examples", "15", "--seed", "1", "--generation-database", "none", "--no-shrink", "--continue-on-failure", "--no-color",
		// An account with a made-up server would then be connected to.
		"--exclude-name", "PUT /api/v1/accounts/{name}",
		"--exclude-name", "POST /api/v1/folders",
		"--exclude-name", "POST /api/v1/mcp/servers", "--exclude-name", "POST /api/v1/integrations/{name}",
		// One reads any folder, or ~/.openclaw, and the other tries this machine's programs.
		"--exclude-name", "POST /api/v1/imports", "--exclude-name", "POST /api/v1/doctor",
		// One calls the address that it is given, and the other never ends.
		"--exclude-name", "POST /api/v1/models/setup", "--exclude-name", "GET /api/v1/activity",
		"--suppress-health-check", "all", "--request-timeout", "60")
	schemathesis.Dir, schemathesis.Env = t.TempDir(), []string{"LANG=C.UTF-8"}
	output, err := schemathesis.CombinedOutput()
	require.NoError(t, err, string(output))
	require.Contains(t, string(output), " passed")
}
