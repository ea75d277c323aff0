package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/launch"
	"holdfast/internal/scripted"
)

// editor speaks raw JSON-RPC to `holdfast acp`, so that it shares no code with it.
type editor struct {
	t     *testing.T
	stdin io.WriteCloser
	lines *bufio.Scanner
	ended func() error
	// said is the agent's text so far.
	said string
}

type rpcMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Update struct {
			SessionUpdate string
			Content       json.RawMessage
		}
	}
	line string
}

func openEditor(t *testing.T, gw *gatewaytest.Gateway) *editor {
	cmd := exec.CommandContext(t.Context(), gatewaytest.Binary(t), "acp")
	cmd.Env = launch.Environ(gw.Home)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	e := &editor{t: t, stdin: stdin, lines: bufio.NewScanner(stdout), ended: cmd.Wait}
	require.Contains(t, e.call("initialize", args{"protocolVersion": 1}), `"loadSession":true`)
	return e
}

func (e *editor) send(message args) {
	message["jsonrpc"] = "2.0"
	require.NoError(e.t, json.NewEncoder(e.stdin).Encode(message))
}

// next reads up to a request of the method, or with "" up to a response.
func (e *editor) next(method string) rpcMessage {
	for {
		require.True(e.t, e.lines.Scan(), "the bridge ended")
		message := rpcMessage{line: e.lines.Text()}
		require.NoError(e.t, json.Unmarshal(e.lines.Bytes(), &message))
		if update := message.Params.Update; update.SessionUpdate == "agent_message_chunk" {
			var content struct{ Text string }
			require.NoError(e.t, json.Unmarshal(update.Content, &content))
			e.said += content.Text
		}
		if message.Method == method {
			return message
		}
	}
}

func (e *editor) call(method string, params args) string {
	e.send(args{"id": method, "method": method, "params": params})
	return e.next("").line
}

func (e *editor) prompt(text string) {
	e.said = ""
	e.send(args{"id": text, "method": "session/prompt", "params": args{"sessionId": "work", "prompt": []args{{"type": "text", "text": text}}}})
}

func TestAnEditorOverACP(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.New(t, gatewaytest.Options{Config: "agent: {require_approval: [write_file]}", Files: gatewaytest.NoRules(), Model: byMessage(map[string]script{
		"save": func(request scripted.Request) scripted.Reply {
			return callThenQuote(scripted.Call("write_file", args{"path": strings.Fields(request.LastUser())[1], "content": "x"}))(request)
		},
	})})
	latest := func() client.Run {
		runs, err := gw.Client.Runs(t.Context(), client.RunFilter{Conversation: "work"})
		require.NoError(t, err)
		return runs.Items[0]
	}
	e := openEditor(t, gw)
	require.Contains(t, e.call("session/new", args{"cwd": "/", "mcpServers": []args{}, "_meta": args{"sessionKey": "agent:main:work", "sessionLabel": "The shop"}}), `"sessionId":"work"`)

	e.prompt("save a")
	question := e.next("session/request_permission")
	require.Contains(t, question.line, "/workspace/a")
	gw.Restart()
	e.send(args{"id": question.ID, "result": args{"outcome": args{"outcome": "selected", "optionId": "allow-once"}}})
	require.Contains(t, e.next("").line, "end_turn")
	require.Equal(t, "Wrote 1 byte to /workspace/a.", e.said)

	option := func(id, value string) string {
		return e.call("session/set_config_option", args{"sessionId": "work", "configId": id, "value": value})
	}
	require.Contains(t, option("model", "lab:small"), `"currentValue":"lab:small"`)
	require.Contains(t, option("thinking", "deep"), "There is no thinking level")
	require.Contains(t, option("colour", "red"), "The options are model and thinking")
	require.NotContains(t, e.call("session/set_mode", args{"sessionId": "work", "modeId": "high"}), "error")
	require.Regexp(t, "(?s)lab:small.*Thinking: high", gw.Ask("work", "/status"))
	require.Regexp(t, `"currentValue":"default".*"currentValue":"high"`, option("model", "default"))

	e.prompt("/help")
	e.next("")
	require.Contains(t, e.said, "/approve")

	e.prompt("save never/a")
	question = e.next("session/request_permission")
	require.Contains(t, question.line, `"kind":"reject_always"`)
	e.send(args{"id": question.ID, "result": args{"outcome": args{"outcome": "selected", "optionId": "reject-always"}}})
	require.Contains(t, e.next("").line, "end_turn")
	require.Contains(t, gw.Ask("other", "save never/b"), "denied-always")
	require.Contains(t, gw.Ask("other", "/grants"), "under `/workspace/never` is refused instead of asking")

	e.prompt("save b")
	e.next("session/request_permission")
	e.send(args{"method": "session/cancel", "params": args{"sessionId": "work"}})
	require.Contains(t, e.next("").line, "cancelled")
	require.Equal(t, domain.RunCancelled, latest().State)

	e.prompt("save c")
	e.next("session/request_permission")
	require.NoError(t, e.stdin.Close())
	require.NoError(t, e.ended())
	gw.Approve(gw.WaitForApproval(latest().ID).ID)
	gw.Reply(latest().ID)

	e = openEditor(t, gw)
	require.Contains(t, e.call("session/list", args{}), `"sessionId":"work","title":"The shop"`)
	require.Contains(t, e.call("session/load", args{"sessionId": "work", "cwd": "/", "mcpServers": []args{}}), `"currentModeId":"high"`)
	require.Contains(t, e.said, "Wrote 1 byte to /workspace/c.", "closing the editor lost nothing")
	require.NoError(t, e.stdin.Close())
	require.NoError(t, e.ended())
}
