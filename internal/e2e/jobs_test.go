package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/jobs"
	"holdfast/internal/postgres"
	"holdfast/internal/scripted"
)

// cron runs `holdfast cron` and requires that it succeeds.
func cron(t *testing.T, g *gatewaytest.Gateway, words ...string) string {
	t.Helper()
	return cliOf(t, g, "cron")(words...)
}

func addJob(t *testing.T, g *gatewaytest.Gateway, words ...string) (job client.Job) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(cron(t, g, append([]string{"add", "--json"}, words...)...)), &job))
	return job
}

// awaitFiring returns a job's history once it has an entry with the status, and the oldest such entry.
func awaitFiring(t *testing.T, g *gatewaytest.Gateway, job, status string) (found client.Firing, history []client.Firing) {
	t.Helper()
	g.Eventually("a firing of "+job+" that is "+status, func() bool {
		page, err := g.Client.JobHistory(t.Context(), job, client.Paging{Limit: 1000})
		require.NoError(t, err)
		history = page.Items
		for _, firing := range history {
			if firing.Status == status {
				found = firing
			}
		}
		return found.Status == status
	})
	return found, history
}

// noticesIn returns what has been delivered to a conversation.
func noticesIn(t *testing.T, g *gatewaytest.Gateway, conversation string) (texts []string) {
	t.Helper()
	page, err := g.Client.Runs(t.Context(), client.RunFilter{Kind: domain.KindNotice, Conversation: conversation})
	require.NoError(t, err)
	for _, run := range page.Items {
		texts = append(texts, run.Reply)
	}
	return texts
}

func TestJobs(t *testing.T) {
	t.Parallel()
	var posts atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) <= 2 {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(receiver.Close)
	settings := `
timezone: Asia/Kolkata
agent: {require_approval: [write_file]}
heartbeat: {every: 1s}
webhooks: {outbound: [{name: log, url: "` + receiver.URL + `", secret: a-secret-for-the-receiver}]}
channels: {cron: {jobs: [{id: mail, schedule: "0 9 1 1 *", instructions: "Check my inbox."}]}}`
	g := gatewaytest.New(t, gatewaytest.Options{Config: settings, Files: gatewaytest.NoRules(), Model: byMessage(map[string]script{
		"Remind": callThenQuote(scripted.Call("schedule_job", args{"when": "in 1s", "reminder": "Tea is ready."})),
		"Write":  callThenQuote(scripted.Call("write_file", args{"path": "report.txt", "content": "Done."})),
		"Work":   scripted.Steps(scripted.Say(domain.AllClear)),
	})})

	t.Run("an idle heartbeat calls no model", func(t *testing.T) {
		g.Eventually("three heartbeats", func() bool {
			_, history := awaitFiring(t, g, "heartbeat", "skipped")
			return slices.ContainsFunc(history, func(f client.Firing) bool { return f.Count >= 3 })
		})
		require.Empty(t, g.Model.Requests())
	})

	t.Run("an all-clear is never shown", func(t *testing.T) {
		g.Write("HEARTBEAT.md", "- Look at the oven")
		awaitFiring(t, g, "heartbeat", "ok")
		cron(t, g, "pause", "heartbeat")
		require.NotEmpty(t, g.Chats("Look at the oven"))
		require.Empty(t, noticesIn(t, g, "main"))
	})

	t.Run("times are in the owner's zone", func(t *testing.T) { timesAreInTheOwnersZone(t, g) })

	t.Run("a reminder comes back to the chat where it was set", func(t *testing.T) {
		require.Contains(t, g.Ask("kitchen", "Remind me of the tea"), "Asia/Kolkata")
		awaitFiring(t, g, "Tea is ready.", "ok")
		require.Equal(t, []string{"Reminder: Tea is ready."}, noticesIn(t, g, "kitchen"))
		require.Empty(t, g.Chats("Tea is ready."))
	})

	t.Run("delivery is not the run", func(t *testing.T) {
		job := addJob(t, g, "in 1s", "Report the news.", "--deliver", "webhook:log")
		firing, _ := awaitFiring(t, g, job.ID, "ok")
		require.EqualValues(t, 3, posts.Load())
		require.Len(t, g.Chats("Report the news."), 1)
		require.Regexp(t, `ok +completed +delivered +`+string(firing.RunID), cron(t, g, "history", job.ID))
	})

	t.Run("a job that waits for approval does not pile up", func(t *testing.T) { waitingJobDoesNotPileUp(t, g) })

	t.Run("an edit reaches a sleeping job", func(t *testing.T) { editReachesASleepingJob(t, g) })

	t.Run("the config is followed", func(t *testing.T) {
		require.Equal(t, cron(t, g, "run", "mail", "--key", "k"), cron(t, g, "run", "mail", "--key", "k"))
		awaitFiring(t, g, "mail", "ok")
		g.Configure(strings.Replace(settings, "id: mail,", "id: mail, enabled: false,", 1))
		require.Regexp(t, `mail +disabled +0 9 1 1 \* +- +ok`, cron(t, g, "list"))
	})

	t.Run("each time fires once across a crash", func(t *testing.T) { jobsFireOnceAcrossACrash(t, g) })

	t.Run("jobs whose workflows are lost catch up, marked late", func(t *testing.T) { lostJobsCatchUp(t, g) })
}

