package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// smallWindow is how many bytes of messages the model in TestSlashCommands takes.
const smallWindow = 12_000

var factPattern = regexp.MustCompile(`FACT\d+`)

func messagesOf(request scripted.Request) string {
	var text strings.Builder
	for _, message := range request.Messages {
		text.WriteString(message.Text() + "\n")
	}
	return text.String()
}

// forgetful is a model with a small window, whose summary is the facts that it was shown.
func forgetful(summarise *atomic.Pointer[func() scripted.Reply]) func(scripted.Request) scripted.Reply {
	return func(request scripted.Request) scripted.Reply {
		all, last := messagesOf(request), request.LastUser()
		switch summarising := strings.HasPrefix(request.System, "You summarise"); {
		case len(all) > smallWindow:
			return scripted.Fail(400, "This model's maximum context length is 3000 tokens.")
		case summarising && summarise.Load() != nil:
			return (*summarise.Load())()
		case summarising:
			return scripted.Say("Summary: " + strings.Join(factPattern.FindAllString(all, -1), " "))
		case request.Step() > 0:
		case strings.HasPrefix(last, "Take notes"):
			return scripted.Call("activate_skill", `{"name": "notes"}`).AndCall("read_file", `{"path": ".env"}`)
		case strings.HasPrefix(last, "Write"):
			return scripted.Call("write_file", `{"path": "a.txt", "content": "a"}`)
		}
		return scripted.Say("Done.")
	}
}

func TestSlashCommands(t *testing.T) {
	t.Parallel()
	var summarise atomic.Pointer[func() scripted.Reply]
	g := gatewaytest.New(t, gatewaytest.Options{Model: forgetful(&summarise), Files: map[string]string{
		"rules.yaml": "rules: []\n", "workspace/.env": "A=1\n", "memory/topics/tea.md": "Green.\n",
		"skills/notes/SKILL.md": "---\nname: notes\ndescription: Takes notes.\n---\nAlways use a pencil.\n",
	}})
	refusal := func(conversation, message string) string { return g.Finish(g.Send(conversation, message).ID).Error }
	seen := func(conversation, message string) scripted.Request {
		g.Ask(conversation, message)
		chats := g.Chats(message)
		return chats[len(chats)-1]
	}

	t.Log("A conversation's model and thinking level reach its turns, and no other's.")
	require.Contains(t, g.Ask("a", "/model lab:gpt-5.4"), "lab:gpt-5.4")
	g.Ask("a", "/think xhigh")
	g.Ask("a", "/new")
	require.Contains(t, string(seen("a", "First").Body), `"reasoning_effort":"xhigh"`)
	require.Equal(t, "gpt-5.4", seen("a", "Second").Model)
	require.NotContains(t, string(seen("b", "Third").Body), "reasoning_effort")
	require.Contains(t, refusal("a", "/model nobody:x"), "not set up")
	require.Contains(t, refusal("a", "/think hard"), "Choose from")
	g.Ask("a", "/model default lab:other")
	g.Eventually("the default changes", func() bool { return strings.Contains(g.Ask("b", "/model"), "`lab:other` (the default)") })
	for command, want := range map[string]string{
		"/status": "Thinking: xhigh", "/usage": "in 2 model calls", "/whoami": "Role: admin", "/memory": "/memory/topics/tea.md", "/config": "`lab`",
	} {
		require.Contains(t, g.Ask("a", command), want)
	}

	t.Log("Only an admin changes the default or reads the config, and memory is each user's own.")
	member := g.Join("guest")
	require.Contains(t, member.Finish(member.Send("a", "/model default lab:mine").ID).Error, "Only an admin")
	require.Contains(t, member.Finish(member.Send("a", "/config").ID).Error, "admin")
	require.Contains(t, member.Ask("a", "/model"), "`lab:other` (the default)")
	require.NotContains(t, member.Ask("a", "/memory"), "tea.md")

	t.Log("A retry asks before it could act twice.")
	require.Contains(t, refusal("r", "/retry"), "no message yet")
	g.Ask("r", "Write it")
	for range 2 {
		retry := g.Send("r", "/retry")
		approval := g.WaitForApproval(retry.ID)
		require.Equal(t, []string{"retry"}, approval.Rules)
		_, err := g.Client.Decide(t.Context(), approval.ID, client.Decision{Decision: client.Deny})
		require.NoError(t, err)
		g.Reply(retry.ID)
		require.Empty(t, g.Steps(retry.ID, domain.StepEffectClaimed))
	}

	t.Log("A compaction that fails drops nothing.")
	require.Contains(t, g.Ask("c", "/compact"), "nothing to compact")
	g.Ask("c", "Take notes of FACT1, padding")
	guarded := g.Ask("c", "/session")
	require.Contains(t, guarded, ".env")
	summarise.Store(new(func() scripted.Reply { return scripted.Say("") }))
	require.Contains(t, refusal("c", "/compact"), "nothing was compacted")
	before := messagesOf(seen("c", "Fourth"))
	require.Contains(t, before, "padding")
	require.NotContains(t, before, "ompact")

	t.Log("One that is cut short by a crash goes on, ahead of the message behind it.")
	asked, hold := make(chan struct{}, 1), make(chan struct{})
	summarise.Store(new(func() scripted.Reply {
		asked <- struct{}{}
		return scripted.Reply{Text: "Half", Hold: hold}
	}))
	compact, behind := g.Send("c", "/compact"), g.Send("c", "Fifth")
	<-asked
	summarise.Store(nil)
	g.Restart()
	require.Contains(t, g.Reply(compact.ID), "FACT1")
	g.Reply(behind.ID)
	after := messagesOf(g.Chats("Fifth")[0])
	require.Contains(t, after, "Summary: FACT1")
	require.Contains(t, after, "Always use a pencil.")
	require.NotContains(t, after, "padding")
	require.Equal(t, guarded, g.Ask("c", "/session"))
	require.Contains(t, string(dialOpenClaw(t, g).call("chat.history", `{"sessionKey": "c"}`)), "padding")

	t.Log("A conversation that outgrows the window is summarised by itself, in pieces that fit.")
	require.Contains(t, refusal("c", "FACT2 "+strings.Repeat("long ", smallWindow)+"FACT3"), "too long")
	grown := messagesOf(seen("c", "Sixth"))
	require.Contains(t, grown, "Summary: FACT1 FACT2 FACT3")
	require.Contains(t, grown, "Always use a pencil.")
	require.Contains(t, string(dialOpenClaw(t, g).call("sessions.compact", `{"key": "c"}`)), `"compacted":true`)
}

