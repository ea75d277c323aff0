package e2e

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/sandbox/tiers"
	"holdfast/activities/sandbox/wasm/wasmtest"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
)

// underBubblewrap starts a gateway whose boxes the test's end removes.
func underBubblewrap(t testing.TB, options gatewaytest.Options) *gatewaytest.Gateway {
	t.Helper()
	if _, err := exec.LookPath("bwrap"); err != nil {
		prereq.Missing(t, "bubblewrap")
	}
	options.Config += "\nsandbox: {tier: bubblewrap}"
	g := gatewaytest.New(t, options)
	t.Cleanup(func() { removeBoxes(t, g) })
	return g
}

func removeBoxes(t testing.TB, g *gatewaytest.Gateway) {
	t.Helper()
	boxes, err := tiers.New(tiers.Options{Home: g.Home})
	require.NoError(t, err)
	defer boxes.Close()
	require.NoError(t, boxes.RemoveAll(context.Background()))
}

func TestShellsJobsAndModulesAcrossACrash(t *testing.T) {
	t.Parallel()
	files := gatewaytest.NoRules()
	files["skills/probe/SKILL.md"] = "---\nname: probe\ndescription: Probes.\n---\n"
	files["skills/probe/carapace.yaml"] = "sandbox: {tier: wasm, mounts: [{path: /workspace/out, write: true}]}"
	files["skills/probe/probe.wasm"] = string(wasmtest.Probe(t))
	files["skills/chosen/SKILL.md"] = "---\nname: chosen\ndescription: Has its tier from the owner.\n---\n"
	files["workspace/finance/q4.csv"] = "rent,900"
	g := underBubblewrap(t, gatewaytest.Options{Files: files, Model: callAsTold, Config: "skills: {entries: {chosen: {tier: wasm}}}"})
	tell := func(conversation, tool string, arguments args) domain.RunID {
		encoded, err := json.Marshal(arguments)
		require.NoError(t, err)
		return g.Send(conversation, tool+" "+string(encoded)).ID
	}
	resultOf := func(run domain.RunID) domain.ToolResult {
		g.Reply(run)
		result, err := domain.DataOf[domain.ToolResult](g.Steps(run, domain.StepToolResult)[0])
		require.NoError(t, err)
		return result
	}
	start := func(conversation, command string) string {
		return resultOf(tell(conversation, "background", args{"action": "start", "command": command})).Data["job_id"].(string)
	}
	reportIn := func(conversation string) string {
		g.Eventually("a report in "+conversation, func() bool { return len(noticesIn(t, g, conversation)) > 0 })
		return strings.Join(noticesIn(t, g, conversation), "\n")
	}

	// The safety check holds without any rule, and follows the shell into its folder.
	require.Contains(t, g.Reply(tell("shell", "execute_command", args{"command": "rm -fr /workspace"})), "removes all of /workspace")
	require.Equal(t, args{"exit_code": 4.0}, resultOf(tell("shell", "bash", args{"command": "cd finance; export A=kept; exit 4"})).Data)
	require.Contains(t, g.Reply(tell("shell", "bash", args{"command": "rm -r ../*"})), "removes all of /workspace")
	require.Equal(t, domain.Sensitive, resultOf(tell("shell", "bash", args{"command": "cat q4.csv"})).Labels[0].Kind)

	session := resultOf(tell("shell", "terminal", args{"action": "create", "command": "n=7; read line; echo $((n*line)) >product"})).Data["session_id"]
	job := start("job", "echo ran >>count; until [ -e go ]; do sleep 0.1; done; cat finance/q4.csv; exit 2")
	doomed := start("doomed", "sleep 600")
	require.Contains(t, g.Reply(tell("module", "run_skill", args{"skill": "chosen", "command": "ls"})), "has no shell")
	require.Contains(t, g.Reply(tell("module", "run_skill", args{"skill": "probe", "command": `./probe.wasm '{"do": "read", "path": "/workspace/finance/q4.csv"}'`})), `"failed":true`)
	module := tell("module", "run_skill", args{"skill": "probe", "command": `./probe.wasm '{"do": "append and sleep", "path": "/workspace/out/count", "text": "ran"}'`})
	g.Eventually("the job and the module to start", func() bool { return g.Read("workspace/count") != "" && g.Read("workspace/out/count") != "" })
	g.Record("background-running", "background-"+job, "EVENT_TYPE_ACTIVITY_TASK_SCHEDULED")

	g.Crash()
	g.Write("workspace/go", "")
	g.Start()

	require.Equal(t, "kept /workspace/finance\n", g.Reply(tell("shell", "bash", args{"command": "echo $A $PWD"})))
	g.Reply(tell("shell", "terminal", args{"action": "write", "session": session, "input": "6\n"}))
	g.Eventually("the session's answer", func() bool { return g.Read("workspace/product") == "42\n" })
	require.Contains(t, g.Reply(module), "Outcome unknown")
	require.Equal(t, "ran", g.Read("workspace/out/count"))

	require.Regexp(t, `(?s)^Background job `+job+` failed with exit code 2\..*rent,900`, reportIn("job"))
	require.Equal(t, "ran\n", g.Read("workspace/count"))
	require.Contains(t, g.Reply(tell("job", "background", args{"action": "status", "job": job})), "rent,900")
	require.Contains(t, g.Reply(tell("shell", "background", args{"action": "status", "job": job})), "There is no background job")
	shown, _, err := g.CLI("background", "show", job)
	require.NoError(t, err)
	require.Regexp(t, `(?s)Exit code:? +2.*rent,900`, shown)

	_, _, err = g.CLI("background", "kill", doomed)
	require.NoError(t, err)
	require.Contains(t, reportIn("doomed"), "was killed")
	g.Record("background-killed", "background-"+doomed, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED")
	_, problem, err := g.CLI("background", "kill", doomed)
	require.Error(t, err)
	require.Contains(t, problem, "already ended")

	// A job that outlives a reset takes its labels to the new conversation.
	lost := start("reset", "cat finance/q4.csv; touch reading; sleep 600")
	g.Eventually("the job to start", func() bool { return exists(g.Home.Path("workspace", "reading")) })
	g.Ask("reset", "/new")
	removeBoxes(t, g)
	require.Contains(t, reportIn("reset"), "outcome is unknown")
	require.Contains(t, g.Ask("reset", "/session"), "/workspace/finance")

	listed, _, err := g.CLI("background")
	require.NoError(t, err)
	require.Regexp(t, `(?s)`+lost+` +lost.*`+doomed+` +killed.*`+job+` +failed`, listed)
	require.Len(t, noticesIn(t, g, "job"), 1)
}
