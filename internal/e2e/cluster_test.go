package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

const clusterConfig = `
sandbox: {tier: bubblewrap}
cluster: {lost_after: 10s}
agent: {require_approval: [write_file]}
`

// longText is several NOTIFY payloads long, with characters that a cut by bytes would break.
var longText = strings.Repeat("größer€größer€größer€größer€ ", 600) + "end"

// scaleOut is two gateways and two workers. Messages go in at a, and are followed and decided at b.
type scaleOut struct {
	*gatewaytest.Cluster
	t    *testing.T
	a, b *gatewaytest.Gateway
	// holding keeps the model's streams open after their text.
	holding atomic.Bool
}

func TestTwoGatewaysAndTwoWorkers(t *testing.T) {
	t.Parallel()
	prereq.Chromium(t)
	if _, err := exec.LookPath("bwrap"); err != nil {
		prereq.Missing(t, "bubblewrap")
	}
	s := &scaleOut{t: t}
	s.holding.Store(true)
	s.Cluster = gatewaytest.NewCluster(t, gatewaytest.Options{Files: gatewaytest.NoRules(), Config: clusterConfig, Model: func(request scripted.Request) scripted.Reply {
		switch {
		case !strings.HasPrefix(request.LastUser(), "stream"):
			return callAsTold(request)
		case s.holding.Load():
			return scripted.Reply{Text: longText, Hold: t.Context().Done()}
		}
		return scripted.Say(longText)
	}}, 2, 2)
	s.a, s.b = s.Gateways[0], s.Gateways[1]

	s.eachKnowsItsPlace()
	s.tokensAndStopsCross()
	s.approvalsAndRevocationsCross()
	s.browsersAndProgramsStayPut()
	s.killingLosesNothing()
}

