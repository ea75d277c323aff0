package e2e

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard/agentlimits"
	"holdfast/internal/client"
	"holdfast/internal/gatewaytest"
)

func agentHasItsOwnSettings(t *testing.T, g *gatewaytest.Gateway) {
	require.Equal(t, "Heard: Who are you?", g.Ask("agent:scout:x", "Who are you?"))
	request := g.Chats("Who are you?")[0]
	require.Equal(t, "small", request.Model)
	require.Contains(t, string(request.Body), `"temperature":0`)
	require.Equal(t, []string{"read_file", "delegate"}, request.Tools)
	require.Contains(t, request.System, "You scout.")
	require.Contains(t, request.System, "Scout's soul.")
	require.Contains(t, request.System, "- scout: Looks around.")
	require.NotContains(t, request.System, "Shared soul.")

	_, err := g.Client.CreateRun(t.Context(), client.NewRun{Conversation: "agent:nobody:x", Message: "Hi"}, "")
	require.ErrorContains(t, err, `no agent "nobody"`)
	require.Contains(t, g.Finish(g.Send("agent:broken:x", "Hi").ID).Error, "agents/broken/agent.yaml:2")
	listed, _, err := g.CLI("agents", "list")
	require.NoError(t, err)
	require.Contains(t, listed, "Looks around.")
	require.Contains(t, listed, "alowed")
}

func adminAddsAndRemovesAnAgent(t *testing.T, g *gatewaytest.Gateway) {
	_, err := client.Call[client.EditedFile](t.Context(), g.Client, client.Request{
		Method: http.MethodPut, Path: "/agents/poet/files/SOUL.md", Body: client.FileEdit{Text: "You rhyme.", Version: "absent"},
	})
	require.NoError(t, err)
	g.Ask("agent:poet:x", "A verse, please")
	require.Contains(t, g.Chats("A verse, please")[0].System, "You rhyme.")
	removed, complaint, err := g.CLI("agents", "remove", "poet")
	require.NoError(t, err, complaint)
	require.Equal(t, "You rhyme.", g.Read(regexp.MustCompile(`agents/\.removed-poet-[0-9a-f-]+`).FindString(removed)+"/SOUL.md"))
}

func routesPickTheAgent(t *testing.T, g *gatewaytest.Gateway) {
	ada := g.Join("ada")
	ada.Ask("main", "I am Ada")
	require.Equal(t, "small", g.Chats("I am Ada")[0].Model)
	_, err := ada.Client.CreateRun(t.Context(), client.NewRun{Conversation: "agent:careful:x", Message: "Hi"}, "")
	require.ErrorContains(t, err, "only an admin can change that")

	g.HTTP(http.MethodPost, "/webhooks/inbox", `{"text": "a parcel"}`, "Content-Type", "application/json")
	g.Eventually("the webhook's turn", func() bool { return len(g.Chats("a parcel")) > 0 })
	require.Equal(t, []string{"read_file", "delegate"}, g.Chats("a parcel")[0].Tools)
}

func carefulAgentAsksBeforeAnEdit(t *testing.T, g *gatewaytest.Gateway) {
	g.Write("workspace/draft.txt", "old")
	run := g.Send("agent:careful:edit", orders(calling("edit_file", args{"path": "draft.txt", "old_text": "old", "new_text": "new"})))
	require.Equal(t, []string{agentlimits.RuleApproval}, g.WaitForApproval(run.ID).Rules)
	g.Ask("agent:careful:edit", "/stop")
}
