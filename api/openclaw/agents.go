package openclaw

import (
	"cmp"
	"context"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

func (c *call) agents() []domain.AgentInfo {
	if c.Agents == nil {
		return []domain.AgentInfo{{ID: mainAgent, Name: mainAgent}}
	}
	return c.Agents()
}

func displayName(agent domain.AgentInfo) string {
	if agent.Name == mainAgent {
		return agentName
	}
	return agent.Name
}

func (c *call) findAgent(id string) (domain.AgentInfo, error) {
	for _, agent := range c.agents() {
		if strings.EqualFold(agent.ID, cmp.Or(id, mainAgent)) {
			return agent, nil
		}
	}
	return domain.AgentInfo{}, invalid("There is no agent %q. agents.list has those that there are.", domain.Clip(id, 80))
}

// keyFor joins a request's agentId and session key, either of which may name the agent.
func (c *call) keyFor(id, key string) (string, error) {
	named, name := domain.AgentNamedBy(strings.TrimSpace(key))
	if id != "" && named != "" && !strings.EqualFold(id, named) {
		return "", invalid("The session key belongs to the agent %q, and agentId names another.", domain.Clip(named, 80))
	}
	if id = cmp.Or(named, id); id == "" || strings.EqualFold(id, mainAgent) {
		return key, nil
	}
	if _, err := c.findAgent(id); err != nil || named != "" {
		return key, err
	}
	return domain.AgentConversation(id, cmp.Or(name, intake.DefaultConversation)), nil
}

func agentOf(conversation string) string {
	agent, _ := domain.AgentNamedBy(conversation)
	return cmp.Or(agent, mainAgent)
}

func agentsList(_ context.Context, c *call, _ struct{}) (any, error) {
	var rows []object
	for _, agent := range c.agents() {
		rows = append(rows, object{"id": agent.ID, "name": displayName(agent)})
	}
	return object{"defaultId": mainAgent, "mainKey": intake.DefaultConversation, "scope": sessionScope, "agents": rows}, nil
}

type identityParams struct {
	AgentID    string `json:"agentId"`
	SessionKey string `json:"sessionKey"`
}

func agentIdentity(_ context.Context, c *call, p identityParams) (any, error) {
	agent, err := c.findAgent(cmp.Or(p.AgentID, agentOf(p.SessionKey)))
	name := displayName(agent)
	return object{"agentId": agent.ID, "name": name, "avatar": domain.FirstRunes(name, 1)}, err
}
