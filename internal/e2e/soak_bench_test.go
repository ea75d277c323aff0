package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

var (
	soakFor  = flag.Duration("soak", 20*time.Minute, "how long BenchmarkSoak lasts")
	soakPace = flag.Duration("pace", 250*time.Millisecond, "the time from one turn of BenchmarkSoak to the next")
)

// BenchmarkSoak takes mixed turns at a steady pace while an OpenClaw client listens, and reports each fifth's medians.
func BenchmarkSoak(b *testing.B) {
	needProc(b)
	const parts, samplesInPart, turnsInConversation = 5, 40, 10
	g, turns := soakGateway(b)
	listener := dialOpenClaw(b, g)
	var listening sync.WaitGroup
	listening.Go(func() {
		for err := error(nil); err == nil; {
			_, _, err = listener.socket.Read(b.Context())
		}
	})
	b.Cleanup(listening.Wait)

	taken, began := 0, time.Now()
	turnDue, sampleDue := time.Tick(*soakPace), time.Tick(*soakFor/parts/samplesInPart)
	for part := 1; part <= parts; part++ {
		samples := map[string][]float64{}
		for len(samples) == 0 || time.Since(began) < *soakFor*time.Duration(part)/parts {
			select {
			case <-turnDue:
				kind := taken % len(turns)
				turns[kind](fmt.Sprintf("kind-%d-%d", kind, taken/len(turns)/turnsInConversation))
				taken++
			case <-sampleDue:
				for name, value := range footprint(b, g) {
					samples[name] = append(samples[name], value)
				}
			}
		}
		for name, values := range samples {
			b.ReportMetric(medianOf(values), fmt.Sprintf("%s-%d/%d", name, part, parts))
		}
	}
	b.ReportMetric(float64(taken), "turns")
	b.ReportMetric(0, "ns/op")
}

// soakGateway also returns a function for each kind of turn, which takes one in a conversation and checks its result.
func soakGateway(b *testing.B) (*gatewaytest.Gateway, []func(conversation string)) {
	long := strings.Repeat("word ", 200) + "end"
	g := underBubblewrap(b, gatewaytest.Options{
		Config: `
agent: {require_approval: [write_file]}
observability: {metrics: true}
webhooks: {sources: [{name: in, auth: none, instructions: Report., rate_limit: 0}]}`,
		Files: map[string]string{"rules.yaml": "rules: []\n", "workspace/note.txt": "a note"},
		Model: byMessage(map[string]script{
			"chat":     scripted.Steps(scripted.Say(long)),
			"read":     callThenQuote(scripted.Call("read_file", args{"path": "note.txt"})),
			"save":     saveNamedFile,
			"command":  callThenQuote(execute("echo $((6*7))")),
			"delegate": callThenQuote(scripted.Call("delegate", args{"agent": "main", "task": "Greet me."})),
			"hang":     scripted.Steps(scripted.Reply{Text: "Let me think", Hold: make(chan struct{})}),
		}),
	})
	ask := func(message, want string) func(string) {
		return func(conversation string) { require.Contains(b, g.Ask(conversation, message), want) }
	}
	return g, []func(string){
		ask("chat", long), ask("read", "a note"), ask("command", "42"), ask("delegate", "Hello."),
		func(conversation string) {
			run := g.Send(conversation, "save "+domain.NewID())
			g.Approve(g.WaitForApproval(run.ID).ID)
			require.Contains(b, g.Reply(run.ID), "Wrote 5 bytes")
		},
		func(conversation string) {
			run := g.Send(conversation, "hang")
			g.Eventually("the turn's start", func() bool { return len(g.Steps(run.ID, domain.StepStarted)) > 0 })
			_, err := g.Client.Cancel(b.Context(), run.ID)
			require.NoError(b, err)
			require.Equal(b, domain.RunCancelled, g.Finish(run.ID).State)
		},
		func(string) {
			status, answer := g.HTTP(http.MethodPost, "/webhooks/in", fmt.Sprintf(`{"id":%q}`, domain.NewID()), "Content-Type", "application/json")
			require.Equal(b, http.StatusAccepted, status, answer)
			var accepted struct {
				Run domain.RunID `json:"run_id"`
			}
			require.NoError(b, json.Unmarshal([]byte(answer), &accepted))
			require.Equal(b, "Hello.", g.Reply(accepted.Run))
		},
	}
}

func footprint(b *testing.B, g *gatewaytest.Gateway) map[string]float64 {
	_, metrics := g.HTTP(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+gatewaytest.Token)
	gauge := func(name string) float64 {
		found := regexp.MustCompile(`(?m)^holdfast_` + name + ` (\S+)$`).FindStringSubmatch(metrics)
		require.NotNil(b, found, name)
		value, err := strconv.ParseFloat(found[1], 64)
		require.NoError(b, err)
		return value
	}
	gateway, postgres := megabytesHeld(b, g)
	return map[string]float64{
		"gateway-MB": gateway, "postgres-MB": postgres, "heap-MB": gauge("go_memstats_heap_alloc_bytes") / 1e6, "goroutines": gauge("go_goroutines"),
	}
}
