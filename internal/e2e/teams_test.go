package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/activities/guard/agentlimits"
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
	write := calling("write_file", args{"path": "out.txt", "content": "x"})
	story := func(name string, tell func(*testing.T, *gatewaytest.Gateway)) {
		t.Run(name, func(t *testing.T) { tell(t, gateway.In(t)) })
	}

	story("an agent has its own model, persona and tools", func(t *testing.T, g *gatewaytest.Gateway) {
		require.Equal(t, "Heard: Who are you?", g.Ask("agent:scout:x", "Who are you?"))
		request := g.Chats("Who are you?")[0]
		require.Equal(t, "small", request.Model)
		require.Contains(t, string(request.Body), `"temperature":0`)
		require.Equal(t, []string{"read_file", "delegate"}, request.Tools)
		require.Contains(t, request.System, "You scout.")
		require.Contains(t, request.System, "Scout's soul.")
		require.Contains(t, request.System, "- scout: Looks around.")
		require.NotContains(t, request.System, "Shared soul.")

		_, err := g.Client.CreateRun(t.Context(), client.NewRun{Conversation: "agent:nobody:x", Message: "Hi"}, "")
		require.ErrorContains(t, err, `no agent "nobody"`)
		require.Contains(t, g.Finish(g.Send("agent:broken:x", "Hi").ID).Error, "agents/broken/agent.yaml:2")
		listed, _, err := g.CLI("agents", "list")
		require.NoError(t, err)
		require.Contains(t, listed, "Looks around.")
		require.Contains(t, listed, "alowed")
	})

	story("an admin adds and removes an agent", func(t *testing.T, g *gatewaytest.Gateway) {
		_, err := client.Call[client.EditedFile](t.Context(), g.Client, client.Request{
			Method: http.MethodPut, Path: "/agents/poet/files/SOUL.md", Body: client.FileEdit{Text: "You rhyme.", Version: "absent"},
		})
		require.NoError(t, err)
		g.Ask("agent:poet:x", "A verse, please")
		require.Contains(t, g.Chats("A verse, please")[0].System, "You rhyme.")
		removed, complaint, err := g.CLI("agents", "remove", "poet")
		require.NoError(t, err, complaint)
		require.Equal(t, "You rhyme.", g.Read(regexp.MustCompile(`agents/\.removed-poet-[0-9a-f-]+`).FindString(removed)+"/SOUL.md"))
	})

	story("routes go by user and by webhook", func(t *testing.T, g *gatewaytest.Gateway) {
		ada := g.Join("ada")
		ada.Ask("main", "I am Ada")
		require.Equal(t, "small", g.Chats("I am Ada")[0].Model)
		_, err := ada.Client.CreateRun(t.Context(), client.NewRun{Conversation: "agent:careful:x", Message: "Hi"}, "")
		require.ErrorContains(t, err, "only an admin can change that")

		g.HTTP(http.MethodPost, "/webhooks/inbox", `{"text": "a parcel"}`, "Content-Type", "application/json")
		g.Eventually("the webhook's turn", func() bool { return len(g.Chats("a parcel")) > 0 })
		require.Equal(t, []string{"read_file", "delegate"}, g.Chats("a parcel")[0].Tools)
	})

	story("bad delegations get plain results", func(t *testing.T, g *gatewaytest.Gateway) {
		deep := orders(delegating("", orders(delegating("", "Too deep"))))
		reply := g.Ask("bad", orders(slices.Concat(delegating("nobody", "Hi"), delegating("", "FAIL"), delegating("", deep), delegating("main", "Fine"))))
		for _, want := range []string{`no agent "nobody". The agents are: main, broken, careful, scout`, `"main" failed`, "agents.max_depth", "<Heard: Fine>"} {
			require.Contains(t, reply, want)
		}
		reply = g.Ask("wide", orders(slices.Repeat(delegating("", "One of many"), 7)))
		require.Equal(t, 6, strings.Count(reply, "<Heard: One of many>"))
		require.Contains(t, reply, "agents.max_children")
	})

	story("a child has no more rights than its parent", func(t *testing.T, g *gatewaytest.Gateway) {
		require.Contains(t, g.Ask("agent:scout:rights", orders(delegating("main", orders(write)))), `Unknown tool "write_file"`)

		run := g.Send("agent:careful:x", orders(delegating("main", orders(write))))
		approval := g.WaitForApproval(childrenOf(t, g, run.ID, 1)[0].Run)
		require.Equal(t, []string{agentlimits.RuleApproval}, approval.Rules)
		waitForMessage(t, g, "agent:careful:x", approval.ID)
		g.Record("turn-awaiting-child", run.WorkflowID, "CHILD_WORKFLOW_EXECUTION_STARTED")
		require.Contains(t, g.Ask("agent:careful:x", "/approve"), "Approved "+approval.ID)
		g.Reply(run.ID)
		require.Equal(t, "x", g.Read("workspace/out.txt"))
		g.Record("turn-with-child-finished", run.WorkflowID, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED")
	})

	story("an agent that asks before a write also asks before an edit", func(t *testing.T, g *gatewaytest.Gateway) {
		g.Write("workspace/draft.txt", "old")
		run := g.Send("agent:careful:edit", orders(calling("edit_file", args{"path": "draft.txt", "old_text": "old", "new_text": "new"})))
		require.Equal(t, []string{agentlimits.RuleApproval}, g.WaitForApproval(run.ID).Rules)
		g.Ask("agent:careful:edit", "/stop")
	})

	story("a denial binds the whole tree, and a plan's leave stays with its run", func(t *testing.T, g *gatewaytest.Gateway) {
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
	})

	story("background results lead to one more turn, which has their labels", func(t *testing.T, g *gatewaytest.Gateway) {
		behind := func(task string) []teamCall { return calling("delegate", args{"task": task, "background": true}) }
		waits := orders(calling("ask_user", args{"question": "Which flyer?"}), calling("read_file", args{"path": "/household/flyer.txt"}))
		run := g.Send("later", orders(slices.Concat(behind("Count goats"), behind(waits))))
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
	})

	story("labels go up with a result, and down with a task", func(t *testing.T, g *gatewaytest.Gateway) {
		read := func(path string) []teamCall {
			return delegating("scout", orders(calling("read_file", args{"path": path})))
		}
		run := g.Send("labels", orders(slices.Concat(read("ledger.txt"), read("/household/flyer.txt")), delegating("", orders(write))))
		writer := childrenOf(t, g, run.ID, 3)[2]
		require.Equal(t, []string{guard.RuleFloor}, g.WaitForApproval(writer.Run).Rules)
		require.Len(t, labelsBelow(t, g, run.ID), 2)

		require.Equal(t, domain.RunCompleted, g.Finish(g.Send("labels", "/stop").ID).State)
		require.Equal(t, domain.RunCancelled, g.Finish(writer.Run).State)
	})

	story("a stop reaches the whole tree and the background", func(t *testing.T, g *gatewaytest.Gateway) {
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

		behind := func(task string) []teamCall { return calling("delegate", args{"task": task, "background": true}) }
		run = g.Send("behind", orders(slices.Concat(behind("HANG"), behind("Count sheep"))))
		require.Contains(t, g.Reply(run.ID), "in the background")
		waitForMessage(t, g, "behind", "Heard: Count sheep")
		hanging := childrenOf(t, g, run.ID, 2)[0].Run
		g.Record("alarm-for-deadline", "deadline-"+string(hanging), "TIMER_STARTED")
		require.Contains(t, g.Ask("behind", "/stop"), "background")
		require.Equal(t, domain.RunCancelled, g.Finish(hanging).State)
		turns, err := g.Client.Runs(t.Context(), client.RunFilter{Conversation: "behind"})
		require.NoError(t, err)
		require.Len(t, turns.Items, 1, "no turn follows a stop")
	})

	story("a question takes the next message", func(t *testing.T, g *gatewaytest.Gateway) {
		ask := orders(calling("ask_user", args{"question": "Which colour?"}))
		run := g.Send("colour", ask)
		waitForMessage(t, g, "colour", "Which colour?")
		g.Record("turn-awaiting-answer", run.WorkflowID, "TIMER_STARTED")
		require.Contains(t, g.Ask("colour", "Blue"), "passed on")
		require.Equal(t, "<The user answered: Blue>", g.Reply(run.ID))

		run = g.Send("colours", orders(slices.Concat(delegating("", ask), delegating("", ask))))
		var open client.List[domain.Inquiry]
		g.Eventually("both questions", func() bool {
			open, _ = g.Client.Questions(t.Context(), client.Paging{})
			return len(open.Items) == 2
		})
		require.Contains(t, g.Finish(g.Send("colours", "Red").ID).Error, "Several questions")
		g.Ask("colours", "/answer "+open.Items[0].ID+" Red")
		_, complaint, err := g.CLI("questions", "answer", open.Items[1].ID, "Sea", "green")
		require.NoError(t, err, complaint)
		require.Contains(t, g.Reply(run.ID), "Red")
		require.Contains(t, g.Reply(run.ID), "Sea green")
		_, err = g.Client.AnswerQuestion(t.Context(), open.Items[0].ID, "Pink")
		require.Equal(t, domain.Conflict, domain.CodeOf(err))
	})

	story("a sleep leaves the chat free", func(t *testing.T, g *gatewaytest.Gateway) {
		sleep := func(until string) string { return orders(calling("sleep", args{"until": until})) }
		require.Contains(t, g.Ask("nap", sleep("in 3 days")), "I will carry on")
		require.Equal(t, "Heard: Still there?", g.Ask("nap", "Still there?"))
		sleeps, err := g.Client.Sleeps(t.Context(), client.Paging{})
		require.NoError(t, err)
		require.Len(t, sleeps.Items, 1)
		g.Record("alarm-for-sleep", "sleep-"+sleeps.Items[0].ID, "TIMER_STARTED")
		g.Ask("nap", "/new")
		listed, _, err := g.CLI("sleeps", "list")
		require.NoError(t, err)
		require.Contains(t, listed, "Nothing is asleep")
		require.Equal(t, "<The time has come.>", g.Ask("nap", sleep("in 1s")))
		require.Contains(t, g.Ask("nap", sleep("every 2h")), "Give one time")
		require.Contains(t, g.Ask("nap", sleep("2001-01-01 09:00")), "in the past")
	})

	story("one failed task blocks only those that need it", func(t *testing.T, g *gatewaytest.Gateway) {
		share := func(kind, name, content string) []teamCall {
			return calling("write_space", args{"kind": kind, "name": name, "content": content})
		}
		plan := domain.SpacePlan{Goal: "Publish.", Tasks: []domain.PlannedTask{
			{ID: "research", Agent: "scout", Task: orders(slices.Concat(calling("read_file", args{"path": "ledger.txt"}),
				share("note", "tone", "Be brief."), share("message", "write", "Mind the gap."), share("message", "photos", "Smile."), share("artifact", "facts.md", "# Facts")))},
			{ID: "photos", Task: "FAIL"},
			{ID: "layout", Task: "Lay it out", Needs: []string{"photos"}},
			{ID: "write", Task: orders(calling("read_space", args{})), Needs: []string{"Research"}, After: []string{"layout"}},
		}}
		encoded, err := json.Marshal(plan)
		require.NoError(t, err)
		file := filepath.Join(t.TempDir(), "plan.json")
		require.NoError(t, os.WriteFile(file, encoded, 0o600))
		started, complaint, err := g.CLI("spaces", "start", file, "--json")
		require.NoError(t, err, complaint)
		var space domain.Space
		require.NoError(t, json.Unmarshal([]byte(started), &space))
		g.Reply(space.Run)
		space, err = g.Client.Space(t.Context(), space.ID)
		require.NoError(t, err)
		var states []domain.TaskState
		for _, task := range space.Tasks {
			states = append(states, task.State)
		}
		require.Equal(t, []domain.TaskState{domain.TaskCompleted, domain.TaskFailed, domain.TaskBlocked, domain.TaskCompleted}, states)
		require.Equal(t, domain.TaskFailed, space.State)
		require.Contains(t, g.Chats(`the task "write"`)[0].LastUser(), "42", "a task is given the results that it needs")
		require.Contains(t, space.Tasks[3].Result, "Be brief.")
		require.Contains(t, space.Tasks[3].Result, "Mind the gap.")
		require.NotContains(t, space.Tasks[3].Result, "Smile.")
		require.Equal(t, domain.Sensitive, labelsBelow(t, g, space.Run)[0].Kind)
		artifact, _, err := g.CLI("spaces", "artifact", space.ID, "facts.md")
		require.NoError(t, err)
		require.Equal(t, "# Facts\n", artifact)
		waitForMessage(t, g, "main", `From the space "Publish."`)
		require.Contains(t, g.Ask("prying", orders(delegating("", orders(calling("read_space", args{"space": space.ID}))))), "only the spaces of the request")

		plan.Tasks[0].Needs = []string{"write"}
		require.Contains(t, g.Ask("cycle", orders(calling("run_space", plan))), "research → write → research")
		space, err = g.Client.CreateSpace(t.Context(), domain.SpacePlan{Goal: "Wait.", Tasks: []domain.PlannedTask{{ID: "a", Task: "HANG"}}})
		require.NoError(t, err)
		hanging := childrenOf(t, g, space.Run, 1)[0]
		_, err = g.Client.PostToSpace(t.Context(), space.ID, client.NewSpaceEntry{Kind: "message", Name: "b", Content: "Hurry."})
		require.ErrorContains(t, err, "Nobody in the space")
		space, err = g.Client.CancelSpace(t.Context(), space.ID)
		require.NoError(t, err)
		require.Equal(t, domain.TaskCancelled, space.State)
		require.Equal(t, domain.RunCancelled, g.Finish(hanging.Run).State)
	})

	story("deleting a conversation erases what it delegated", func(t *testing.T, g *gatewaytest.Gateway) {
		run := g.Send("private", orders(delegating("", "My secret")))
		g.Reply(run.ID)
		_, err := g.Client.DeleteConversation(t.Context(), "private")
		require.NoError(t, err)
		tape, err := g.Client.Tape(t.Context(), childrenOf(t, g, run.ID, 1)[0].Run)
		require.NoError(t, err)
		shown, err := json.Marshal(tape)
		require.NoError(t, err)
		require.NotContains(t, string(shown), "My secret")
	})

	story("what a child spends counts against its parent's turn", func(t *testing.T, g *gatewaytest.Gateway) {
		g.Configure(`{prices: [{model: "lab:small", input: 1000000, output: 0}], agent: {max_cost_per_turn: 5}}`)
		run := g.Finish(g.Send("dear", orders(delegating("scout", "Spend"), delegating("scout", "Spend more"))).ID)
		require.Contains(t, run.Error, "agent.max_cost_per_turn")
		require.Len(t, childrenOf(t, g, run.ID, 1), 1)
	})

	story("a child that never ends, and a question that nobody answers, run out of time", func(t *testing.T, g *gatewaytest.Gateway) {
		g.Configure("agents: {task_timeout: 1s, question_wait: 1s}")
		hung := g.Send("hung", orders(delegating("", "HANG")))
		unanswered := g.Send("unanswered", orders(calling("ask_user", args{"question": "Well?"})))
		g.Send("hung behind", orders(calling("delegate", args{"task": "HANG", "background": true})))
		require.Contains(t, g.Reply(hung.ID), "agents.task_timeout")
		require.Contains(t, g.Reply(unanswered.ID), "did not answer in time")
		waitForMessage(t, g, "hung behind", "agents.task_timeout")
	})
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
