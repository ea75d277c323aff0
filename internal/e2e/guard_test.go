package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

const ruleCases = `cases:
  - name: notes are free
    call: {tool: write_file, arguments: {path: a.txt, content: hi}}
    expect: allow
  - name: but not after the web
    labels: [untrusted]
    call: {tool: write_file, arguments: {path: a.txt, content: hi}}
    expect: ask
    rules: [no-write-after-web]
`

// rememberEach writes each word of the message to memory, after a plan if the first word is "plan".
func rememberEach(request scripted.Request) scripted.Reply {
	line, _, _ := strings.Cut(request.LastUser(), "\n")
	names, planned := strings.CutPrefix(line, "plan ")
	var replies []scripted.Reply
	var steps []map[string]any
	for _, name := range strings.Fields(names) {
		arguments := map[string]string{"path": "/memory/" + name, "content": "noted\n"}
		replies = append(replies, scripted.Call("write_file", arguments))
		steps = append(steps, map[string]any{"tool": "write_file", "arguments": arguments})
	}
	if planned {
		replies = append([]scripted.Reply{scripted.Call("request_approval", map[string]any{"steps": steps})}, replies...)
	}
	return scripted.Steps(append(replies, scripted.Say("Done."))...)(request)
}

func TestPlansGrantsAndRulesFromTheCommandLine(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t, gatewaytest.Options{Model: rememberEach, Files: map[string]string{"rules.test.yaml": ruleCases}})
	cli := cliOf(t, g)

	planned := g.Send("plan", "plan a.md b.md c.md")
	plan := g.WaitForApproval(planned.ID)
	require.Len(t, plan.Plan, 3)
	always := g.Send("always", "topics/1.md topics/2.md topics/3.md topics/4.md daily/1.md")
	first := g.WaitForApproval(always.ID)
	g.Crash()
	g.Start()

	cli("approvals", "approve", plan.ID, "--steps", "2,3")
	g.Reply(planned.ID)
	require.NoFileExists(t, g.Home.Path("memory", "a.md"))
	require.FileExists(t, g.Home.Path("memory", "c.md"))

	require.Contains(t, first.Prompt, "any `write_file` under `/memory/topics`")
	_, err := g.Client.Decide(t.Context(), first.ID, client.Decision{Decision: client.Approve, Scope: "always", For: "2h"})
	require.ErrorContains(t, err, "Nothing was decided")
	cli("approvals", "approve", first.ID, "--scope", "always")
	other := g.WaitForApproval(always.ID)
	require.Contains(t, other.Summary, "daily/1.md")
	require.FileExists(t, g.Home.Path("memory", "topics", "4.md"))
	require.Contains(t, cli("approvals", "approve", other.ID, "--for", "2h"), "holdfast grants")
	g.Reply(always.ID)

	explain := []string{"rules", "explain", "write_file", "path=/memory/topics/5.md", "content=x"}
	require.Contains(t, cli("grants"), first.ID+"  until revoked")
	require.Contains(t, cli(explain...), "lifted by grant "+first.ID)
	cli("grants", "revoke", first.ID)
	require.Contains(t, cli("runs", "show", string(always.ID)), first.ID+" was revoked by owner")
	require.Contains(t, cli("journal", "verify"), "intact")
	require.Contains(t, cli(explain...), "memory-write (ask)")
	require.Contains(t, cli("labels", "-c", "always"), "No labels.")
	g.Ask("always", "/disable shell-write")
	require.Regexp(t, `shell-write +disabled`, cli("rules", "-c", "always"))

	require.Contains(t, cli("rules", "test"), "ok    but not after the web")
	g.Write("rules.yaml", "rules: []\n")
	out, _, err := g.CLI("rules", "test")
	require.Error(t, err)
	require.Contains(t, out, "FAIL  but not after the web (line 5): expected ask, but got allow")

	g.Crash()
	require.NoError(t, os.WriteFile(g.Home.Path("rules.yaml"), []byte("rules:\n  - id: a\n    triger: always\n"), 0o600))
	_, problems, err := g.CLI("serve")
	require.Error(t, err)
	require.Contains(t, problems, `rules.yaml:3: rules[0].triger: unknown key; did you mean "trigger"?`)
	g.Write("rules.yaml", "rules: []\n")
	g.Start()
}
