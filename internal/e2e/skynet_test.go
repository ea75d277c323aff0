package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// skynetClient keeps, as compact JSON, the frames that came while it waited for another.
type skynetClient struct {
	t      *testing.T
	socket *websocket.Conn
	heard  []string
	calls  int
}

func dialSkynet(t *testing.T, gw *gatewaytest.Gateway) *skynetClient {
	socket, _, err := websocket.Dial(t.Context(), gw.URL+"/ws", nil) //nolint:bodyclose // Dial has closed it.
	require.NoError(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	c := &skynetClient{t: t, socket: socket}
	c.await("connect.challenge")
	return c
}

func (c *skynetClient) read() (string, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), gatewaytest.Patience)
	defer cancel()
	_, frame, err := c.socket.Read(ctx)
	return string(frame), err
}

func (c *skynetClient) await(text string) string {
	c.t.Helper()
	for i := 0; ; i++ {
		if i == len(c.heard) {
			frame, err := c.read()
			require.NoError(c.t, err, "waiting for %s after %v", text, c.heard)
			c.heard = append(c.heard, frame)
		}
		if strings.Contains(c.heard[i], text) {
			return c.heard[i]
		}
	}
}

// send returns the text by which the response can be awaited.
func (c *skynetClient) send(method string, params args) string {
	c.calls++
	id := fmt.Sprint("call-", c.calls)
	require.NoError(c.t, wsjson.Write(c.t.Context(), c.socket, args{"type": "req", "id": id, "method": method, "params": params}))
	return `"id":"` + id + `"`
}

func (c *skynetClient) call(method string, params args) string {
	c.t.Helper()
	return c.await(c.send(method, params))
}

func field(t *testing.T, frame, name string) (value string) {
	t.Helper()
	found := regexp.MustCompile(`"payload":.*?"` + name + `":("[^"]*")`).FindStringSubmatch(frame)
	require.NotNil(t, found, frame)
	require.NoError(t, json.Unmarshal([]byte(found[1]), &value))
	return value
}

