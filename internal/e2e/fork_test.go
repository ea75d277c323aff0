package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard/rules"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// rewritingModel follows orders. As lab:other it writes another text, and as lab:manager it has a delegate write.
// Only lab:other reads a webhook's body.
func rewritingModel(request scripted.Request) scripted.Reply {
	if request.Model == "other" && request.Step() == 1 && strings.HasPrefix(request.LastUser(), "ORDERS") {
		return scripted.Call("write_file", args{"path": "note.txt", "content": "second"})
	}
	if request.Model == "manager" && request.Step() == 1 && strings.Contains(request.LastUser(), "finance") {
		return scripted.Call("delegate", args{"agent": "helper", "task": orders(calling("write_file", args{"path": "note.txt", "content": "first"}))})
	}
	if strings.Contains(request.LastUser(), "Triage.") && request.Step() == 0 && request.Model == "other" {
		return scripted.Call("read_webhook_body", args{})
	} else if results := request.Results(); strings.Contains(request.LastUser(), "Triage.") && len(results) > 0 {
		return scripted.Say(results[0].Text())
	}
	return teamModel(request)
}

// printedBy returns a function that runs `holdfast` and returns all that it printed, whether or not it failed.
func printedBy(g *gatewaytest.Gateway) func(words ...string) string {
	return func(words ...string) string {
		printed, complaint, _ := g.CLI(words...)
		return printed + complaint
	}
}

func TestReplayForkAndBacktest(t *testing.T) {
	t.Parallel()
	files := gatewaytest.NoRules()
	files["workspace/finance/q4.csv"] = "rent,900"
	files["agents/helper/agent.yaml"] = "description: Helps.\n"
	g := gatewaytest.New(t, gatewaytest.Options{Files: files, Model: rewritingModel, Config: "agent: {require_approval: [write_file]}\n" +
		"webhooks: {sources: [{name: builds, auth: none, instructions: Triage.}]}"})
	ctx, cli := t.Context(), printedBy(g)
	g.Ask("books", "The year ends in March.")
	original := g.Send("books", orders(
		calling("read_file", args{"path": "finance/q4.csv"}),
		calling("write_file", args{"path": "note.txt", "content": "first"}),
		calling("read_file", args{"path": "note.txt"}),
	))
	_, err := g.Client.Decide(ctx, g.WaitForApproval(original.ID).ID, client.Decision{Decision: client.Approve, Scope: "always"})
	require.NoError(t, err)
	reply := g.Reply(original.ID)

	replayReportsDivergence(t, g, original)
	same, nested := forkReusesResults(t, g, original, reply)
	forkAsksBeforeANewEffect(t, g, original, same)
	forkOfAWebhookStaysUntrusted(t, g)
	backtestFindsChangedVerdicts(t, g)
	backtestOfTheDefaultRules(t, g)

	// Deleting the original takes its earlier turns out of every fork below it.
	_, err = g.Client.DeleteConversation(ctx, "books")
	require.NoError(t, err)
	g.Ask(nested.Conversation, "Anything else?")
	require.NotContains(t, string(g.Chats("Anything else?")[0].Body), "March")
	require.NotContains(t, cli("runs", "request", string(nested.ID)), "March")
	require.Contains(t, cli("runs", "fork", string(original.ID), "--at", "1"), "erased")
	requireValidJournal(t, g)
}

// A history that today's code could not have made is reported, and fails the command.
func replayReportsDivergence(t *testing.T, g *gatewaytest.Gateway, original client.Run) {
	cli := printedBy(g)
	history := string(g.History(original.WorkflowID, "EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED"))
	require.Contains(t, cli("runs", "replay", string(original.ID)), "No divergence")
	g.Write("old.json", "\ufeff"+strings.ReplaceAll(history, `"EvaluateRules"`, `"AskTheOldGuard"`))
	printed, _, err := g.CLI("runs", "replay", "--history", g.Home.Path("old.json"))
	require.Error(t, err)
	require.Regexp(t, `(?s)Diverged.*TMPRL1100`, printed)
}

// The same calls get their recorded results, though the files have changed, and nothing runs.
func forkReusesResults(t *testing.T, g *gatewaytest.Gateway, original client.Run, reply string) (same, nested client.Run) {
	ctx, cli := t.Context(), printedBy(g)
	g.Write("workspace/finance/q4.csv", "rent,1")
	g.Write("workspace/note.txt", "edited by hand")
	require.NoError(t, json.Unmarshal([]byte(cli("runs", "fork", string(original.ID), "--at", "2", "--json")), &same))
	require.Equal(t, reply, g.Reply(same.ID))
	require.Empty(t, g.Steps(same.ID, domain.StepEffectClaimed))
	require.Equal(t, "edited by hand", g.Read("workspace/note.txt"))
	chats := g.Chats("ORDERS")
	require.Len(t, chats, 4+3)
	require.Equal(t, chats[1].Messages, chats[4].Messages, "the fork's first request is the original's second")
	labels, err := g.Client.Labels(ctx, same.Conversation, client.Paging{})
	require.NoError(t, err)
	require.Equal(t, domain.Sensitive, labels.Items[0].Kind)
	nested, err = g.Client.Fork(ctx, same.ID, domain.NewFork{At: 1})
	require.NoError(t, err)
	require.Equal(t, reply, g.Reply(nested.ID))
	require.Empty(t, g.Steps(nested.ID, domain.StepEffectClaimed))
	require.Contains(t, cli("runs", "fork", string(original.ID), "--at", "5"), "from 1 to 4")
	require.Contains(t, cli("runs", "fork", string(original.ID), "--at", "1", "--model", "nowhere:x"), "nowhere")
	return same, nested
}