type openClawClient struct {
	t      testing.TB
	socket *websocket.Conn
}

func dialOpenClaw(t testing.TB, g *gatewaytest.Gateway) openClawClient {
	socket, _, err := websocket.Dial(t.Context(), g.URL, nil) //nolint:bodyclose // Dial closes it.
	require.NoError(t, err)
	socket.SetReadLimit(-1)
	t.Cleanup(func() { _ = socket.CloseNow() })
	c := openClawClient{t: t, socket: socket}
	c.call("connect", fmt.Sprintf(`{"minProtocol": 4, "maxProtocol": 4, "scopes": ["operator.admin"], "auth": {"token": %q}}`, gatewaytest.Token))
	return c
}

// call returns the payload or the error of the first response.
func (c openClawClient) call(method, params string) json.RawMessage {
	id := domain.NewID()
	require.NoError(c.t, wsjson.Write(c.t.Context(), c.socket, map[string]any{"type": "req", "id": id, "method": method, "params": json.RawMessage(params)}))
	for {
		var frame struct {
			ID             string
			Payload, Error json.RawMessage
		}
		require.NoError(c.t, wsjson.Read(c.t.Context(), c.socket, &frame))
		if frame.ID == id {
			return append(frame.Payload, frame.Error...)
		}
	}
}

func TestAClientsQuestionIsAnApproval(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t, gatewaytest.Options{})
	c := dialOpenClaw(t, g)
	require.Contains(t, string(c.call("exec.approval.request", `{"command": "true", "timeoutMs": 50}`)), `"decision":null`)
	require.Contains(t, string(c.call("exec.approval.request", `{"id": "mine", "command": "touch a", "twoPhase": true}`)), `"accepted"`)

	g.Restart()
	c = dialOpenClaw(t, g)
	var pending []struct {
		ID      string
		Request struct{ Command string }
	}
	require.NoError(t, json.Unmarshal(c.call("exec.approval.list", `{}`), &pending))
	require.Len(t, pending, 1)
	require.Equal(t, "touch a", pending[0].Request.Command)
	g.Approve(pending[0].ID)
	require.Contains(t, string(c.call("exec.approval.waitDecision", `{"id": "mine"}`)), `"decision":"allow-once"`)
	require.Contains(t, string(c.call("exec.approval.request", `{"id": "mine", "command": "touch b"}`)), "another request")
	require.NoFileExists(t, g.Home.Path("workspace", "a"))
	require.Contains(t, string(c.call("sessions.list", `{}`)), `"totalCount":0`)

	g.Ask("main", "Which tools?")
	require.NotContains(t, g.Chats("Which tools?")[0].Tools, domain.ClientQuestionTool)
}