func timesAreInTheOwnersZone(t *testing.T, g *gatewaytest.Gateway) {
	require.Regexp(t, `runs next on .* 09:00 Asia/Kolkata`, cron(t, g, "add", "0 9 * * *", "Say hello.", "--name", "morning"))
	job, err := g.Client.RemoveJob(t.Context(), "morning")
	require.NoError(t, err)
	require.Equal(t, "Asia/Kolkata", job.Timezone)
	status, answer := g.HTTP(http.MethodPost, "/api/v1/schedules/preview",
		`{"cron": "30 2 * * *", "timezone": "Europe/Berlin", "after": "2027-03-27T12:00:00Z", "count": 2}`, "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(t, http.StatusOK, status, answer)
	require.Contains(t, answer, `"times":["2027-03-28T03:00:00+02:00","2027-03-29T02:30:00+02:00"]`)
	_, problems, err := g.CLI("cron", "add", "0 0 31 2 *", "Never.")
	require.Error(t, err)
	require.Contains(t, problems, "no day 31 in February")
}

func waitingJobDoesNotPileUp(t *testing.T, g *gatewaytest.Gateway) {
	job := addJob(t, g, "every 1s", "Write the report.", "--name", "report", "--approval-target", "conversation:desk")
	running, _ := awaitFiring(t, g, job.ID, "running")
	approval := g.WaitForApproval(running.RunID)
	require.Contains(t, approval.Prompt, "report")
	awaitFiring(t, g, job.ID, "skipped")
	cron(t, g, "pause", "report")
	require.Len(t, g.Chats("Write the report."), 1)
	g.Approve(approval.ID)
	awaitFiring(t, g, job.ID, "ok")
	require.Equal(t, "Done.", g.Read("workspace/report.txt"))
}

func editReachesASleepingJob(t *testing.T, g *gatewaytest.Gateway) {
	job := addJob(t, g, "@yearly", "Greet the year.")
	g.History(job.WorkflowID, "EVENT_TYPE_TIMER_STARTED")
	g.Record("job-asleep", "job-mail", "EVENT_TYPE_TIMER_STARTED")
	cron(t, g, "edit", job.ID, "--schedule", "in 1s")
	awaitFiring(t, g, job.ID, "ok")
	g.History(job.WorkflowID, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED")
	g.Record("job-edited-and-done", job.WorkflowID, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED")
}

func jobsFireOnceAcrossACrash(t *testing.T, g *gatewaytest.Gateway) {
	ticking := addJob(t, g, "every 1s", "--reminder", "Tick.", "--deliver", "conversation:clock")
	awaitFiring(t, g, ticking.ID, "ok")
	once := addJob(t, g, "in 2s", "--reminder", "Once.", "--deliver", "conversation:once")
	g.Restart()
	back := time.Now()
	awaitFiring(t, g, once.ID, "ok")
	require.Len(t, noticesIn(t, g, "once"), 1)
	g.Eventually("a tick after the restart", func() bool {
		_, history := awaitFiring(t, g, ticking.ID, "ok")
		return history[0].DueAt.After(back)
	})
	cron(t, g, "pause", ticking.ID)
	_, history := awaitFiring(t, g, ticking.ID, "ok")
	for i, firing := range history[1:] {
		require.Equal(t, time.Second, history[i].DueAt.Sub(firing.LastDueAt), "the history has neither a gap nor a repeat")
	}
}

func lostJobsCatchUp(t *testing.T, g *gatewaytest.Gateway) {
	g.Stop()
	home := &domain.Target{Conversation: "late"}
	addLostJobs(t, g, 5*time.Hour+10*time.Minute,
		domain.JobSpec{Name: "hourly", Schedule: domain.Schedule{Text: "every 1h"}, Instructions: "Look around.", Deliver: home},
		domain.JobSpec{Name: "dentist", Schedule: domain.Schedule{Text: "in 2h"}, Reminder: "Call the dentist.", Deliver: home})
	g.Start()
	_, history := awaitFiring(t, g, "hourly", "ok")
	require.Len(t, history, 2)
	require.Equal(t, []any{"missed", 4}, []any{history[1].Status, history[1].Count})
	awaitFiring(t, g, "dentist", "ok")
	require.Len(t, noticesIn(t, g, "late"), 2)
	for _, notice := range noticesIn(t, g, "late") {
		require.Regexp(t, `\([Ll]ate: .*Asia/Kolkata`, notice)
	}
}

// addLostJobs stores jobs in a stopped gateway as if they had been made some time ago, and Temporal had since lost their workflows.
func addLostJobs(t *testing.T, g *gatewaytest.Gateway, ago time.Duration, specs ...domain.JobSpec) {
	t.Helper()
	ctx := t.Context()
	server, err := postgres.Start(ctx, postgres.Options{Dir: g.Home.State("postgres"), LogFile: g.Home.Logs("postgres.log")})
	require.NoError(t, err)
	defer func() { require.NoError(t, server.Close()) }()
	store, err := db.Open(ctx, server.URL(), nil)
	require.NoError(t, err)
	defer store.Close()
	store.OnCommit(func(commit db.Commit) {
		for _, start := range commit.Starts {
			require.NoError(t, store.ConfirmStart(ctx, start))
		}
	})
	settings, err := config.Load(config.Options{Home: g.Home})
	require.NoError(t, err)
	service := jobs.New(jobs.Options{Store: store, Config: func() *config.Config { return settings }, Now: func() time.Time { return time.Now().Add(-ago) }})
	for _, spec := range specs {
		_, err := service.Create(ctx, domain.Owner, jobs.NewJob{Spec: spec})
		require.NoError(t, err)
	}
}
