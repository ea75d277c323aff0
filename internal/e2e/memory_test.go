package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// callAndQuote answers "TOOL {arguments}" with that call, and then with its result.
func callAndQuote(request scripted.Request) scripted.Reply {
	line, _, _ := strings.Cut(request.LastUser(), "\n")
	tool, arguments, _ := strings.Cut(line, " ")
	switch {
	case request.Step() > 0:
		return scripted.Say(request.Results()[0].Text())
	case strings.HasPrefix(arguments, "{"):
		return scripted.Call(tool, arguments)
	}
	return scripted.Say("Hello.")
}

func TestMemory(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t, gatewaytest.Options{
		Model: callAndQuote, Env: []string{"HOOK_SECRET=" + hookSecret}, Files: map[string]string{"workspace/payslip.txt": "1234"},
		Config: `guard: {sensitive_paths: [/workspace/payslip.txt]}` + "\n" +
			`webhooks: {sources: [{name: any, auth: hmac-sha256, secret: "env:HOOK_SECRET", instructions: Triage it., tools: [memory_recall, memory_store, read_file]}]}`,
	})
	cli := cliOf(t, g, "memory")
	best := func(query string) string {
		hits, err := g.Client.SearchMemory(t.Context(), query, 1)
		require.NoError(t, err)
		require.Len(t, hits.Items, 1, query)
		return hits.Items[0].Text
	}
	approved := func(conversation, message string) string {
		run := g.Send(conversation, message)
		g.Approve(g.WaitForApproval(run.ID).ID)
		return g.Reply(run.ID)
	}
	labels := func(conversation string) string { return g.Ask(conversation, "/session") }

	// Two saves wait for approval while a person edits the file. Neither asks again.
	one := g.Send("one", `memory_store {"key": "plumber", "content": "Plumber: Acme, 555-0142"}`)
	two := g.Send("two", `memory_store {"key": "cat", "content": "Called Miso"}`)
	first, second := g.WaitForApproval(one.ID), g.WaitForApproval(two.ID)
	require.Contains(t, first.Rules, "memory-write")
	require.Contains(t, cli("search", "plumber"), "Nothing matches")
	g.Write("memory/CORE.md", g.Read("memory/CORE.md")+"The spare bicycle is in the shed.")
	g.Approve(first.ID)
	g.Approve(second.ID)
	require.Equal(t, `Saved "plumber" in /memory/CORE.md.`, g.Reply(one.ID))
	g.Reply(two.ID)
	for query, line := range map[string]string{
		"what's the plumber's phone number?": "Acme", "555-0142": "Acme", "miso": "Called Miso", "bicycles": "in the shed",
	} {
		require.Contains(t, g.Read("memory/CORE.md"), line)
		require.Contains(t, best(query), line)
	}
	require.Contains(t, g.Ask("one", `memory_recall {"query": "plumber?"}`), "555-0142")
	require.Contains(t, approved("two", `memory_forget {"key": "cat"}`), "Removed")
	require.NotContains(t, g.Read("memory/CORE.md"), "Miso")

	// Structured memories outlive a crash, and reach the user's prompt but not a webhook's.
	cli("learn", "preference", "diet", "strictly", "vegetarian")
	require.Contains(t, approved("one", `memory_store {"key": "trip", "content": "In Lisbon", "category": "context", "expires_in": "14d"}`), "Saved")
	require.Contains(t, g.Ask("one", `memory_store {"key": "diet", "content": "steak", "category": "preference"}`), "Not saved")
	_, err := g.Client.Learn(t.Context(), client.NewMemory{Category: "preference", Key: "diet", Value: "steak"})
	require.Equal(t, domain.Conflict, domain.CodeOf(err))
	g.Restart()
	require.Regexp(t, `diet +1 +user_said +never +strictly vegetarian\ncontext +trip +0.8 +inferred +2`, cli("list"))
	g.Ask("three", "Dinner ideas?")
	require.Contains(t, g.Chats("Dinner ideas")[0].System, "- preference/diet: strictly vegetarian\n- context/trip: In Lisbon")
	hook, err := postHook(t.Context(), http.DefaultClient, g.URL+"/webhooks/any", hookSecret, "1", `{"text": "from outside"}`)
	require.NoError(t, err)
	g.Reply(hook)
	outside := g.Chats("from outside")[0]
	require.NotRegexp(t, "vegetarian|Acme", string(outside.Body))
	require.Contains(t, outside.Tools, "read_file")
	require.NotRegexp(t, "memory_", strings.Join(outside.Tools, " "))
	cli("forget", "preference", "diet")
	require.NotContains(t, cli("list"), "diet")

	g.Write("memory/photo.jpg", "\xff\xd8\x00")
	require.Contains(t, cli("reindex"), "Skipped /memory/photo.jpg: it is not text.")
	status, _ := g.HTTP(http.MethodGet, "/api/v1/memory/search?q=%20", "", "Authorization", "Bearer "+gatewaytest.Token)
	require.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, status)

	// What is saved unseen keeps its labels, and they come back with the prompt and with a recall.
	g.Write("rules.yaml", "rules: []\n")
	g.Ask("pay", `read_file {"path": "payslip.txt"}`)
	require.Contains(t, g.Ask("pay", `write_file {"path": "/memory/topics/pay.md", "content": "Salary 1234"}`), "Wrote")
	g.Ask("reader", "Hello")
	require.NotContains(t, labels("reader"), "payslip.txt")
	require.Contains(t, g.Ask("reader", `memory_recall {"query": "salary"}`), "1234")
	require.Contains(t, labels("reader"), "payslip.txt")

	require.Contains(t, g.Ask("pay", `memory_store {"key": "salary", "content": "1234", "category": "fact"}`), "Saved")
	g.Ask("later", "Hello")
	require.Contains(t, labels("later"), "payslip.txt")
}
