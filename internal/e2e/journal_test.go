package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
)

func TestPoliciesDecideCallsAndTheJournalProvesIt(t *testing.T) {
	t.Parallel()
	files := gatewaytest.NoRules()
	files["policies/mine.cedar"] = "\n" + `forbid (principal, action, resource == Resource::"tool:wirte_file");`
	gw := gatewaytest.Prepare(t, gatewaytest.Options{Files: files, Model: callAsTyped, Config: "journal: {checkpoint_every: 1h}"})
	cli := cliOf(t, gw)
	fails := func(args ...string) string {
		t.Helper()
		stdout, stderr, err := gw.CLI(args...)
		require.Error(t, err, stdout)
		return stdout + stderr
	}
	require.Contains(t, cli("policy", "show"), `@id("permit_tools")`)
	require.Contains(t, fails("serve"), "policies/mine.cedar:2: ")

	gw.Write("policies/mine.cedar", `@id("reports") @reason("Reports need a look.") forbid (principal, action, resource)
		when { context.path like "/workspace/reports/*" } unless { context.allow_sensitive_tools };`)
	gw.Start()
	run := gw.Send("a", `write_file {"path": "reports/q4", "content": "marmalade"}`)
	asked := gw.WaitForApproval(run.ID)
	require.Equal(t, []string{"reports"}, asked.Rules)
	require.Contains(t, asked.Prompt, "Reports need a look.")
	gw.Approve(asked.ID)
	gw.Reply(run.ID)
	require.Equal(t, "marmalade", gw.Read("workspace/reports/q4"))

	gw.Write("policies/mine.cedar", "forbid (")
	require.Contains(t, fails("policy", "show"), "Reports need a look.")
	gw.Configure("journal: {checkpoint_every: 1h}\nguard: {max_actions_per_hour: 1, forbidden_paths: [diary]}")
	require.Contains(t, gw.Ask("b", `write_file {"path": "b", "content": "b"}`), "max_actions_per_hour")
	require.Contains(t, gw.Ask("b", `read_file {"path": "Diary/may"}`), "forbidden_paths")
	require.NoError(t, os.Remove(gw.Home.Path("policies", "mine.cedar")))
	gw.Configure("journal: {checkpoint_every: 1h}\nautonomy: {level: readonly}")
	require.Contains(t, gw.Ask("b", `write_file {"path": "b", "content": "b"}`), "autonomy_readonly")
	require.Contains(t, gw.Ask("a", `read_file {"path": "reports/q4"}`), "marmalade")

	require.Contains(t, cli("journal", "checkpoint"), "Signed")
	require.Contains(t, fails("journal", "erase", "--before", "6M"), "is not an age")
	require.Contains(t, cli("journal", "erase", "--before", "90d"), "of 0 runs")
	require.Contains(t, cli("journal", "erase", "--conversation", "a"), "Erased the content of 2 runs")
	shown := cli("runs", "show", string(run.ID))
	require.Contains(t, shown, "the steps above, by owner")
	require.NotContains(t, shown+cli("approvals", "show", asked.ID)+cli("runs", "--json"), "marmalade")
	require.Contains(t, gw.Ask("a", `list_files {"path": "reports"}`), "q4")
	require.Len(t, gw.Chats("list_files")[0].Messages, 1, "the model must see nothing of the erased turns")

	gw.Stop()
	last := gw.Home.State("journal", "0000000002.checkpoint")
	require.FileExists(t, last, "a clean stop signs what is new")
	gw.Start()
	require.Contains(t, cli("journal", "verify"), "The journal is intact")
	require.NoError(t, os.Remove(last))
	require.Contains(t, fails("journal", "verify"), "Checkpoint 2 is missing")
	require.Contains(t, fails("journal", "verify", "--json"), `"kind": "checkpoint_missing"`)
}
