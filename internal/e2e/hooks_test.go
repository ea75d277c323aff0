package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/hooks"
	"holdfast/internal/scripted"
)

// hookReceiver stands for the owner's HTTP hooks.
type hookReceiver struct {
	url    string
	mu     sync.Mutex
	events []hooks.Event
}

func newHookReceiver(t *testing.T, answer func(http.ResponseWriter, *http.Request, hooks.Event)) *hookReceiver {
	receiver := new(hookReceiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event hooks.Event
		if body, err := io.ReadAll(r.Body); err != nil || json.Unmarshal(body, &event) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		receiver.mu.Lock()
		receiver.events = append(receiver.events, event)
		receiver.mu.Unlock()
		answer(w, r, event)
	}))
	t.Cleanup(server.Close)
	receiver.url = server.URL
	return receiver
}

func (r *hookReceiver) heard(hook, conversation string) []hooks.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(event hooks.Event) bool { return event.Hook != hook || event.Conversation != conversation })
}

// entry is one line of the config's list of hooks.
func (r *hookReceiver) entry(name, timing string, event domain.HookEvent, more string) string {
	return fmt.Sprintf("- {name: %s, timing: %s, event: %s, url: %q, timeout: 1m, %s}\n", name, timing, event, r.url, more)
}

func hookOutcomes(t *testing.T, gw *gatewaytest.Gateway, run domain.RunID, hook string) (found []domain.HookOutcome) {
	for _, step := range gw.Steps(run, domain.StepHookOutcome) {
		outcome, err := domain.DataOf[domain.HookOutcome](step)
		require.NoError(t, err)
		if outcome.Hook == hook {
			found = append(found, outcome)
		}
	}
	return found
}

var saveNote = callThenQuote(scripted.Call("write_file", args{"path": "a.txt", "content": "original"}))

const hookedConfig = "agent: {require_approval: [write_file]}\nhooks:\n"

func TestEveryHookEventFires(t *testing.T) {
	t.Parallel()
	receiver := newHookReceiver(t, func(http.ResponseWriter, *http.Request, hooks.Event) {})
	gw := gatewaytest.New(t, gatewaytest.Options{Files: gatewaytest.NoRules(), Model: byMessage(map[string]script{
		"save": saveNote, "fail": scripted.Steps(scripted.Fail(http.StatusBadRequest, "no such model")),
	})})
	tape, err := gw.Client.Tape(t.Context(), gw.Finish(gw.Send("plain", "hello").ID).ID)
	require.NoError(t, err)
	require.Len(t, tape, 4, "without hooks a turn is received, started, answered and completed")

	settings, names := hookedConfig, map[string]domain.HookEvent{}
	for event, powers := range domain.HookEvents {
		for _, timing := range []string{domain.HookBefore, domain.HookAfter} {
			if name := timing + string(event); powers.Blockable || timing == domain.HookAfter {
				names[name], settings = event, settings+receiver.entry(name, timing, event, "")
			}
		}
	}
	gw.Configure(settings)
	gw.Eventually("the reload", func() bool {
		list, err := gw.Client.Hooks(t.Context())
		return err == nil && len(list.Items) == len(names)
	})
	run := gw.Send("c", "save "+gatewaytest.ModelKey)
	gw.Approve(gw.WaitForApproval(run.ID).ID)
	gw.Reply(run.ID)
	require.Equal(t, domain.RunFailed, gw.Finish(gw.Send("c", "fail").ID).State)
	gw.Ask("c", "/help")
	reset := gw.Send("c", "/new")

	for name, event := range names {
		gw.Eventually(name, func() bool { return len(receiver.heard(name, "c")) > 0 })
		for _, heard := range receiver.heard(name, "c") {
			require.Equal(t, event, heard.Event)
			require.Equal(t, slices.Sorted(maps.Keys(hooks.Sample(event))), slices.Sorted(maps.Keys(heard.Data)), name)
			require.NotContains(t, fmt.Sprint(heard), gatewaytest.ModelKey)
		}
	}
	for name, id := range map[string]domain.RunID{"afterSessionStart": run.ID, "afterSessionEnd": reset.ID} {
		require.Len(t, receiver.heard(name, "c"), 1)
		require.Equal(t, id, receiver.heard(name, "c")[0].Run)
	}
	require.Len(t, receiver.heard("beforeMessageReceived", "c"), 2, "commands pass no before hook")
	require.Len(t, receiver.heard("beforeAgentStart", "c"), 2, "once a turn")
}

