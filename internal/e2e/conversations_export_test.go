package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

func TestConversationsAreExportedAndDeletedAndNotesConsolidated(t *testing.T) {
	t.Parallel()
	const asking = "agent: {require_approval: [memory_store]}\n"
	gw := gatewaytest.New(t, gatewaytest.Options{
		Files: gatewaytest.NoRules(), Config: asking + `memory: {consolidate: "0 3 1 1 *"}`,
		Model: func(request scripted.Request) scripted.Reply {
			if strings.Contains(request.LastUser(), "Consolidate the daily notes") {
				return callThenQuote(scripted.Call("memory_store", `{"key": "plumber", "content": "Acme"}`))(request)
			}
			return callAsTyped(request)
		},
	})
	ctx := t.Context()
	cli := cliOf(t, gw)
	const name, write = "../trip ü", `write_file {"path": "/tmp/shared/a", "content": "marmalade"}`
	scratch := func(name string) string {
		t.Helper()
		gw.Ask(name, write)
		state, err := gw.Client.ConversationState(ctx, name)
		require.NoError(t, err)
		require.DirExists(t, gw.Home.Scratch(state.SessionID))
		return gw.Home.Scratch(state.SessionID)
	}
	beforeReset := scratch(name)
	gw.Send(name, "/reset")
	current, other := scratch(name), scratch("other")
	for range 100 {
		gw.Send(name, "/stop")
	}
	require.Contains(t, cli("conversations"), name)

	exportOverwritesNothing(t, gw, name)

	child := gw.Join("kid", "--role", "child")
	_, err := child.Client.ConversationState(ctx, name)
	require.ErrorContains(t, err, "no conversation")
	_, err = child.Client.DeleteConversation(ctx, name)
	require.ErrorContains(t, err, "no conversation")
	child.Ask("other", `list_files {"path": "."}`)
	erased, err := child.Client.DeleteConversation(ctx, "other")
	require.NoError(t, err)
	require.Equal(t, domain.Erased{Runs: 2}, erased)

	waiting := gw.Send(name, `memory_store {"key": "jam", "content": "marmalade"}`)
	gw.WaitForApproval(waiting.ID)
	require.Contains(t, cli("conversations", "delete", name), "105 runs")
	require.Equal(t, domain.RunCancelled, gw.Finish(waiting.ID).State)
	require.NotContains(t, cli("runs", "show", string(waiting.ID))+cli("approvals", "--state", "all", "--json"), "marmalade")
	require.NoDirExists(t, beforeReset)
	require.NoDirExists(t, current)
	require.DirExists(t, other)
	require.NotContains(t, cli("conversations", "list"), name)
	require.Contains(t, cli("conversations", "delete", name), "0 runs")
	require.Contains(t, cli("journal", "verify"), "The journal is intact")
	gw.Ask(name, `list_files {"path": "afresh"}`)
	require.Len(t, gw.Chats("afresh")[0].Messages, 1)

	consolidationAsksBeforeItWrites(t, gw)
	gw.Configure(asking)
	gw.Eventually("the job's removal", func() bool { return !strings.Contains(cli("cron", "list"), "memory-consolidate") })
}

func exportOverwritesNothing(t *testing.T, gw *gatewaytest.Gateway, name string) {
	cli := cliOf(t, gw)
	fails := func(args ...string) string {
		t.Helper()
		stdout, stderr, err := gw.CLI(args...)
		require.Error(t, err, stdout)
		return stderr
	}
	read := func(path ...string) string {
		t.Helper()
		content, err := os.ReadFile(filepath.Join(path...))
		require.NoError(t, err)
		return string(content)
	}
	dir := filepath.Join(t.TempDir(), "out")
	require.Contains(t, cli("conversations", "export", name, dir), "Wrote 204 messages")
	history := read(dir, "history.jsonl")
	lines := strings.Split(strings.TrimSpace(history), "\n")
	require.Len(t, lines, 204)
	require.Contains(t, lines[0], `"role":"user","text":"write_file`)
	require.Contains(t, lines[1], `"calls":`)
	require.Contains(t, read(dir, "state.yaml"), "session_id: ")
	require.Contains(t, read(dir, "state.yaml"), "channel_type: cli\nchannel_ref: ../trip ü\nactivated_rules: []\n")
	require.NoError(t, os.Remove(filepath.Join(dir, "state.yaml")))
	require.Contains(t, fails("conversations", "export", "other", dir), "history.jsonl exists")
	require.Equal(t, history, read(dir, "history.jsonl"))
	require.NoFileExists(t, filepath.Join(dir, "state.yaml"))
	require.Contains(t, fails("conversations", "delete", "unknown"), "no conversation")
	require.Contains(t, fails("conversations", "delete", ""), "shows the names")
}

func consolidationAsksBeforeItWrites(t *testing.T, gw *gatewaytest.Gateway) {
	ctx, cli := t.Context(), cliOf(t, gw)
	cli("cron", "run", "memory-consolidate")
	var firing client.Conversation
	gw.Eventually("the job's conversation", func() bool {
		list, err := gw.Client.Conversations(ctx, client.Paging{})
		require.NoError(t, err)
		for _, firing = range list.Items {
			if strings.HasPrefix(firing.Name, "cron:memory-consolidate") {
				return true
			}
		}
		return false
	})
	messages, err := gw.Client.Messages(ctx, firing.Name, client.Paging{})
	require.NoError(t, err)
	run := messages.Items[0].RunID
	asked := gw.WaitForApproval(run)
	require.ElementsMatch(t, []string{"list_files", "read_file", "search_files", "write_file", "memory_recall", "memory_store", "memory_forget"},
		gw.Chats("Consolidate the daily notes")[0].Tools)
	require.NotContains(t, cli("memory", "search", "plumber"), "Acme")
	gw.Approve(asked.ID)
	gw.Reply(run)
	require.Contains(t, gw.Read("memory/CORE.md"), "- **plumber**: Acme")
	state, err := gw.Client.ConversationState(ctx, firing.Name)
	require.NoError(t, err)
	require.Equal(t, []string{"cron", "memory-consolidate"}, []string{state.ChannelType, state.ChannelRef})
}
