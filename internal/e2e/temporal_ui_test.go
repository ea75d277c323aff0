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

	// Everything is interfered with first and checked afterwards, so that it all shares one round of the sweeper.
	var tried []*interference
	for _, action := range []string{"terminate", "cancel", "reset"} {
		i := &interference{operator: o, listener: listener, action: action}
		i.withABackgroundJob()
		i.withAJobAndItsDelivery()
		i.withTurns()
		tried = append(tried, i)
	}
	// Nothing but its own time wakes this job.
	ticking, err := o.Client.CreateJob(ctx, client.JobFields{Schedule: new("every 2s"), Reminder: new("Tick.")}, "")
	require.NoError(t, err)
	o.do("terminate", "job-"+ticking.ID)
	terminated := time.Now()
	up.Store(true)
	o.Write("workspace/go", "")
	for _, i := range tried {
		i.checkOutcomes()
		i.checkThatFinishedWorkStays()
	}
	o.Eventually("the job to fire again", func() bool {
		runs, err := o.Client.Runs(ctx, client.RunFilter{Kind: domain.KindNotice, Source: "job:" + ticking.ID})
		return err == nil && len(runs.Items) > 0 && runs.Items[0].CreatedAt.After(terminated)
	})
	_, err = o.Client.RemoveJob(ctx, ticking.ID)
	require.NoError(t, err)
	require.EqualValues(t, 2, arrived.Load())

	o.checkRefusals()
	requireValidJournal(t, o.Gateway)
}

func (o operator) checkRefusals() {
	t, ctx := o.t, o.t.Context()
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
}
