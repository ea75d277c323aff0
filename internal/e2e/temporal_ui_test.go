package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/hooks"
	"holdfast/internal/temporal"
)

// operator does what the Temporal UI's buttons do.
type operator struct {
	*gatewaytest.Gateway
	t *testing.T
}

func (o operator) post(workflow, action, body string, headers ...string) (int, string) {
	return o.HTTP(http.MethodPost, "/temporal/api/v1/namespaces/"+temporal.DefaultNamespace+"/workflows/"+workflow+action, body,
		append(headers, "Authorization", "Bearer "+gatewaytest.Token)...)
}

// do resets to the first task, without the signals since.
func (o operator) do(action, workflow string) {
	o.t.Helper()
	body := `{"reason": "a test"}`
	var history struct {
		Events []struct{ EventID, EventType string }
	}
	require.NoError(o.t, json.Unmarshal(o.History(workflow, "EVENT_TYPE_WORKFLOW_TASK_COMPLETED"), &history))
	for _, event := range history.Events {
		if action == "reset" && event.EventType == "EVENT_TYPE_WORKFLOW_TASK_COMPLETED" {
			body = fmt.Sprintf(`{"workflowTaskFinishEventId": %q, "requestId": %q, "resetReapplyExcludeTypes": ["RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL"]}`, event.EventID, domain.NewID())
			break
		}
	}
	o.Eventually("a moment between attempts", func() bool {
		status, answer := o.post(workflow, "/"+action, body, "Sec-Fetch-Site", "same-origin")
		require.True(o.t, status == http.StatusOK || strings.Contains(answer, "sending right now"), "%s %s: %s", action, workflow, answer)
		return status == http.StatusOK
	})
}

