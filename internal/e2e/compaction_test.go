package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// windowBytes is a window of 8,000 tokens.
const windowBytes = 32_000

func isSummaryCall(request scripted.Request) bool {
	return strings.HasPrefix(request.System, "You summarise")
}

// longWinded reads five large files when told to, and sums a conversation up as its facts.
// The model "strict" refuses what passes its window. While outage is above 0, summaries fail.
func longWinded(outage *atomic.Int64) func(scripted.Request) scripted.Reply {
	return func(request scripted.Request) scripted.Reply {
		switch {
		case request.Model == "strict" && len(request.Body) > windowBytes:
			return scripted.Fail(400, "This model's maximum context length is 8000 tokens.")
		case isSummaryCall(request) && outage.Add(-1) >= 0:
			return scripted.Fail(529, "Overloaded")
		case isSummaryCall(request):
			return scripted.Say("Summary: " + strings.Join(factPattern.FindAllString(messagesOf(request), -1), " "))
		case strings.HasPrefix(request.LastUser(), "Read") && request.Step() == 0:
			var reply scripted.Reply
			for i := range 5 {
				reply = reply.AndCall("read_file", args{"path": fmt.Sprintf("%d.txt", i)})
			}
			return reply
		}
		return scripted.Say("Done.")
	}
}

func lastChat(gw *gatewaytest.Gateway, containing string) scripted.Request {
	chats := slices.DeleteFunc(gw.Chats(containing), isSummaryCall)
	return chats[len(chats)-1]
}

func longWindedGateway(t *testing.T, outage *atomic.Int64) *gatewaytest.Gateway {
	files := gatewaytest.NoRules()
	for i := range 5 {
		files[fmt.Sprintf("workspace/%d.txt", i)] = strings.Repeat(strings.Repeat("word ", 16)+"\n", 500) + "The end."
	}
	return gatewaytest.Prepare(t, gatewaytest.Options{Model: longWinded(outage), Files: files})
}

func requireClippedTurn(t *testing.T, gw *gatewaytest.Gateway, conversation string) {
	t.Helper()
	run := gw.Send(conversation, "Read them")
	require.Equal(t, "Done.", gw.Reply(run.ID))
	results, stored := lastChat(gw, "Read them").Results(), gw.Steps(run.ID, domain.StepToolResult)
	require.Len(t, results, 5)
	for i, result := range results {
		require.Contains(t, result.Text(), "word word")
		require.Contains(t, result.Text(), "Clipped to fit")
		require.Contains(t, string(stored[i].Data), "The end.")
	}
}

func TestCompactionWithNoStatedWindow(t *testing.T) {
	t.Parallel()
	var outage atomic.Int64
	gw := longWindedGateway(t, &outage)
	gw.Start()

	t.Log("A turn that is too big to summarise is clipped and answered, and so is the next.")
	gw.Ask("big", "/model lab:strict")
	gw.Ask("big", "Note FACT1")
	requireClippedTurn(t, gw, "big")
	gw.Ask("big", "Afterwards")
	require.Contains(t, messagesOf(lastChat(gw, "Afterwards")), "Summary: FACT1")

	t.Log("A long conversation is compacted unasked, and goes on whole while that fails.")
	for i := range 5 {
		gw.Ask("long", fmt.Sprintf("FACT%d %s", i, strings.Repeat("padding ", 11_000)))
	}
	const offer = "First save with memory_store"
	before := lastChat(gw, "FACT4 padding")
	require.Contains(t, before.LastUser(), offer, "facts are asked for while the model still reads every word")
	require.Contains(t, messagesOf(before), "FACT0 padding")
	outage.Store(1)
	whole := gw.Send("long", "Sixth")
	require.Equal(t, "Done.", gw.Reply(whole.ID))
	require.Contains(t, string(gw.Steps(whole.ID, domain.StepModelRetry)[0].Data), "could not be summarised")
	require.Contains(t, messagesOf(lastChat(gw, "Sixth")), "FACT0 padding")
	require.Equal(t, 1, strings.Count(messagesOf(lastChat(gw, "Sixth")), offer), "the offer stays where it was")
	require.NotContains(t, lastChat(gw, "Sixth").LastUser(), offer)
	gw.Ask("long", "Seventh")
	require.Contains(t, messagesOf(lastChat(gw, "Seventh")), "Summary: FACT0 FACT1 FACT2 FACT3 FACT4")
	require.NotContains(t, messagesOf(lastChat(gw, "Seventh")), "padding")

	t.Log("Anthropic gets three cache marks, and one request is a prefix of the next.")
	gw.Write("memory/CORE.md", "Likes tea.\n")
	gw.Ask("cache", "/model claude:chat")
	var bodies [2]struct{ Tools, System, Messages json.RawMessage }
	const mark = `,"cache_control":{"type":"ephemeral"}`
	for i, message := range []string{"Earlier", "Later"} {
		gw.Ask("cache", message)
		require.NoError(t, json.Unmarshal(lastChat(gw, message).Body, &bodies[i]))
		require.Equal(t, 2, strings.Count(string(bodies[i].System), mark))
		require.True(t, strings.HasSuffix(string(bodies[i].Messages), mark+"}]}]"))
	}
	require.Equal(t, bodies[0].Tools, bodies[1].Tools)
	require.Equal(t, bodies[0].System, bodies[1].System)
	require.True(t, strings.HasPrefix(string(bodies[1].Messages), strings.TrimSuffix(string(bodies[0].Messages), mark+"}]}]")+"}]},"))
}