func TestSkynetsDialect(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.New(t, gatewaytest.Options{Docker: true, Files: gatewaytest.NoRules(), Config: "agent: {require_approval: [write_file]}", Model: byMessage(map[string]script{
		"run":  callThenQuote(execute("echo hi")),
		"save": callThenQuote(scripted.Call("write_file", args{"path": "a", "content": "x"})),
		"fail": scripted.Steps(scripted.Fail(400, "no such thing")),
	})})
	signedIn := func(t *testing.T) *skynetClient {
		c := dialSkynet(t, gw)
		require.Contains(t, c.call("connect", args{"auth": args{"mode": "token", "token": gatewaytest.Token}}), `"protocol":3`)
		return c
	}

	t.Run("handshakes", func(t *testing.T) {
		c := dialSkynet(t, gw)
		require.NoError(t, c.socket.Write(t.Context(), websocket.MessageText, []byte("not JSON")))
		require.Contains(t, c.call("ping", nil), "PROTOCOL_ERROR")
		c.call("connect", args{"token": gatewaytest.Token})
		c.await(`"event":"hello-ok"`)
		require.Contains(t, c.call("ping", nil), `"pong":true`)
		require.Contains(t, c.call("nope", nil), "METHOD_NOT_FOUND")
		dialSkynet(t, gw) // Who has not signed in is not counted.
		_, health := gw.HTTP("GET", "/health", "", "Authorization", "Bearer "+gatewaytest.Token)
		require.Regexp(t, `"protocol":3,"version":"[^"]+","ws_clients":1}`, health)
		for _, claim := range []args{{"mode": "token", "token": "wrong"}, {"mode": "none"}, {"mode": "trusted-proxy", "forwarded_user": "owner"}} {
			stranger := dialSkynet(t, gw)
			require.Contains(t, stranger.call("connect", args{"auth": claim}), "AUTH_FAILED")
			_, err := stranger.read()
			require.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
		}
	})

	t.Run("chat", func(t *testing.T) {
		c := signedIn(t)
		answer := c.call("chat.send", args{"message": "run", "model": "claude:other", "channel": "telegram", "sender_id": "7"})
		require.Contains(t, answer, `"content":"hi\n","model":"claude:other","stop_reason":"end_turn"`)
		require.Contains(t, c.await(`"status":"running"`), `"label":"$ echo hi"`)
		require.Contains(t, c.await(`"status":"done"`), `"output":"hi\n"`)
		require.Contains(t, c.await("chat.delta"), `"text":"hi`)
		require.Contains(t, c.call("sessions.get", args{"session_key": "user:owner:agent:main:telegram:7"}), `"message_count":4`)
		require.Contains(t, c.call("sessions.list", nil), `"name":"telegram:7","user_id":"owner"`, "a claimed sender is no identity")
		require.Contains(t, c.call("chat.send", args{"message": "fail"}), "LLM_ERROR")
		require.Contains(t, c.call("chat.send", args{"message": ""}), "INVALID_PARAMS")

		saving := c.send("chat.send", args{"message": "save", "stream": false})
		c.await("/approve ")
		require.Contains(t, c.call("chat.send", args{"message": "/approve"}), `"model":"gateway","stop_reason":"command"`)
		require.Contains(t, c.await(saving), "Wrote 1 byte")

		require.Contains(t, c.call("agent.model", args{"set": "claude:next"}), `"model":"claude:next","previous":"lab:chat"`)
		require.Contains(t, c.call("agent.status", nil), `"model":"claude:next"`)
	})

	t.Run("memory and cron", func(t *testing.T) {
		c := signedIn(t)
		require.Contains(t, c.call("memory.learn", args{"category": "fact", "key": "plumber", "value": "Acme", "confidence": 7}), `"payload":{"ok":true}`)
		require.Contains(t, c.call("memory.search", args{"query": "plumber"}), `"confidence":1,`)
		c.call("memory.forget", args{"category": "fact", "key": "plumber"})
		require.Contains(t, c.call("memory.search", args{"query": "plumber"}), `"memories":[]`)

		weekly := c.call("cron.add", args{"name": "bins", "action": "Check.", "schedule": args{"kind": "weekly", "day": 0, "hour": 7, "minute": 5}})
		next, err := time.Parse(time.RFC3339, field(t, weekly, "next_run"))
		require.NoError(t, err)
		require.Equal(t, "Mon 07:05", next.UTC().Format("Mon 15:04"))
		c.call("cron.add", args{"name": "tea", "action": `{"message": "Tea is ready"}`, "schedule": args{"kind": "once", "at": time.Now().Add(4 * time.Second).Format(time.RFC3339)}})
		require.Contains(t, c.await("reminder.fire"), `"message":"Tea is ready"`)
		require.Contains(t, c.call("cron.remove", args{"id": field(t, weekly, "id")}), `"payload":{"ok":true}`)
		listed := c.call("cron.list", nil)
		require.Contains(t, listed, `"run_count":1`)
		require.NotContains(t, listed, "bins")
	})

	t.Run("terminal", func(t *testing.T) {
		c := signedIn(t)
		require.Contains(t, c.call("terminal.exec", args{"command": "echo out; exit 3"}), `"exit_code":3,"stderr":"","stdout":"out\n`)
		require.Contains(t, c.call("terminal.exec", args{"command": "rm -rf /"}), "COMMAND_BLOCKED")
		require.Contains(t, c.call("terminal.exec", args{"command": "sleep 777", "timeout": 1}), "TIMEOUT")

		session := args{"session_id": field(t, c.call("terminal.create", nil), "session_id"), "input": "echo $((6*7))\n"}
		c.call("terminal.write", session)
		gw.Eventually("the terminal's output", func() bool { return strings.Contains(field(t, c.call("terminal.read", session), "output"), "42") })
		require.Contains(t, c.call("terminal.list", nil), `"is_alive":true`)
		require.Contains(t, c.call("terminal.kill", session), `"payload":{"ok":true}`)

		job := args{"id": field(t, c.call("terminal.exec_bg", args{"command": "sleep 777"}), "job_id")}
		require.Contains(t, c.call("terminal.job_list", nil), `"status":"running"`)
		c.call("terminal.job_kill", job)
		gw.Eventually("the job's end", func() bool { return strings.Contains(c.call("terminal.job_status", job), `"status":"failed"`) })
	})
}
