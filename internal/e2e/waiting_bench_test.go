package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

var pendingApprovals = flag.Int("approvals", 10_000, "how many turns BenchmarkPendingApprovals parks")

// saveNamedFile writes the file that the message's second word names.
func saveNamedFile(request scripted.Request) scripted.Reply {
	return callThenQuote(scripted.Call("write_file", args{"path": strings.Fields(request.LastUser())[1], "content": "saved"}))(request)
}

// BenchmarkPendingApprovals parks real turns on approvals, weighs the processes, and times
// some of the turns from their decision to the start of their tool, before and after kill -9.
func BenchmarkPendingApprovals(b *testing.B) {
	needProc(b)
	const parkedAtOnce = 8
	g := gatewaytest.New(b, gatewaytest.Options{Config: "agent: {require_approval: [write_file]}", Files: gatewaytest.NoRules(), Model: saveNamedFile})
	waiting := make([]domain.Approval, *pendingApprovals)
	parking, ctx := errgroup.WithContext(b.Context())
	parking.SetLimit(parkedAtOnce)
	for i := range waiting {
		parking.Go(func() (err error) {
			waiting[i], err = parkTurn(ctx, g.Client, fmt.Sprint("file-", i))
			return err
		})
	}
	require.NoError(b, parking.Wait())
	rand.Shuffle(len(waiting), func(i, j int) { waiting[i], waiting[j] = waiting[j], waiting[i] })

	weigh := func(phase string) {
		parked := url.QueryEscape(fmt.Sprintf("ExecutionStatus = 'Running' AND %s = '%s'", domain.AttributeState, domain.RunAwaitingApproval))
		g.Eventually(fmt.Sprint(len(waiting), " parked workflows"), func() bool {
			_, answer := g.Temporal("/workflow-count?query=" + parked)
			return strings.Contains(strings.ReplaceAll(answer, " ", ""), fmt.Sprintf(`"count":"%d"`, len(waiting)))
		})
		gateway, postgres := megabytesHeld(b, g)
		b.ReportMetric(gateway+postgres, phase+"-MB")
		b.ReportMetric(postgres, phase+"-postgres-MB")
	}
	picks := min(50, len(waiting)/4)
	resume := func(phase string) {
		var took []time.Duration
		for _, approval := range waiting[:picks] {
			require.Empty(b, g.Read("workspace/"+approval.Conversation))
			began := time.Now()
			g.Approve(approval.ID)
			g.Reply(approval.Call.Run)
			require.Equal(b, "saved", g.Read("workspace/"+approval.Conversation))
			claims := g.Steps(approval.Call.Run, domain.StepEffectClaimed)
			require.Len(b, claims, 1)
			took = append(took, claims[0].At.Sub(began))
		}
		waiting = waiting[picks:]
		reportTimes(b, phase+"-resume", took)
	}
	weigh("parked")
	time.Sleep(30 * time.Second) // Idle connections close, and the heap is trimmed.
	weigh("rested")
	resume("parked")
	g.Restart()
	resume("restarted")
	weigh("restarted")
}

// parkTurn starts a turn in a conversation that is named after its file, and returns once it asks.
func parkTurn(ctx context.Context, gateway *client.Client, name string) (domain.Approval, error) {
	ctx, cancel := context.WithTimeout(ctx, gatewaytest.Patience)
	defer cancel()
	run, err := gateway.CreateRun(ctx, client.NewRun{Conversation: name, Message: "save " + name}, "")
	if err != nil {
		return domain.Approval{}, err
	}
	var asked domain.ApprovalStep
	heard := errors.New("it has asked")
	err = gateway.Follow(ctx, run.ID, func(event client.Event) (err error) {
		if event.Step != nil && event.Step.Type == domain.StepApprovalRequested {
			if asked, err = domain.DataOf[domain.ApprovalStep](*event.Step); err == nil {
				err = heard
			}
		}
		return err
	})
	if !errors.Is(err, heard) {
		return domain.Approval{}, errors.Join(fmt.Errorf("run %s did not ask", run.ID), err)
	}
	return asked.Approval, nil
}

// BenchmarkMovingAfterACrash times a turn from the gateway's being healthy after kill -9 to the model's
// next request. That is the interrupted call again, or the result of a command that ended meanwhile.
func BenchmarkMovingAfterACrash(b *testing.B) {
	reached := make(chan time.Time, 1)
	note := func(then script) script {
		return func(request scripted.Request) scripted.Reply {
			reached <- time.Now()
			return then(request)
		}
	}
	hang := make(chan struct{}, 1)
	g := underBubblewrap(b, gatewaytest.Options{Files: gatewaytest.NoRules(), Model: byMessage(map[string]script{
		"model": func(request scripted.Request) scripted.Reply {
			select {
			case <-hang:
				return scripted.Reply{Text: "Let me think", Hold: make(chan struct{})}
			default:
				return note(scripted.Steps(scripted.Say("finished")))(request)
			}
		},
		"command": func(request scripted.Request) scripted.Reply {
			name := strings.Fields(request.LastUser())[1]
			play := callThenQuote(execute(fmt.Sprintf("echo ran >>%s; until [ -e %[1]s.go ]; do sleep 0.02; done; echo finished", name)))
			if request.Step() > 0 {
				play = note(play)
			}
			return play(request)
		},
	})})
	crash := func(run client.Run) time.Duration {
		g.Crash()
		g.Write("workspace/"+run.Conversation+".go", "")
		g.Start()
		healthy := time.Now()
		require.Contains(b, g.Reply(run.ID), "finished")
		return (<-reached).Sub(healthy)
	}
	var inModel, inCommand []time.Duration
	for b.Loop() {
		name := domain.NewID()
		hang <- struct{}{}
		run := g.Send("model-"+name, "model")
		g.Eventually("the model call", func() bool { return len(hang) == 0 })
		inModel = append(inModel, crash(run))
		require.Len(b, g.Steps(run.ID, domain.StepModelReply), 1)

		run = g.Send(name, "command "+name)
		g.Eventually("the command", func() bool { return g.Read("workspace/"+name) != "" })
		inCommand = append(inCommand, crash(run))
		require.Equal(b, "ran\n", g.Read("workspace/"+name))
	}
	reportTimes(b, "model-call", inModel)
	reportTimes(b, "command", inCommand)
}