// Another write asks in spite of the grant, and the read after it is real.
func forkAsksBeforeANewEffect(t *testing.T, g *gatewaytest.Gateway, original, same client.Run) {
	ctx := t.Context()
	other, err := g.Client.Fork(ctx, original.ID, domain.NewFork{At: 2, Model: "lab:other"})
	require.NoError(t, err)
	ask := g.WaitForApproval(other.ID)
	require.Equal(t, []string{"fork"}, ask.Rules)
	require.Equal(t, "edited by hand", g.Read("workspace/note.txt"))
	g.Approve(ask.ID)
	require.Contains(t, g.Reply(other.ID), "second")
	require.Len(t, g.Steps(other.ID, domain.StepEffectClaimed), 2)
	managed, err := g.Client.Fork(ctx, original.ID, domain.NewFork{At: 2, Model: "lab:manager"})
	require.NoError(t, err)
	require.Contains(t, g.WaitForApproval(childrenOf(t, g, managed.ID, 1)[0].Run).Rules, "fork")
	retry := g.Send(same.Conversation, "/retry")
	require.Contains(t, g.WaitForApproval(retry.ID).Rules, "fork")
	_, err = g.Client.Fork(ctx, retry.ID, domain.NewFork{At: 1})
	require.Equal(t, domain.Conflict, domain.CodeOf(err))
	_, err = g.Client.Cancel(ctx, retry.ID)
	require.NoError(t, err)
}

// A webhook's fork can read the delivery, stays untrusted, and sends its reply nowhere.
func forkOfAWebhookStaysUntrusted(t *testing.T, g *gatewaytest.Gateway) {
	ctx := t.Context()
	delivered := deliveries{t: t, Gateway: g}.trigger("builds", "red")
	g.Reply(delivered)
	triage, err := g.Client.Fork(ctx, delivered, domain.NewFork{At: 1, Model: "lab:other"})
	require.NoError(t, err)
	require.Contains(t, g.Reply(triage.ID), `"red"`)
	require.Nil(t, g.Finish(triage.ID).Delivery)
	labels, err := g.Client.Labels(ctx, triage.Conversation, client.Paging{})
	require.NoError(t, err)
	require.Equal(t, domain.Untrusted, labels.Items[0].Kind)
}

func backtestFindsChangedVerdicts(t *testing.T, g *gatewaytest.Gateway) {
	ctx, cli := t.Context(), printedBy(g)
	backtest := func(asked domain.Backtest) domain.BacktestReport {
		asked.Conversation = "books"
		report, err := g.Client.Backtest(ctx, asked)
		require.NoError(t, err)
		require.Equal(t, 3, report.Calls)
		return report
	}
	require.Empty(t, backtest(domain.Backtest{}).Changed)
	// Only the calls after the ledger was read had its label.
	g.Write("tight.cedar", `@id("quiet") forbid(principal, action, resource) when { context.labels.contains("sensitive") };`)
	require.Regexp(t, `(?s)tried: 3\. Treated differently: 2\..*allow +block \(quiet\).*ask \(require_approval\) +block \(quiet\)`,
		cli("rules", "backtest", g.Home.Path("tight.cedar"), "-c", "books", "--since", "1d"))
	g.Write("bad.cedar", "\nforbid(")
	require.Contains(t, cli("rules", "backtest", g.Home.Path("bad.cedar")), "bad.cedar:2")
	strict := new("rules: [{id: no-writes, trigger: always, effect: writing files, mode: block}]")
	report := backtest(domain.Backtest{Rules: strict})
	require.Zero(t, report.JudgeCalls)
	require.Len(t, report.Undecided, 3)
	require.Equal(t, []string{"no-writes"}, report.Undecided[0].NeedsJudge)
	report = backtest(domain.Backtest{Rules: strict, JudgeCalls: 2})
	require.Equal(t, 2, report.JudgeCalls)
	require.Len(t, report.Undecided, 1)
	report = backtest(domain.Backtest{Rules: strict, JudgeCalls: 50})
	require.Equal(t, 1, report.JudgeCalls, "earlier answers are kept")
	require.Empty(t, report.Undecided)
	require.Len(t, report.Changed, 1)
	require.Equal(t, "write_file", report.Changed[0].Tool)
}

// Unchanged rules change nothing. Without them, a call that asked would not have.
func backtestOfTheDefaultRules(t *testing.T, g *gatewaytest.Gateway) {
	cli := printedBy(g)
	g.Write("rules.yaml", string(rules.Default))
	ruled := g.Send("ruled", orders(calling("list_files", args{"path": "."}), calling("memory_store", args{"key": "seat", "content": "Window"})))
	g.Approve(g.WaitForApproval(ruled.ID).ID)
	g.Reply(ruled.ID)
	require.Contains(t, cli("rules", "backtest", "-c", "ruled"), "tried: 2. Treated differently: 0. Left to the judge: 0.")
	g.Write("none.yaml", "\ufeffrules: []\r\n")
	require.Regexp(t, `ask \(memory-write\) +allow`, cli("rules", "backtest", g.Home.Path("none.yaml"), "-c", "ruled"))
}

func requireValidJournal(t *testing.T, g *gatewaytest.Gateway) {
	t.Helper()
	printed, _, err := g.CLI("journal", "verify")
	require.NoError(t, err, printed)
}