func TestBeforeHooks(t *testing.T) {
	t.Parallel()
	const block = `{"action": "block", "reason": "not today"}`
	// Each conversation's hooks have their own answers, and allow by default.
	answers := map[string]string{
		"rewrite/ToolCall":           `{"action": "modify", "arguments": {"path": "b.txt", "content": "changed"}}`,
		"escape/ToolCall":            `{"action": "modify", "arguments": {"path": "../escaped.txt", "content": "changed"}}`,
		"approve/ApprovalRequested":  `{"action": "approve"}`,
		"modify/MessageReceived":     `{"action": "modify", "text": "list redacted"}`,
		"modify/LlmInput":            `{"action": "modify", "text": "Answer in French."}`,
		"modify/ToolResult":          `{"action": "modify", "text": "a new result"}`,
		"reword/LlmOutput":           `{"action": "modify", "text": "Once."}`,
		"reword/MessageSent":         `{"action": "modify", "text": "Twice."}`,
		"command/MessageReceived":    `{"action": "modify", "text": "/approve"}`,
		"nonsense/ToolCall":          `yes`,
		"nonsense-forgiven/tolerant": `yes`,
	}
	approved := make(chan struct{})
	receiver := newHookReceiver(t, func(w http.ResponseWriter, r *http.Request, event hooks.Event) {
		switch {
		case event.Conversation == "block-"+event.Hook, event.Data["text"] == "unwelcome":
			_, _ = io.WriteString(w, block)
		case event.Conversation == "raced" && event.Event == domain.OnApprovalRequested:
			select {
			case <-approved:
				_, _ = io.WriteString(w, block)
			case <-r.Context().Done():
			}
		case event.Conversation == "held" && event.Event == domain.OnLlmOutput:
			<-r.Context().Done()
		default:
			_, _ = io.WriteString(w, answers[event.Conversation+"/"+event.Hook])
		}
	})
	settings := hookedConfig + receiver.entry("tolerant", "before", "tool_call", "priority: 5, on_error: allow") +
		receiver.entry("writes", "before", "tool_call", "tools: [write_*]") +
		"- {name: script, timing: before, event: message_sent, priority: -1, command: [sh, hooks/check.sh]}\n"
	for event, powers := range domain.HookEvents {
		if powers.Blockable {
			settings += receiver.entry(string(event), "before", event, "priority: 1")
		}
	}
	gw := gatewaytest.New(t, gatewaytest.Options{
		Config: settings, Model: byMessage(map[string]script{"save": saveNote, "list": callThenQuote(scripted.Call("list_files", args{"path": "."}))}),
		Files: map[string]string{"rules.yaml": "rules: []\n", "hooks/check.sh": "if grep -q broken; then echo oops >&2; exit 3; fi\n"},
	})

	hooksBlockEachEvent(t, gw, receiver)
	brokenHooksFailClosed(t, gw)
	rewritten := rewrittenCallsAreGuarded(t, gw, receiver)

	raced := gw.Send("raced", "save")
	gw.Approve(gw.WaitForApproval(raced.ID).ID)
	close(approved)
	require.Contains(t, gw.Reply(raced.ID), "Not run. Blocked", "a block holds against a quicker approval")
	require.Empty(t, gw.Read("workspace/a.txt"))

	hooksRefuseAndRewordMessages(t, gw, receiver)

	// A stopped run keeps what was streamed, so an empty reply shows that nothing was.
	held := gw.Send("held", "hello")
	gw.Eventually("the hook", func() bool { return len(receiver.heard("LlmOutput", "held")) == 1 })
	require.Equal(t, "Stopped.", gw.Ask("held", "/cancel"))
	require.Empty(t, gw.Finish(held.ID).Reply)

	hooksOnTheCommandLine(t, gw, receiver, rewritten)
}

