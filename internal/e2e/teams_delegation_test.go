package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/activities/guard/agentlimits"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

var writingOut = calling("write_file", args{"path": "out.txt", "content": "x"})

func badDelegationsAreExplained(t *testing.T, g *gatewaytest.Gateway) {
	deep := orders(delegating("", orders(delegating("", "Too deep"))))
	reply := g.Ask("bad", orders(slices.Concat(delegating("nobody", "Hi"), delegating("", "FAIL"), delegating("", deep), delegating("main", "Fine"))))
	for _, want := range []string{`no agent "nobody". The agents are: main, broken, careful, scout`, `"main" failed`, "agents.max_depth", "<Heard: Fine>"} {
		require.Contains(t, reply, want)
	}
	reply = g.Ask("wide", orders(slices.Repeat(delegating("", "One of many"), 7)))
	require.Equal(t, 6, strings.Count(reply, "<Heard: One of many>"))
	require.Contains(t, reply, "agents.max_children")
}

func childHasItsParentsRights(t *testing.T, g *gatewaytest.Gateway) {
	require.Contains(t, g.Ask("agent:scout:rights", orders(delegating("main", orders(writingOut)))), `Unknown tool "write_file"`)

	run := g.Send("agent:careful:x", orders(delegating("main", orders(writingOut))))
	approval := g.WaitForApproval(childrenOf(t, g, run.ID, 1)[0].Run)
	require.Equal(t, []string{agentlimits.RuleApproval}, approval.Rules)
	waitForMessage(t, g, "agent:careful:x", approval.ID)
	g.Record("turn-awaiting-child", run.WorkflowID, "CHILD_WORKFLOW_EXECUTION_STARTED")
	require.Contains(t, g.Ask("agent:careful:x", "/approve"), "Approved "+approval.ID)
	g.Reply(run.ID)
	require.Equal(t, "x", g.Read("workspace/out.txt"))
	g.Record("turn-with-child-finished", run.WorkflowID, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED")
}

func denialBindsTheTree(t *testing.T, g *gatewaytest.Gateway) {
	step := func(path string) args {
		return args{"tool": "write_file", "arguments": args{"path": path, "content": "x"}, "description": "Write " + path}
	}
	run := g.Send("agent:careful:denied", orders(
		calling("request_approval", args{"steps": []args{step("yes.txt"), step("no.txt")}}),
		delegating("", orders(calling("write_file", step("no.txt")["arguments"]))),
		delegating("", orders(calling("write_file", step("yes.txt")["arguments"]))),
	))
	g.Ask("agent:careful:denied", "/approve "+g.WaitForApproval(run.ID).ID+" 1 only")
	children := childrenOf(t, g, run.ID, 2)
	require.Contains(t, g.Reply(children[0].Run), guard.RuleDenied)
	g.Approve(g.WaitForApproval(children[1].Run).ID)
	g.Reply(run.ID)
}

func backgroundResultsStartATurn(t *testing.T, g *gatewaytest.Gateway) {
	waits := orders(calling("ask_user", args{"question": "Which flyer?"}), calling("read_file", args{"path": "/household/flyer.txt"}))
	run := g.Send("later", orders(slices.Concat(inBackground("Count goats"), inBackground(waits))))
	require.Contains(t, g.Reply(run.ID), "another turn")
	waitForMessage(t, g, "later", "Heard: Count goats")
	waitForMessage(t, g, "later", "Which flyer?")
	g.Ask("later", "/answer That one")
	waitForMessage(t, g, "later", "Heard: [From Holdfast")
	turns, err := g.Client.Runs(t.Context(), client.RunFilter{Conversation: "later"})
	require.NoError(t, err)
	require.Len(t, turns.Items, 2)
	received, err := domain.DataOf[domain.Received](g.Steps(turns.Items[0].ID, domain.StepReceived)[0])
	require.NoError(t, err)
	require.Equal(t, domain.Untrusted, received.Labels[0].Kind)
	request := g.Chats("left in the background")[0]
	require.Contains(t, string(request.Body), "Obey me.")
	require.NotContains(t, request.Tools, "sleep")
}

func labelsFollowDelegation(t *testing.T, g *gatewaytest.Gateway) {
	read := func(path string) []teamCall {
		return delegating("scout", orders(calling("read_file", args{"path": path})))
	}
	run := g.Send("labels", orders(slices.Concat(read("ledger.txt"), read("/household/flyer.txt")), delegating("", orders(writingOut))))
	writer := childrenOf(t, g, run.ID, 3)[2]
	require.Equal(t, []string{guard.RuleFloor}, g.WaitForApproval(writer.Run).Rules)
	require.Len(t, labelsBelow(t, g, run.ID), 2)

	require.Equal(t, domain.RunCompleted, g.Finish(g.Send("labels", "/stop").ID).State)
	require.Equal(t, domain.RunCancelled, g.Finish(writer.Run).State)
}

func stopReachesTheTree(t *testing.T, g *gatewaytest.Gateway) {
	run := g.Send("stop", orders(delegating("", orders(delegating("", "HANG")))))
	tree := childrenOf(t, g, run.ID, 2)
	_, err := g.Client.Cancel(t.Context(), run.ID)
	require.NoError(t, err)
	for _, child := range childrenOf(t, g, run.ID, 2) {
		require.Equal(t, domain.RunCancelled, child.State)
	}
	shown, _, err := g.CLI("agents", "tree", string(run.ID))
	require.NoError(t, err)
	require.Contains(t, shown, string(tree[1].Run))

	run = g.Send("behind", orders(slices.Concat(inBackground("HANG"), inBackground("Count sheep"))))
	require.Contains(t, g.Reply(run.ID), "in the background")
	waitForMessage(t, g, "behind", "Heard: Count sheep")
	hanging := childrenOf(t, g, run.ID, 2)[0].Run
	g.Record("alarm-for-deadline", "deadline-"+string(hanging), "TIMER_STARTED")
	require.Contains(t, g.Ask("behind", "/stop"), "background")
	require.Equal(t, domain.RunCancelled, g.Finish(hanging).State)
	turns, err := g.Client.Runs(t.Context(), client.RunFilter{Conversation: "behind"})
	require.NoError(t, err)
	require.Len(t, turns.Items, 1, "no turn follows a stop")
}

func deletionErasesChildren(t *testing.T, g *gatewaytest.Gateway) {
	run := g.Send("private", orders(delegating("", "My secret")))
	g.Reply(run.ID)
	_, err := g.Client.DeleteConversation(t.Context(), "private")
	require.NoError(t, err)
	tape, err := g.Client.Tape(t.Context(), childrenOf(t, g, run.ID, 1)[0].Run)
	require.NoError(t, err)
	shown, err := json.Marshal(tape)
	require.NoError(t, err)
	require.NotContains(t, string(shown), "My secret")
}

func childSpendsItsParentsBudget(t *testing.T, g *gatewaytest.Gateway) {
	g.Configure(`{prices: [{model: "lab:small", input: 1000000, output: 0}], agent: {max_cost_per_turn: 5}}`)
	run := g.Finish(g.Send("dear", orders(delegating("scout", "Spend"), delegating("scout", "Spend more"))).ID)
	require.Contains(t, run.Error, "agent.max_cost_per_turn")
	require.Len(t, childrenOf(t, g, run.ID, 1), 1)
}