func (s *scaleOut) eachKnowsItsPlace() {
	t := s.t
	status, _ := s.Workers[0].HTTP(http.MethodGet, "/health", "")
	require.Equal(t, http.StatusOK, status)
	status, answer := s.Workers[0].HTTP(http.MethodGet, "/api/v1/runs", "", "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(t, http.StatusNotFound, status)
	require.Contains(t, answer, "Ask a gateway")

	for refusal, arguments := range map[string][]string{
		"Holdfast is already running":            {"serve"},
		`worker with the host id "w1" is alread`: {"serve", "--role", "Worker", "--host-id", "W1"},
		"expected one of all, gateway, worker":   {"serve", "--role", "wroker"},
		"Set it with --host-id":                  {"serve", "--role", "worker", "--host-id", "../w"},
	} {
		_, problems, err := s.a.CLI(arguments...)
		require.Error(t, err)
		require.Contains(t, problems, refusal)
	}
}

// watch follows a run on gateway b, and returns a function that gives its text so far.
func (s *scaleOut) watch(run domain.RunID) (text func() string) {
	var mu sync.Mutex
	var seen string
	ctx, cancel := context.WithCancel(s.t.Context())
	var following sync.WaitGroup
	gateway := s.b.Client
	following.Go(func() {
		_ = gateway.Follow(ctx, run, func(event client.Event) error {
			mu.Lock()
			defer mu.Unlock()
			if event.Restart {
				seen = ""
			}
			seen += event.Text
			return nil
		})
	})
	s.t.Cleanup(func() {
		cancel()
		following.Wait()
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}
}

// streamOnEachWorker returns runs that are held in mid-reply, at least one on each worker, with what b's clients see of them.
func (s *scaleOut) streamOnEachWorker() map[domain.RunID]func() string {
	runs, workers := map[domain.RunID]func() string{}, map[string]bool{}
	s.a.Eventually("a stream on each worker", func() bool {
		run := s.a.Send(domain.NewID(), "stream")
		runs[run.ID] = s.watch(run.ID)
		s.b.Eventually("the streamed text", func() bool { return runs[run.ID]() == longText })
		var described struct {
			PendingActivities []struct{ LastWorkerIdentity string }
		}
		_, answer := s.a.Temporal("/workflows/" + run.WorkflowID)
		require.NoError(s.t, json.Unmarshal([]byte(answer), &described))
		require.Len(s.t, described.PendingActivities, 1, answer)
		workers[described.PendingActivities[0].LastWorkerIdentity] = true
		return workers["worker-w1"] && workers["worker-w2"]
	})
	return runs
}

func (s *scaleOut) tokensAndStopsCross() {
	for run := range s.streamOnEachWorker() {
		_, err := s.b.Client.Cancel(s.t.Context(), run)
		require.NoError(s.t, err)
		require.Equal(s.t, longText, s.a.Finish(run).Reply)
		// The model never ends this reply, so the workflow ends only if its worker heard of the stop.
		s.a.History("turn-"+string(run), "WORKFLOW_EXECUTION_COMPLETED")
	}
}

func (s *scaleOut) tell(conversation, tool string, arguments args) client.Run {
	encoded, err := json.Marshal(arguments)
	require.NoError(s.t, err)
	return s.a.Send(conversation, tool+" "+string(encoded))
}

func (s *scaleOut) approvalsAndRevocationsCross() {
	t := s.t
	run := s.tell("notes", "write_file", args{"path": "note.txt", "content": longText})
	s.b.Approve(s.a.WaitForApproval(run.ID).ID)
	require.Contains(t, s.a.Reply(run.ID), "Wrote")
	require.Equal(t, longText, s.a.Read("workspace/note.txt"))

	issued, err := s.a.Client.CreateToken(t.Context(), client.NewToken{Name: "phone"})
	require.NoError(t, err)
	answersAtB := func(want int) func() bool {
		return func() bool {
			status, _ := s.b.HTTP(http.MethodGet, "/api/v1/runs", "", "Authorization", "Bearer "+issued.Secret)
			return status == want
		}
	}
	s.b.Eventually("the new token to work", answersAtB(http.StatusOK))
	_, err = s.a.Client.RevokeToken(t.Context(), issued.ID)
	require.NoError(t, err)
	s.b.Eventually("the revoked token to fail", answersAtB(http.StatusUnauthorized))
}

// untilSentBack repeats a check until one of its runs has begun on the wrong worker.
func (s *scaleOut) untilSentBack(check func() client.Run) (run client.Run) {
	s.a.Eventually("work to be sent to its host", func() bool {
		run = check()
		return bytes.Contains(s.a.History(run.WorkflowID, "WORKFLOW_EXECUTION_COMPLETED"), []byte(domain.HostQueue("w")))
	})
	return run
}

func (s *scaleOut) browsersAndProgramsStayPut() {
	t := s.t
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<p>An open page</p>") }))
	defer site.Close()
	// No process is restarted for this config.
	s.a.Configure(clusterConfig + fmt.Sprintf(`
network: {allow_private: [%[1]q]}
browser: {allowed_domains: [%[1]q], no_sandbox: true}
mcp_servers: [{name: all, command: %[2]q}]`, site.Listener.Addr(), prereq.MCPServer(t, "everything")))
	defer s.a.Configure(clusterConfig)

	require.Contains(t, s.b.Reply(s.tell("web", "browser_navigate", args{"url": site.URL}).ID), "An open page")
	s.untilSentBack(func() client.Run {
		run := s.tell("web", "browser_read", args{})
		require.Contains(t, s.b.Reply(run.ID), "An open page")
		return run
	})

	calls := 0
	s.untilSentBack(func() client.Run {
		run := s.tell(domain.NewID(), "all__toggle-simulated-logging", args{})
		require.Contains(t, s.b.Reply(run.ID), []string{"Started", "Stopped"}[calls%2])
		calls++
		return run
	})
}

// shellOnEachWorker returns, by host id, a conversation whose sandbox is there.
func (s *scaleOut) shellOnEachWorker() map[string]string {
	shells := map[string]string{}
	s.a.Eventually("a sandbox on each worker", func() bool {
		// Workers take tasks in rotation, so like turns one after another can all fall to the same one.
		var runs []client.Run
		for range 3 {
			runs = append(runs, s.tell(domain.NewID(), "bash", args{"command": "export MARK=kept; echo >/tmp/count"}))
		}
		for _, run := range runs {
			s.b.Reply(run.ID)
			shells[s.HostOf(run.Conversation)] = run.Conversation
		}
		return len(shells) == 2
	})
	return shells
}

// killingLosesNothing kills both workers and a gateway in mid-work. Only w1 comes back.
func (s *scaleOut) killingLosesNothing() {
	t, shells, lines := s.t, s.shellOnEachWorker(), 1
	sentBack := s.untilSentBack(func() client.Run {
		run := s.tell(shells["w1"], "bash", args{"command": `echo >>/tmp/count; echo "$MARK $(wc -l </tmp/count)"`})
		lines++
		require.Contains(t, s.b.Reply(run.ID), "kept "+strconv.Itoa(lines))
		return run
	})
	s.a.Record("turn-sent-to-its-host", sentBack.WorkflowID, "WORKFLOW_EXECUTION_COMPLETED")

	waitFor := func(name string) string {
		return "echo ran >>" + name + "; until [ -e go ]; do sleep 0.1; done; echo finished"
	}
	commands := map[string]client.Run{}
	for host, conversation := range shells {
		s.b.Reply(s.tell(conversation, "background", args{"action": "start", "command": waitFor(host + ".job")}).ID)
		commands[host] = s.tell(conversation, "execute_command", args{"command": waitFor(host + ".command")})
		s.a.Eventually("both to start", func() bool {
			return s.a.Read("workspace/"+host+".job") != "" && s.a.Read("workspace/"+host+".command") != ""
		})
	}
	streams := s.streamOnEachWorker()
	asking := s.tell("notes", "write_file", args{"path": "later.txt", "content": "after the crash"})
	approval := s.a.WaitForApproval(asking.ID)

	s.Workers[0].Crash()
	s.Workers[1].Crash()
	s.holding.Store(false)
	waiting := s.a.Send("meanwhile", "stream")
	s.a.Crash()
	s.b.Approve(approval.ID)
	s.Database.CutConnections()
	s.Workers[0].Start()
	s.b.Write("workspace/go", "")

	require.Equal(t, longText, s.b.Reply(waiting.ID))
	require.Contains(t, s.b.Reply(asking.ID), "Wrote")
	for run, seen := range streams {
		require.Equal(t, longText, s.b.Reply(run))
		s.b.Eventually("the whole reply, once", func() bool { return seen() == longText })
	}
	require.Contains(t, s.b.Reply(commands["w1"].ID), "finished")
	require.Contains(t, s.b.Reply(commands["w2"].ID), "Outcome unknown")
	s.b.Record("turn-whose-host-was-lost", commands["w2"].WorkflowID, "WORKFLOW_EXECUTION_COMPLETED")
	for host, report := range map[string]string{"w1": "has completed", "w2": "lost its sandbox"} {
		s.b.Eventually("the job's report", func() bool { return len(noticesIn(t, s.b, shells[host])) > 0 })
		require.Contains(t, noticesIn(t, s.b, shells[host])[0], report)
		require.Equal(t, "ran\nran\n", s.b.Read("workspace/"+host+".job")+s.b.Read("workspace/"+host+".command"))
	}
	require.Contains(t, s.b.Ask(shells["w1"], `bash {"command": "echo $MARK"}`), "kept")
	require.Contains(t, s.b.Ask(shells["w2"], `bash {"command": "echo $MARK"}`), "This is a new sandbox")

	// Whichever gateway led before, the one that is left now answers the command line.
	s.b.Eventually("the command line to find a gateway", func() bool { return strings.Contains(s.b.Read("state/gateway.json"), s.b.URL) })
	listed, problems, err := s.b.CLI("cluster")
	require.NoError(t, err, problems)
	require.Regexp(t, `worker +w1 +up`, listed)
	require.Regexp(t, `worker +w2 +silent`, listed)
	_, problems, err = s.b.CLI("journal", "verify")
	require.NoError(t, err, problems)
}
