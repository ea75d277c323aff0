package e2e

import (
	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// interference is one of the UI's actions, done to a workflow of every kind.
type interference struct {
	operator
	listener *hookReceiver
	action   string

	started, waiting, running, parent client.Run
	child                             domain.RunID
	background, job, delivery         string
}

func countingCommand(name string) string {
	return "echo ran >>" + name + "; until [ -e go ]; do sleep 0.2; done; echo finished >>" + name
}

func (o operator) hasRun(name string) {
	o.Eventually(name+" to start", func() bool { return exists(o.Home.Path("workspace", name)) && o.Read("workspace/"+name) != "" })
}

func (i *interference) withABackgroundJob() {
	t := i.t
	i.started = i.Send("background-"+i.action, orders(calling("background", args{"action": "start", "command": countingCommand("background-" + i.action)})))
	i.Reply(i.started.ID)
	result, err := domain.DataOf[domain.ToolResult](i.Steps(i.started.ID, domain.StepToolResult)[0])
	require.NoError(t, err)
	i.background = result.Data["job_id"].(string)
	i.hasRun("background-" + i.action)
	i.do(i.action, "background-"+i.background)
	if i.action == "cancel" {
		waitForMessage(t, i.Gateway, i.started.Conversation, "was killed")
	}
}

func (i *interference) withAJobAndItsDelivery() {
	t := i.t
	job, err := i.Client.CreateJob(t.Context(), client.JobFields{Schedule: new("@yearly"), Reminder: new(i.action), Deliver: new("webhook:ops")}, "")
	require.NoError(t, err)
	i.do(i.action, "job-"+job.ID)
	_, err = i.Client.RunJob(t.Context(), job.ID, "")
	require.NoError(t, err)
	i.Eventually("a failed attempt", func() bool {
		runs, err := i.Client.Runs(t.Context(), client.RunFilter{Kind: domain.KindNotice, Source: "job:" + job.ID})
		if err != nil || len(runs.Items) == 0 || runs.Items[0].Delivery == nil {
			return false
		}
		i.delivery = runs.Items[0].Delivery.ID
		return runs.Items[0].Delivery.Attempts > 0
	})
	i.do(i.action, "delivery-"+i.delivery)
	i.job = job.ID
}

func (i *interference) withTurns() {
	t, goesOn := i.t, i.action == "reset"
	i.waiting = i.Send("hook-"+i.action, orders(calling("write_file", args{"path": "saved-" + i.action, "content": "x"})))
	ask := i.WaitForApproval(i.waiting.ID)
	i.Eventually("the hook", func() bool { return len(i.listener.heard("audit", i.waiting.Conversation)) > 0 })
	i.do(i.action, "hook-"+i.listener.heard("audit", i.waiting.Conversation)[0].ID)
	i.do(i.action, i.waiting.WorkflowID)

	i.running = i.Send("running-"+i.action, orders(calling("execute_command", args{"command": countingCommand("command-" + i.action)})))
	i.hasRun("command-" + i.action)
	i.do(i.action, i.running.WorkflowID)

	i.parent = i.Send("parent-"+i.action, orders(delegating("helper", orders(calling("write_file", args{"path": "delegated-" + i.action, "content": "x"})))))
	i.child = childrenOf(t, i.Gateway, i.parent.ID, 1)[0].Run
	childAsk := i.WaitForApproval(i.child)
	if goesOn {
		i.do(i.action, "turn-"+string(i.child))
	}
	i.do(i.action, i.parent.WorkflowID)

	if goesOn {
		i.Approve(ask.ID)
		i.Approve(childAsk.ID)
	} else {
		i.Eventually("the command to be killed", func() bool { return len(i.Steps(i.running.ID, domain.StepEffectFinished)) == 1 })
	}
}

func (i *interference) checkOutcomes() {
	t, goesOn, want := i.t, i.action == "reset", domain.RunCancelled
	if goesOn {
		want = domain.RunCompleted
	}
	for _, id := range []domain.RunID{i.waiting.ID, i.running.ID, i.parent.ID, i.child} {
		require.Equal(t, want, i.Finish(id).State, i.action)
	}
	require.Len(t, i.Steps(i.waiting.ID, domain.StepApprovalDecided), 1, i.action)
	require.Len(t, childrenOf(t, i.Gateway, i.parent.ID, 1), 1, i.action)
	require.Equal(t, goesOn, exists(i.Home.Path("workspace", "saved-"+i.action)), i.action)
	require.Equal(t, goesOn, exists(i.Home.Path("workspace", "delegated-"+i.action)), i.action)
	require.Equal(t, map[bool]string{true: "ran\nfinished\n", false: "ran\n"}[goesOn], i.Read("workspace/command-"+i.action), i.action)
	require.Equal(t, !goesOn, len(hookOutcomes(t, i.Gateway, i.waiting.ID, "audit")) == 1, i.action)

	state, report, output := domain.DeliveryDelivered, "has completed", "ran\nfinished\n"
	if i.action == "cancel" {
		state, report, output = domain.DeliveryDead, "was killed", "ran\n"
	}
	waitForMessage(t, i.Gateway, i.started.Conversation, report)
	require.Equal(t, output, i.Read("workspace/background-"+i.action), i.action)
	i.Eventually("a delivery that is "+string(state), func() bool {
		found, err := i.Client.Delivery(t.Context(), i.delivery)
		return err == nil && found.State == state
	})
	firings, err := i.Client.JobHistory(t.Context(), i.job, client.Paging{})
	require.NoError(t, err)
	require.Len(t, firings.Items, 1, i.action)
}

func (i *interference) checkThatFinishedWorkStays() {
	t, output := i.t, i.Read("workspace/background-"+i.action)
	tape, err := i.Client.Tape(t.Context(), i.running.ID)
	require.NoError(t, err)
	for _, workflow := range []string{i.running.WorkflowID, "delivery-" + i.delivery, "background-" + i.background, "hook-" + i.listener.heard("audit", i.running.Conversation)[0].ID} {
		i.do("reset", workflow)
		i.History(workflow, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED")
	}
	again, err := i.Client.Tape(t.Context(), i.running.ID)
	require.NoError(t, err)
	require.Equal(t, tape, again, i.action)
	require.Len(t, i.listener.heard("audit", i.running.Conversation), 1, i.action)
	require.Len(t, noticesIn(t, i.Gateway, i.started.Conversation), 1, i.action)
	require.Equal(t, output, i.Read("workspace/background-"+i.action), i.action)
}
