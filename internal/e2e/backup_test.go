package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// restoreInto replaces the home that Prepare made with a backup's.
func restoreInto(t *testing.T, gw *gatewaytest.Gateway, args ...string) string {
	t.Helper()
	require.NoError(t, os.RemoveAll(string(gw.Home)))
	stdout, stderr, err := gw.CLI(append([]string{"restore"}, args...)...)
	require.NoError(t, err, stderr)
	return stdout
}

func requireIntactJournal(t *testing.T, gw *gatewaytest.Gateway) {
	t.Helper()
	report, err := gw.Client.VerifyJournal(t.Context())
	require.NoError(t, err)
	require.True(t, report.OK, "%+v", report.Damage)
	require.Positive(t, report.Checkpoints)
}

func TestABackupOfARunningGatewayGoesOnInAnotherHome(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(receiver.Close)
	settings := "agent: {require_approval: [write_file]}\nwebhooks: {outbound: [{name: ops, url: '" + receiver.URL + "', secret: 0123456789abcdef0123456789abcdef}]}"
	write := scripted.Steps(scripted.Call("write_file", map[string]string{"path": "note.txt", "content": "kept"}), scripted.Say("Written."))
	original := gatewaytest.New(t, gatewaytest.Options{Files: gatewaytest.NoRules(), Config: settings, Model: func(request scripted.Request) scripted.Reply {
		if strings.Contains(request.LastUser(), "Think") {
			return scripted.Reply{Text: "Hm", Hold: t.Context().Done()}
		}
		if strings.Contains(request.LastUser(), "Hand it on") {
			return scripted.Call("delegate", map[string]string{"agent": "main", "task": "Write"})
		}
		return write(request)
	}})
	waiting := original.Send("notes", "Write")
	ask := original.WaitForApproval(waiting.ID)
	parent := original.Send("team", "Hand it on")
	original.Eventually("the child's question", func() bool {
		pending, err := original.Client.Approvals(t.Context(), client.ApprovalFilter{State: domain.ApprovalPending})
		return err == nil && len(pending.Items) == 2
	})
	moving, queued := original.Send("slow", "Think"), original.Send("notes", "Write again")
	_, err := original.Client.Checkpoint(t.Context())
	require.NoError(t, err)
	reminder, err := original.Client.CreateJob(t.Context(), client.JobFields{Schedule: new("in 1h"), Reminder: new("Stretch."), Deliver: new("webhook:ops")}, "")
	require.NoError(t, err)
	_, err = original.Client.RunJob(t.Context(), reminder.ID, "")
	require.NoError(t, err)
	var owed string
	original.Eventually("a refused delivery", func() bool {
		pending, err := original.Client.Deliveries(t.Context(), client.DeliveryFilter{State: domain.DeliveryPending})
		for _, delivery := range pending.Items {
			if delivery.Target == "webhook:ops" {
				owed = delivery.ID
			}
		}
		return err == nil && owed != ""
	})
	file := filepath.Join(t.TempDir(), "backup.tar.gz")
	_, stderr, err := original.CLI("backup", file)
	require.NoError(t, err, stderr)
	original.Crash()
	_, stderr, err = original.CLI("restore", file)
	require.Error(t, err)
	require.Contains(t, stderr, "is not empty")
	original.Write("state/service.json", `{"variables": {"HOLDFAST_DATABASE__URL": "postgres:///x?host=`+original.Home.Path("elsewhere")+`"}}`)
	_, stderr, err = original.CLI("backup", t.TempDir())
	require.Error(t, err, "the service's database counts, and not the one that the home once had")
	require.Contains(t, stderr, "elsewhere")

	restored := gatewaytest.Prepare(t, gatewaytest.Options{Model: write})
	require.Contains(t, restoreInto(t, restored, file), "Approvals waiting: 2")
	restored.Configure(settings + "\nobservability: {metrics: false}")
	restored.Start()
	for _, run := range []client.Run{moving, queued} {
		require.Contains(t, restored.Finish(run.ID).Error, "restored from a backup", "the original may have carried it out")
	}
	restored.Approve(ask.ID)
	require.Equal(t, "Written.", restored.Reply(waiting.ID))
	require.Equal(t, "kept", restored.Read("workspace/note.txt"))
	require.Len(t, restored.Steps(waiting.ID, domain.StepEffectClaimed), 1)
	require.Len(t, restored.Model.Requests(), 1, "only the step after the approval was left")
	require.Empty(t, original.Read("workspace/note.txt"))
	parent, err = restored.Client.Run(t.Context(), parent.ID)
	require.NoError(t, err)
	require.False(t, parent.State.Closed(), "its child waits for a person")
	held, err := restored.Client.Delivery(t.Context(), owed)
	require.NoError(t, err)
	require.Equal(t, domain.DeliveryDead, held.State)
	job, err := restored.Client.Job(t.Context(), reminder.ID)
	require.NoError(t, err)
	require.Equal(t, reminder.NextAt, job.NextAt)
	restored.Eventually("the notice in the home chat", func() bool {
		messages, err := restored.Client.Messages(t.Context(), "main", client.Paging{})
		return err == nil && slices.ContainsFunc(messages.Items, func(told client.Message) bool { return strings.Contains(told.Text, "turns ended: 2;") })
	})
	requireIntactJournal(t, restored)
	status, _ := restored.HTTP("GET", "/metrics", "", "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(t, http.StatusNotFound, status)
}
