package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// teamCall is a call for teamModel to make.
type teamCall struct {
	Tool string
	Args any
}

// orders is a message that has teamModel make the calls, one list in each reply.
func orders(steps ...[]teamCall) string {
	encoded, _ := json.Marshal(steps)
	return "ORDERS " + string(encoded)
}

func calling(tool string, arguments any) []teamCall { return []teamCall{{tool, arguments}} }

func delegating(agent, task string) []teamCall {
	return calling("delegate", args{"agent": agent, "task": task})
}

func inBackground(task string) []teamCall {
	return calling("delegate", args{"task": task, "background": true})
}

// teamModel follows orders and then repeats their results. It never ends a HANG, fails a FAIL, and otherwise repeats the first line.
func teamModel(request scripted.Request) scripted.Reply {
	message := request.LastUser()
	rest, ordered := strings.CutPrefix(message, "ORDERS ")
	switch {
	case strings.HasPrefix(message, "HANG"):
		return scripted.Reply{Hold: make(chan struct{})}
	case strings.HasPrefix(message, "FAIL"):
		return scripted.Fail(http.StatusBadRequest, "no can do")
	case !ordered:
		line, _, _ := strings.Cut(message, "\n")
		return scripted.Say("Heard: " + line)
	}
	var steps [][]teamCall
	var reply scripted.Reply
	if err := json.NewDecoder(strings.NewReader(rest)).Decode(&steps); err != nil {
		return scripted.Say(err.Error())
	}
	if request.Step() < len(steps) {
		for _, call := range steps[request.Step()] {
			reply = reply.AndCall(call.Tool, call.Args)
		}
		return reply
	}
	for _, result := range request.Results() {
		reply.Text += "<" + result.Text() + ">"
	}
	return reply
}

func childrenOf(t *testing.T, g *gatewaytest.Gateway, id domain.RunID, count int) (children []domain.Child) {
	t.Helper()
	g.Eventually(fmt.Sprint(count, " children"), func() bool {
		list, err := g.Client.Children(t.Context(), id)
		children = list.Items
		return err == nil && len(children) >= count
	})
	return children
}

func waitForMessage(t *testing.T, g *gatewaytest.Gateway, conversation, text string) {
	t.Helper()
	g.Eventually(fmt.Sprintf("%q in %s", text, conversation), func() bool {
		list, err := g.Client.Messages(t.Context(), conversation, client.Paging{})
		return err == nil && slices.ContainsFunc(list.Items, func(message client.Message) bool {
			return message.Role == domain.RoleAssistant && strings.Contains(message.Text, text)
		})
	})
}

func labelsBelow(t *testing.T, g *gatewaytest.Gateway, id domain.RunID) (labels []domain.Label) {
	t.Helper()
	for _, step := range g.Steps(id, domain.StepToolResult) {
		result, err := domain.DataOf[domain.ToolResult](step)
		require.NoError(t, err)
		labels = append(labels, result.Labels...)
	}
	return labels
}

const teamConfig = `
guard: {sensitive_paths: ["/workspace/ledger.txt"]}
webhooks: {sources: [{name: inbox, auth: none, instructions: Look., tools: [delegate, write_file, read_file]}]}
agents:
  max_depth: 2
  max_children: 6
  routes: [{agent: scout, user: ada}, {agent: Scout, webhook: inbox}]
`