func TestChangesInTheTemporalUI(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var arrived atomic.Int32
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if up.Load() {
			arrived.Add(1)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(outside.Close)
	listener := newHookReceiver(t, func(w http.ResponseWriter, _ *http.Request, event hooks.Event) {
		if strings.HasPrefix(event.Conversation, "hook-") {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	files := gatewaytest.NoRules()
	files["agents/helper/agent.yaml"] = "description: Helps.\n"
	o := operator{t: t, Gateway: underBubblewrap(t, gatewaytest.Options{Files: files, Model: teamModel, Config: "agent: {require_approval: [write_file]}\n" +
		"webhooks: {outbound: [{name: ops, url: " + outside.URL + ", secret: " + outboundSecret + "}]}\n" +
		"hooks:\n" + listener.entry("audit", "after", domain.OnMessageReceived, "")})}
	ctx := t.Context()
	const closed = "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED"
	counting := func(name string) string {
		return "echo ran >>" + name + "; until [ -e go ]; do sleep 0.2; done; echo finished >>" + name
	}
	hasRun := func(name string) {
		o.Eventually(name+" to start", func() bool { return exists(o.Home.Path("workspace", name)) && o.Read("workspace/"+name) != "" })
	}

	// Everything is interfered with first and checked afterwards, so that it all shares one round of the sweeper.
	var checks []func()
	for _, action := range []string{"terminate", "cancel", "reset"} {
		goesOn, want := action == "reset", domain.RunCancelled
		if goesOn {
			want = domain.RunCompleted
		}

		started := o.Send("background-"+action, orders(calling("background", args{"action": "start", "command": counting("background-" + action)})))
		o.Reply(started.ID)
		result, err := domain.DataOf[domain.ToolResult](o.Steps(started.ID, domain.StepToolResult)[0])
		require.NoError(t, err)
		background := result.Data["job_id"].(string)
		hasRun("background-" + action)
		o.do(action, "background-"+background)
		if action == "cancel" {
			waitForMessage(t, o.Gateway, started.Conversation, "was killed")
		}

		job, err := o.Client.CreateJob(ctx, client.JobFields{Schedule: new("@yearly"), Reminder: new(action), Deliver: new("webhook:ops")}, "")
		require.NoError(t, err)
		o.do(action, "job-"+job.ID)
		_, err = o.Client.RunJob(ctx, job.ID, "")
		require.NoError(t, err)
		var delivery string
		o.Eventually("a failed attempt", func() bool {
			runs, err := o.Client.Runs(ctx, client.RunFilter{Kind: domain.KindNotice, Source: "job:" + job.ID})
			if err != nil || len(runs.Items) == 0 || runs.Items[0].Delivery == nil {
				return false
			}
			delivery = runs.Items[0].Delivery.ID
			return runs.Items[0].Delivery.Attempts > 0
		})
		o.do(action, "delivery-"+delivery)

		waiting := o.Send("hook-"+action, orders(calling("write_file", args{"path": "saved-" + action, "content": "x"})))
		ask := o.WaitForApproval(waiting.ID)
		o.Eventually("the hook", func() bool { return len(listener.heard("audit", waiting.Conversation)) > 0 })
		o.do(action, "hook-"+listener.heard("audit", waiting.Conversation)[0].ID)
		o.do(action, waiting.WorkflowID)

		running := o.Send("running-"+action, orders(calling("execute_command", args{"command": counting("command-" + action)})))
		hasRun("command-" + action)
		o.do(action, running.WorkflowID)

		parent := o.Send("parent-"+action, orders(delegating("helper", orders(calling("write_file", args{"path": "delegated-" + action, "content": "x"})))))
		child := childrenOf(t, o.Gateway, parent.ID, 1)[0].Run
		childAsk := o.WaitForApproval(child)
		if goesOn {
			o.do(action, "turn-"+string(child))
		}
		o.do(action, parent.WorkflowID)

		if goesOn {
			o.Approve(ask.ID)
			o.Approve(childAsk.ID)
		} else {
			o.Eventually("the command to be killed", func() bool { return len(o.Steps(running.ID, domain.StepEffectFinished)) == 1 })
		}
		checks = append(checks, func() {
			for _, id := range []domain.RunID{waiting.ID, running.ID, parent.ID, child} {
				require.Equal(t, want, o.Finish(id).State, action)
			}
			require.Len(t, o.Steps(waiting.ID, domain.StepApprovalDecided), 1, action)
			require.Len(t, childrenOf(t, o.Gateway, parent.ID, 1), 1, action)
			require.Equal(t, goesOn, exists(o.Home.Path("workspace", "saved-"+action)), action)
			require.Equal(t, goesOn, exists(o.Home.Path("workspace", "delegated-"+action)), action)
			require.Equal(t, map[bool]string{true: "ran\nfinished\n", false: "ran\n"}[goesOn], o.Read("workspace/command-"+action), action)
			require.Equal(t, !goesOn, len(hookOutcomes(t, o.Gateway, waiting.ID, "audit")) == 1, action)

			state, report, output := domain.DeliveryDelivered, "has completed", "ran\nfinished\n"
			if action == "cancel" {
				state, report, output = domain.DeliveryDead, "was killed", "ran\n"
			}
			waitForMessage(t, o.Gateway, started.Conversation, report)
			require.Equal(t, output, o.Read("workspace/background-"+action), action)
			o.Eventually("a delivery that is "+string(state), func() bool {
				found, err := o.Client.Delivery(ctx, delivery)
				return err == nil && found.State == state
			})
			firings, err := o.Client.JobHistory(ctx, job.ID, client.Paging{})
			require.NoError(t, err)
			require.Len(t, firings.Items, 1, action)

			// What has finished stays as it is.
			tape, err := o.Client.Tape(ctx, running.ID)
			require.NoError(t, err)
			for _, workflow := range []string{running.WorkflowID, "delivery-" + delivery, "background-" + background, "hook-" + listener.heard("audit", running.Conversation)[0].ID} {
				o.do("reset", workflow)
				o.History(workflow, closed)
			}
			again, err := o.Client.Tape(ctx, running.ID)
			require.NoError(t, err)
			require.Equal(t, tape, again, action)
			require.Len(t, listener.heard("audit", running.Conversation), 1, action)
			require.Len(t, noticesIn(t, o.Gateway, started.Conversation), 1, action)
			require.Equal(t, output, o.Read("workspace/background-"+action), action)
		})
	}
	// Nothing but its own time wakes this job.
	ticking, err := o.Client.CreateJob(ctx, client.JobFields{Schedule: new("every 2s"), Reminder: new("Tick.")}, "")
	require.NoError(t, err)
	o.do("terminate", "job-"+ticking.ID)
	terminated := time.Now()
	checks = append(checks, func() {
		o.Eventually("the job to fire again", func() bool {
			runs, err := o.Client.Runs(ctx, client.RunFilter{Kind: domain.KindNotice, Source: "job:" + ticking.ID})
			return err == nil && len(runs.Items) > 0 && runs.Items[0].CreatedAt.After(terminated)
		})
		_, err := o.Client.RemoveJob(ctx, ticking.ID)
		require.NoError(t, err)
	})
	up.Store(true)
	o.Write("workspace/go", "")
	for _, check := range checks {
		check()
	}
	require.EqualValues(t, 2, arrived.Load())

	held := o.Send("held", orders(calling("write_file", args{"path": "held", "content": "x"})))
	o.WaitForApproval(held.ID)
	for _, header := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://elsewhere.example"}} {
		status, _ := o.post(held.WorkflowID, "/terminate", "{}", header...)
		require.Equal(t, http.StatusForbidden, status, header)
	}
	for _, action := range []string{"", "/signal/wake", "/signal-with-start/wake"} {
		_, answer := o.post(held.WorkflowID, action, "{}")
		require.Contains(t, answer, "only by cancel, terminate and reset", action)
	}
	_, answer := o.HTTP(http.MethodPost, "/temporal/api/v1/namespaces/temporal-system/workflows/any/terminate", "{}", "Authorization", "Bearer "+gatewaytest.Token)
	require.Contains(t, answer, "only Holdfast's own workflows")
	o.Reply(o.Send("asleep", orders(calling("sleep", args{"until": "in 48h", "note": "Go on."}))).ID)
	sleeps, err := o.Client.Sleeps(ctx, client.Paging{})
	require.NoError(t, err)
	require.Len(t, sleeps.Items, 1)
	alarm := "sleep-" + sleeps.Items[0].ID
	o.History(alarm, "EVENT_TYPE_TIMER_STARTED")
	_, answer = o.post(alarm, "/terminate", "{}")
	require.Contains(t, answer, "cannot be changed here")
	o.Approve(o.WaitForApproval(held.ID).ID)
	o.Reply(held.ID)
	requireValidJournal(t, o.Gateway)
}
