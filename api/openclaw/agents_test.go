package openclaw

import (
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
)

func TestEachAgentHasSessionsOfItsOwn(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	g.options.Agents = func() []domain.AgentInfo {
		return []domain.AgentInfo{{ID: "main", Name: "main"}, {ID: "scout", Name: "Scout"}}
	}
	c := g.connect()
	require.Equal(t, "scout", c.ok("agents.list", nil).at("payload.agents.1.id"))
	require.Equal(t, "Scout", c.ok("agent.identity.get", object{"sessionKey": "agent:scout:x"}).at("payload.name"))

	c.ok("chat.send", object{"message": "One", "sessionKey": "agent:Scout:x"})
	c.ok("chat.send", object{"message": "Two", "sessionKey": "x", "agentId": "scout"})
	c.refused("chat.send", object{"message": "Three", "sessionKey": "agent:scout:x", "agentId": "main"}, "belongs to the agent")
	sessions := c.ok("sessions.list", nil)
	require.Len(t, sessions.at("payload.sessions"), 1)
	require.Equal(t, "agent:scout:x", sessions.at("payload.sessions.0.key"))
	require.Equal(t, "scout", sessions.at("payload.sessions.0.agentId"))
}