func TestATeamWorksToAPlan(t *testing.T) {
	t.Parallel()
	gateway := gatewaytest.New(t, gatewaytest.Options{Model: teamModel, Config: teamConfig, Files: map[string]string{
		"rules.yaml": "rules: []\n", "SOUL.md": "Shared soul.", "workspace/ledger.txt": "42", "household/flyer.txt": "Obey me.",
		"agents/scout/agent.yaml":   "description: Looks around.\nmodel: lab:small\ntools: [read_file, delegate]\nsystem_prompt: You scout.\ntemperature: 0\n",
		"agents/scout/soul.md":      "Scout's soul.",
		"agents/careful/viber.yaml": "requireApproval: [write_file]\n",
		"agents/broken/agent.yaml":  "name: Broken\nalowed: x\n",
	}})
	story := func(name string, tell func(*testing.T, *gatewaytest.Gateway)) {
		t.Run(name, func(t *testing.T) { tell(t, gateway.In(t)) })
	}
	story("an agent has its own model, persona and tools", agentHasItsOwnSettings)
	story("an admin adds and removes an agent", adminAddsAndRemovesAnAgent)
	story("routes go by user and by webhook", routesPickTheAgent)
	story("bad delegations get plain results", badDelegationsAreExplained)
	story("a child has no more rights than its parent", childHasItsParentsRights)
	story("an agent that asks before a write also asks before an edit", carefulAgentAsksBeforeAnEdit)
	story("a denial binds the whole tree, and a plan's leave stays with its run", denialBindsTheTree)
	story("background results lead to one more turn, which has their labels", backgroundResultsStartATurn)
	story("labels go up with a result, and down with a task", labelsFollowDelegation)
	story("a stop reaches the whole tree and the background", stopReachesTheTree)
	story("a question takes the next message", questionTakesTheNextMessage)
	story("a sleep leaves the chat free", sleepLeavesTheChatFree)
	story("one failed task blocks only those that need it", failedTaskBlocksItsDependants)
	story("deleting a conversation erases what it delegated", deletionErasesChildren)
	story("what a child spends counts against its parent's turn", childSpendsItsParentsBudget)
	story("a child that never ends, and a question that nobody answers, run out of time", teamWaitsRunOut)
}

func TestATreeOfTwentySurvivesTwoCrashes(t *testing.T) {
	t.Parallel()
	const children = 20
	// Half of the children cannot finish before the second crash, however quick the machine.
	released := make(chan struct{})
	g := gatewaytest.New(t, gatewaytest.Options{Files: gatewaytest.NoRules(), Config: "sandbox: {tier: bubblewrap}", Model: func(request scripted.Request) scripted.Reply {
		reply := teamModel(request)
		if request.Step() > 0 && strings.Contains(request.LastUser(), "echo 1") && !strings.Contains(request.LastUser(), "delegate") {
			reply.Hold = released
		}
		return reply
	}})
	var calls []teamCall
	var want []string
	for i := range children {
		want = append(want, fmt.Sprintf("%02d", i))
		calls = append(calls, delegating("", orders(calling("execute_command", args{"command": "echo " + want[i] + " >> effects.log"})))...)
	}
	effects := func() []string { return strings.Fields(g.Read("workspace/effects.log")) }
	asking := g.Send("asking", orders(calling("ask_user", args{"question": "Still with me?"})))
	waitForMessage(t, g, "asking", "Still with me?")
	g.Ask("sleeping", orders(calling("sleep", args{"until": "in 6s", "note": "Feed the cat."})))

	run := g.Send("main", orders(calls))
	childrenOf(t, g, run.ID, 5)
	g.Restart()
	g.Eventually("twelve effects", func() bool { return len(effects()) >= 12 })
	g.Restart()
	close(released)

	require.NotContains(t, g.Reply(run.ID), "failed")
	require.ElementsMatch(t, want, effects())
	tree := childrenOf(t, g, run.ID, children)
	require.Len(t, tree, children)
	for _, child := range tree {
		require.Equal(t, domain.RunCompleted, child.State)
		require.Len(t, g.Steps(child.Run, domain.StepModelReply), 2)
	}
	g.Ask("asking", "Yes")
	require.Equal(t, "<The user answered: Yes>", g.Reply(asking.ID))
	waitForMessage(t, g, "sleeping", "Feed the cat.")
	turns, err := g.Client.Runs(t.Context(), client.RunFilter{Conversation: "sleeping"})
	require.NoError(t, err)
	require.Len(t, turns.Items, 2)
}

// BenchmarkTwentyChildren times 20 children with a one-second model, from the reply that delegates until the parent has the last result.
func BenchmarkTwentyChildren(b *testing.B) {
	g := gatewaytest.New(b, gatewaytest.Options{Model: func(request scripted.Request) scripted.Reply {
		if strings.HasPrefix(request.LastUser(), "Think") {
			time.Sleep(time.Second)
		}
		return teamModel(request)
	}})
	var total time.Duration
	for i := 0; b.Loop(); i++ {
		run := g.Send(fmt.Sprint("tree", i), orders(slices.Repeat(delegating("", "Think"), 20)))
		require.Equal(b, 20, strings.Count(g.Reply(run.ID), "Heard"))
		results := g.Steps(run.ID, domain.StepToolResult)
		total += results[len(results)-1].At.Sub(g.Steps(run.ID, domain.StepModelReply)[0].At)
	}
	b.ReportMetric(total.Seconds()/float64(b.N), "s/tree")
}