func hooksBlockEachEvent(t *testing.T, gw *gatewaytest.Gateway, receiver *hookReceiver) {
	for _, event := range []string{"MessageReceived", "AgentStart", "LlmInput", "LlmOutput", "MessageSent"} {
		run := gw.Finish(gw.Send("block-"+event, "hello "+event).ID)
		require.Equal(t, fmt.Sprintf("Blocked by the hook %q: not today", event), run.Error)
		require.Empty(t, gw.Steps(run.ID, domain.StepModelReply))
		require.Equal(t, event == "LlmOutput" || event == "MessageSent", len(gw.Chats("hello "+event)) > 0, event)
	}
	require.Equal(t, "Nothing is running.", gw.Ask("block-MessageReceived", "/stop"))
	for _, event := range []string{"ToolCall", "ApprovalRequested"} {
		require.Equal(t, fmt.Sprintf("Not run. Blocked by the hook %q: not today", event), gw.Ask("block-"+event, "save"))
	}
	require.Len(t, receiver.heard("writes", "block-ToolCall"), 1, "a lower priority runs first")
	require.Empty(t, receiver.heard("tolerant", "block-ToolCall"), "a block ends the chain")
	require.Contains(t, gw.Ask("block-ToolResult", "list"), "its result is withheld")
	require.Empty(t, receiver.heard("writes", "block-ToolResult"), "the filter")
}

func brokenHooksFailClosed(t *testing.T, gw *gatewaytest.Gateway) {
	require.Contains(t, gw.Ask("nonsense", "save"), `Not run. Blocked, because the hook "ToolCall" failed`)
	require.NotContains(t, gw.Ask("nonsense-forgiven", "list"), "Blocked")
	require.Contains(t, gw.Ask("approve", "save"), "is not allow, block or modify")
	require.Equal(t, `Blocked, because the hook "script" failed: it ended with exit status 3: oops`, gw.Finish(gw.Send("broken", "hello").ID).Error)
	pending, err := gw.Client.Approvals(t.Context(), client.ApprovalFilter{State: domain.ApprovalPending})
	require.NoError(t, err)
	require.Empty(t, pending.Items)
}

func rewrittenCallsAreGuarded(t *testing.T, gw *gatewaytest.Gateway, receiver *hookReceiver) domain.RunID {
	rewritten := gw.Send("rewrite", "save")
	approval := gw.WaitForApproval(rewritten.ID)
	require.JSONEq(t, `{"path": "b.txt", "content": "changed"}`, string(approval.Arguments))
	require.Contains(t, fmt.Sprint(receiver.heard("tolerant", "rewrite")[0].Data), "b.txt", "a later hook sees the change")
	gw.Ask("rewrite", "/approve")
	require.Contains(t, gw.Reply(rewritten.ID), "hook ToolCall changed this call's arguments")
	require.Equal(t, "changed", gw.Read("workspace/b.txt"))
	require.Empty(t, gw.Read("workspace/a.txt"))
	escape := gw.Send("escape", "save")
	gw.Reply(escape.ID)
	require.Empty(t, gw.Steps(escape.ID, domain.StepEffectClaimed))
	require.NoFileExists(t, gw.Home.Path("escaped.txt"))
	return rewritten.ID
}

func hooksRefuseAndRewordMessages(t *testing.T, gw *gatewaytest.Gateway, receiver *hookReceiver) {
	for range 2 {
		_, err := gw.Client.CreateRun(t.Context(), client.NewRun{Conversation: "picky", Message: "unwelcome"}, "key-1")
		require.NoError(t, err)
	}
	require.Len(t, receiver.heard("MessageReceived", "picky"), 1, "a resent message is not asked about again")
	gw.Ask("picky", "a later turn")
	require.NotContains(t, string(gw.Chats("a later turn")[0].Body), "unwelcome")

	require.Equal(t, "a new result", gw.Ask("modify", "my card number"))
	require.Empty(t, gw.Chats("card number"))
	require.Contains(t, gw.Chats("list redacted")[0].System, "Answer in French.")
	require.Equal(t, "Twice.", gw.Ask("reword", "hello"))
	require.Equal(t, "Once.", receiver.heard("MessageSent", "reword")[0].Data["text"])
	require.Equal(t, "Hello.", gw.Ask("command", "hello"), "a hook's text is never a command")
}

