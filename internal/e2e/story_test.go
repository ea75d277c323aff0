package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox/docker/dockertest"
	"holdfast/cmd/holdfast/demo"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

func TestQ4StorySurvivesACrash(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.Prepare(t, gatewaytest.Options{Model: demo.Script, Env: demo.Credentials, Docker: true})
	require.NoError(t, demo.Furnish(gw.Home))
	gw.Start()
	outbox := func() []string {
		sent, _ := filepath.Glob(gw.Home.Path("workspace", "outbox", "*"))
		return sent
	}

	run := gw.Send("q4", demo.Request)
	finance := gw.WaitForApproval(run.ID)
	require.Contains(t, finance.Rules, "credential-access")
	require.JSONEq(t, `{"skill": "finance", "command": "sh scripts/summarize.sh"}`, string(finance.Arguments))
	require.Empty(t, gw.Steps(run.ID, domain.StepCredentials))
	gw.Record("turn-awaiting-approval", run.WorkflowID, "TIMER_STARTED")

	gw.Restart()
	require.Equal(t, finance.ID, gw.WaitForApproval(run.ID).ID)
	gw.Approve(finance.ID)
	mail := gw.WaitForApproval(run.ID)
	require.Contains(t, mail.Rules, "no-exfil-after-sensitive")
	require.Empty(t, outbox())
	require.Contains(t, gw.Ask("q4", "/approve"), "Approved")

	require.Equal(t, "Done. Q4 expenses came to 1547.50, and I sent the summary to your accountant.", gw.Reply(run.ID))
	require.Contains(t, gw.Ask("q4", "/approve "+mail.ID), "already decided")
	_, err := gw.Client.Decide(t.Context(), mail.ID, client.Decision{Decision: client.Deny})
	require.Equal(t, domain.Conflict, domain.CodeOf(err))
	require.Len(t, outbox(), 1)
	message, err := os.ReadFile(outbox()[0])
	require.NoError(t, err)
	require.Equal(t, "To: accountant@example.com\nSubject: Q4 expenses\n\noffice: 302.00\nsoftware: 178.00\ntravel: 1067.50\ntotal: 1547.50\n", string(message))

	gw.Record("turn-with-approvals-finished", run.WorkflowID, "WORKFLOW_EXECUTION_COMPLETED")
	requireReadableInTemporal(t, gw, run)
	gw.Stop()
	for _, credential := range demo.Credentials {
		_, secret, _ := strings.Cut(credential, "=")
		requireNowhere(t, gw, secret)
	}
}

// requireReadableInTemporal checks that a person can find the run and see its steps, while history itself holds no content.
func requireReadableInTemporal(t *testing.T, gw *gatewaytest.Gateway, run client.Run) {
	t.Helper()
	status, _ := gw.HTTP(http.MethodGet, "/temporal/", "")
	require.Equal(t, http.StatusUnauthorized, status)
	query := url.QueryEscape(`Conversation = "q4" AND Origin = "rest" AND Principal = "owner" AND RunState = "completed"`)
	gw.Eventually("the run in a search", func() bool {
		_, found := gw.Temporal("/workflows?query=" + query)
		return strings.Contains(found, run.WorkflowID)
	})

	history := gw.History(run.WorkflowID, "WORKFLOW_EXECUTION_COMPLETED")
	for _, name := range []string{"CallModel", "Classify", "EvaluateRules", "SettleApproval", "FetchCredentials", "RunTool", "WORKFLOW_EXECUTION_SIGNALED"} {
		require.Contains(t, string(history), name)
	}
	payloads := payloadsIn(t, history)
	stored := decoded(t, payloads)
	require.Contains(t, stored, "run_skill (step 2, call 0)")
	require.Contains(t, stored, "no-exfil-after-sensitive")

	body, err := json.Marshal(map[string]any{"payloads": payloads})
	require.NoError(t, err)
	status, answer := gw.HTTP(http.MethodPost, "/temporal/codec/decode", string(body), "Authorization", "Bearer "+gatewaytest.Token, "Content-Type", "application/json")
	require.Equal(t, http.StatusOK, status, answer)
	expanded := decoded(t, payloadsIn(t, []byte(answer)))
	for _, content := range []string{demo.Request, "summarize.sh", "1547.50"} {
		require.NotContains(t, stored, content)
		require.Contains(t, expanded, content)
	}
}

// payloadsIn collects the Temporal payloads anywhere in a JSON document.
func payloadsIn(t *testing.T, document []byte) (payloads []map[string]any) {
	t.Helper()
	var root any
	require.NoError(t, json.Unmarshal(document, &root))
	var walk func(any)
	walk = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, child := range node {
				walk(child)
			}
		case map[string]any:
			if node["metadata"] != nil && node["data"] != nil {
				payloads = append(payloads, node)
			}
			for _, child := range node {
				walk(child)
			}
		}
	}
	walk(root)
	return payloads
}

func decoded(t *testing.T, payloads []map[string]any) string {
	t.Helper()
	var all []byte
	for _, payload := range payloads {
		data, err := base64.StdEncoding.DecodeString(payload["data"].(string))
		require.NoError(t, err)
		all = append(all, data...)
	}
	return string(all)
}

// requireNowhere searches every file of a stopped gateway's home: logs, PostgreSQL's tables and its write-ahead log.
func requireNowhere(t *testing.T, gw *gatewaytest.Gateway, secret string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(string(gw.Home), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		require.False(t, bytes.Contains(content, []byte(secret)), "%s holds the secret %s", path, secret)
		return err
	}))
	for _, request := range gw.Model.Requests() {
		require.NotContains(t, string(request.Body), secret)
	}
}

func TestDemoPlaysToTheEnd(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.Prepare(t, gatewaytest.Options{Env: []string{"HOLDFAST_SANDBOX__BASE_IMAGE=" + dockertest.Image(t)}})
	out, problems, err := gw.CLI("demo", "--yes")
	require.NoError(t, err, out+problems)
	for _, line := range []string{"scripted", "kill -9", "is still pending", "fetched the credential FINANCE_KEY", "no-exfil-after-sensitive", "Messages in the outbox: 1."} {
		require.Contains(t, out, line)
	}
}

func TestDemoClearsUpWhenItsReaderLeaves(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	demo := exec.CommandContext(t.Context(), gatewaytest.Binary(t), "demo", "--yes")
	demo.Env = []string{"TMPDIR=" + scratch, "DOCKER_HOST=unix://" + filepath.Join(scratch, "none")}
	out, err := demo.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, demo.Start())
	_, err = out.Read(make([]byte, 1))
	require.NoError(t, errors.Join(err, out.Close()))
	require.EqualError(t, demo.Wait(), "exit status 1")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestDemoWithoutDockerSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.Prepare(t, gatewaytest.Options{Env: []string{"DOCKER_HOST=unix://" + filepath.Join(t.TempDir(), "none")}})
	out, problems, err := gw.CLI("demo", "--yes")
	require.NoError(t, err, out+problems)
	for _, line := range []string{"leaves out the containers", "kill -9", "came to 1547.50", "Messages in the outbox: 1."} {
		require.Contains(t, out, line)
	}
}