func TestCompactionKeepsWithinAStatedWindow(t *testing.T) {
	t.Parallel()
	var outage atomic.Int64
	gw := longWindedGateway(t, &outage)
	gw.Write("config.yaml", strings.ReplaceAll(gw.Read("config.yaml"), "dialect: openai", "dialect: openai\n        context_window: 8000"))
	gw.Start()
	requireClippedTurn(t, gw, "big")

	t.Log("A summary that keeps failing is retried and told of, and drops nothing.")
	gw.Ask("c", "The door code is FACT7")
	outage.Store(1000)
	var failed domain.RunID
	for turn := 0; failed == ""; turn++ {
		require.Less(t, turn, 30, "compaction never began")
		if run := gw.Finish(gw.Send("c", strings.Repeat("padding ", 250)).ID); run.Error != "" {
			require.Contains(t, run.Error, "could not be summarised, and nothing was dropped")
			require.Contains(t, run.Error, "Tried 4 times")
			failed = run.ID
		}
	}
	require.Empty(t, gw.Steps(failed, domain.StepCompacted))
	outage.Store(1)
	gw.Ask("c", "Which code?")
	require.Contains(t, messagesOf(lastChat(gw, "Which code?")), "Summary: FACT7")

	require.Contains(t, gw.Finish(gw.Send("huge", strings.Repeat("long ", windowBytes)).ID).Error, "context_window")
	for _, request := range gw.Model.Requests() {
		require.Less(t, len(request.Body), windowBytes, "a server that cuts without a word would have lost text")
	}
}

func TestLastingFactsAreOfferedToMemoryThroughTheGuard(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.New(t, gatewaytest.Options{Model: func(request scripted.Request) scripted.Reply {
		switch {
		case isSummaryCall(request):
			return scripted.Say("They talked.\nLasting facts:\n- Drinks oolong.")
		case request.Step() == 0 && strings.Contains(request.LastUser(), "Save with memory_store"):
			return scripted.Call("memory_store", args{"key": "tea", "content": "Drinks oolong."})
		}
		return scripted.Say("Done.")
	}})
	gw.Ask("c", "I drink oolong.")
	gw.Ask("c", "/compact")
	offered := gw.Send("c", "Next")
	approval := gw.WaitForApproval(offered.ID)
	gw.Ask("other", "Before")
	require.NotContains(t, lastChat(gw, "Before").System, "oolong", "nothing is written unasked")

	gw.Approve(approval.ID)
	gw.Reply(offered.ID)
	gw.Ask("c", "Again")
	require.NotContains(t, lastChat(gw, "Again").LastUser(), "memory_store", "the offer is made once")
	require.Contains(t, lastChat(gw, "Again").System, "oolong")
}

// BenchmarkLongConversation compares late turns of one conversation with early ones.
func BenchmarkLongConversation(b *testing.B) {
	gw := gatewaytest.New(b, gatewaytest.Options{Files: gatewaytest.NoRules()})
	turn := func(conversation string, number int) time.Duration {
		began := time.Now()
		run := gw.Send(conversation, fmt.Sprintf("Message %d. %s", number, strings.Repeat("word ", 20)))
		for !run.State.Closed() {
			time.Sleep(2 * time.Millisecond)
			var err error
			run, err = gw.Client.Run(b.Context(), run.ID)
			require.NoError(b, err)
		}
		require.Equal(b, domain.RunCompleted, run.State, run.Error)
		return time.Since(began)
	}
	// The last 20 turns take turns with turn 10 of other conversations, so that both meet the same load.
	const turns, samples = 1000, 20
	for number := 1; number <= turns-samples; number++ {
		turn("long", number)
	}
	var early, late []time.Duration
	for sample := range samples {
		short := fmt.Sprint("short", sample)
		for number := 1; number < 10; number++ {
			turn(short, number)
		}
		early, late = append(early, turn(short, 10)), append(late, turn("long", turns-samples+sample+1))
	}
	median := func(took []time.Duration) float64 {
		return slices.Sorted(slices.Values(took))[samples/2].Seconds() * 1000
	}
	b.ReportMetric(median(early), "turn-10-ms")
	b.ReportMetric(median(late), "turn-1000-ms")
	b.ReportMetric(median(late)/median(early), "ratio")
}
