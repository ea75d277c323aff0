package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

const releasedHomes = "testdata/releases"

// timeless keeps a recorded home from ageing: its approval stays open for 99 years, and nothing is erased.
const timeless = `
agent: {require_approval: [write_file]}
approvals: {expire_after: 870000h, remind_every: 0s}
sessions: {history_retention_days: 0}`

func releaseModel(request scripted.Request) scripted.Reply {
	if !strings.Contains(request.LastUser(), "Write it down") {
		return scripted.Say("Noted.")
	}
	return scripted.Steps(scripted.Call("write_file", map[string]string{"path": "bird.txt", "content": "heron"}), scripted.Say("Written."))(request)
}

func TestHomesOfEarlierReleasesGoOn(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(releasedHomes + "/*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			gw := gatewaytest.Prepare(t, gatewaytest.Options{Model: releaseModel})
			// The release's own config stays, but for the model's port.
			address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
			model := address.FindString(gw.Read("config.yaml"))
			restoreInto(t, gw, "--resume", file)
			gw.Write("config.yaml", address.ReplaceAllString(gw.Read("config.yaml"), model))
			gw.Start()

			pending, err := gw.Client.Approvals(t.Context(), client.ApprovalFilter{State: domain.ApprovalPending})
			require.NoError(t, err)
			require.Len(t, pending.Items, 1)
			ask := pending.Items[0]
			require.Empty(t, gw.Read("workspace/bird.txt"))
			gw.Approve(ask.ID)
			require.Equal(t, "Written.", gw.Reply(ask.RunID))
			require.Equal(t, "heron", gw.Read("workspace/bird.txt"))
			require.Len(t, gw.Steps(ask.RunID, domain.StepEffectClaimed), 1)
			requests := gw.Chats("Write it down")
			require.Len(t, requests, 1, "the step before the approval is not asked again")
			require.Contains(t, requests[0].Messages[0].Text(), "I saw a heron")

			_, err = gw.Client.RunJob(t.Context(), "stretch", "after the upgrade")
			require.NoError(t, err)
			gw.Eventually("the job's reminder", func() bool {
				history, err := gw.Client.JobHistory(t.Context(), "stretch", client.Paging{})
				require.NoError(t, err)
				for _, firing := range history.Items {
					if firing.Cause == domain.CauseManual {
						return firing.Status == "ok"
					}
				}
				return false
			})
			requireIntactJournal(t, gw)
		})
	}
}

// TestRecordAReleasedHome has a release write a home, which today's binary then packs without migrating it.
func TestRecordAReleasedHome(t *testing.T) {
	name, released, _ := strings.Cut(os.Getenv("HOLDFAST_RECORD_RELEASE"), "=")
	if released == "" {
		t.Skip("set HOLDFAST_RECORD_RELEASE=NAME=BINARY to record a release's home")
	}
	today := gatewaytest.Binary(t)
	t.Setenv("HOLDFAST_TEST_BINARY", released)
	gw := gatewaytest.New(t, gatewaytest.Options{Files: gatewaytest.NoRules(), Config: timeless, Model: releaseModel})
	gw.Ask("birds", "I saw a heron")
	// Its timer is overdue whenever the home is opened, and what it missed is skipped.
	_, err := gw.Client.CreateJob(t.Context(), client.JobFields{
		Name: new("stretch"), Schedule: new("every 5m"), Reminder: new("Stretch."), Missed: new("skip"), Overlap: new("allow"), Deliver: new("conversation:reminders"),
	}, "")
	require.NoError(t, err)
	gw.WaitForApproval(gw.Send("birds", "Write it down").ID)
	gw.Ask("other", "Anything else?")
	gw.Stop()

	t.Setenv("HOLDFAST_TEST_BINARY", today)
	require.NoError(t, os.MkdirAll(releasedHomes, 0o750))
	_, stderr, err := gw.CLI("backup", filepath.Join(releasedHomes, name+".tar.gz"))
	require.NoError(t, err, stderr)
}