func hooksOnTheCommandLine(t *testing.T, gw *gatewaytest.Gateway, receiver *hookReceiver, rewritten domain.RunID) {
	out, _, err := gw.CLI("hooks", "list")
	require.NoError(t, err)
	require.Regexp(t, `script +before +MessageSent +-1 +sh`, out)
	require.NotContains(t, out, receiver.url)
	out, _, err = gw.CLI("hooks", "test", "script")
	require.NoError(t, err)
	require.Contains(t, out, "allow")
	_, problem, err := gw.CLI("hooks", "test", "script", "--data", `{"text": "broken"}`)
	require.Error(t, err)
	require.Contains(t, problem, "exit status 3: oops")
	out, _, err = gw.CLI("runs", "show", string(rewritten))
	require.NoError(t, err)
	require.Contains(t, out, "ToolCall on ToolCall modify")
}

func TestHooksSurviveAKill(t *testing.T) {
	t.Parallel()
	restarted := make(chan struct{})
	receiver := newHookReceiver(t, func(w http.ResponseWriter, r *http.Request, event hooks.Event) {
		select {
		case <-restarted:
			return
		default:
		}
		switch event.Hook {
		case "first":
			_, _ = io.WriteString(w, `{"action": "modify", "arguments": {"path": "b.txt", "content": "changed"}}`)
		case "second":
			<-r.Context().Done()
		case "audit":
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	gw := gatewaytest.New(t, gatewaytest.Options{
		Files: gatewaytest.NoRules(), Model: saveNote,
		Config: "hooks:\n" + receiver.entry("first", "before", domain.OnToolCall, "") + receiver.entry("second", "before", domain.OnToolCall, "") +
			receiver.entry("audit", "after", domain.OnMessageReceived, "") +
			`- {name: once, timing: after, event: agent_start, timeout: 1m, command: [sh, -c, 'echo ran >> ran.txt; while kill -0 $PPID; do sleep 0.2; done']}`,
	})
	run := gw.Send("c", "save")
	gw.Eventually("the hooks", func() bool {
		return len(receiver.heard("second", "c")) == 1 && len(receiver.heard("audit", "c")) > 0 && gw.Read("ran.txt") != ""
	})
	audit := "hook-" + receiver.heard("audit", "c")[0].ID
	gw.History(audit, "TIMER_STARTED")
	gw.Record("hook-pausing", audit, "TIMER_STARTED")
	gw.Crash()
	close(restarted)
	gw.Start()

	gw.Reply(run.ID)
	require.Equal(t, "changed", gw.Read("workspace/b.txt"))
	require.Len(t, receiver.heard("first", "c"), 1, "an answer is retraced")
	require.Len(t, receiver.heard("second", "c"), 2, "a hook that had not answered is asked again")
	gw.Eventually("the after hooks", func() bool {
		return len(hookOutcomes(t, gw, run.ID, "audit")) == 1 && len(hookOutcomes(t, gw, run.ID, "once")) == 1
	})
	require.Equal(t, domain.HookDone, hookOutcomes(t, gw, run.ID, "audit")[0].Action)
	for _, event := range receiver.heard("audit", "c") {
		require.Equal(t, strings.TrimPrefix(audit, "hook-"), event.ID)
	}
	require.Equal(t, "ran\n", gw.Read("ran.txt"))
	require.Contains(t, hookOutcomes(t, gw, run.ID, "once")[0].Error, "outcome is unknown")
	status, err := gw.Client.Status(t.Context())
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(status), "hooks.once")
	gw.Record("hook-done", audit, "WORKFLOW_EXECUTION_COMPLETED")
}
