package openclaw

import (
	"context"
	"fmt"
	"time"

	"holdfast/internal/domain"
)

const (
	agentName = "Holdfast"
	// storeName stands where OpenClaw gives the path of its session file.
	storeName      = "postgresql"
	recentSessions = 5
)

func infoMethods() []method {
	return []method{
		handle("health", scopeRead, health),
		handle("status", scopeRead, status),
		handle("agents.list", scopeRead, agentsList),
		handle("agent.identity.get", scopeRead, agentIdentity),
		handle("models.list", scopeRead, modelsList),
		handle("commands.list", scopeRead, commandsList),
		// The new TUI asks for these as it starts, and shows an error if it is refused.
		noneOf("question.list", scopeRead, object{"questions": []object{}}),
		noneOf("taskSuggestions.list", scopeRead, object{"suggestions": []object{}}),
	}
}

// noneOf lists a kind of thing that Holdfast never creates.
func noneOf(name string, needs scope, empty any) method {
	return handle(name, needs, func(context.Context, *call, struct{}) (any, error) { return empty, nil })
}

func (c *call) sessionSummary(ctx context.Context) (object, error) {
	conversations, total, err := c.sessions(ctx, 0, recentSessions)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", domain.Errorf(domain.Unavailable, "The database is not answering. Try again in a moment."), err)
	}
	recent, defaults := make([]object, len(conversations)), c.sessionDefaults()
	for i, conversation := range conversations {
		recent[i] = conversation.row(defaults)
		recent[i]["age"], recent[i]["flags"] = time.Since(conversation.UpdatedAt).Milliseconds(), []string{}
	}
	return object{"path": storeName, "count": total, "recent": recent}, nil
}

func health(ctx context.Context, c *call, _ struct{}) (any, error) {
	began := time.Now()
	sessions, err := c.sessionSummary(ctx)
	return object{
		"ok": true, "ts": began.UnixMilli(), "durationMs": time.Since(began).Milliseconds(),
		"channels": object{}, "channelOrder": []string{}, "channelLabels": object{},
		"heartbeatSeconds": heartbeatSeconds(c.Config().Heartbeat), "defaultAgentId": mainAgent, "sessions": sessions,
		"agents": []object{{"agentId": mainAgent, "isDefault": true, "heartbeat": heartbeatView(c.Config().Heartbeat), "sessions": sessions}},
	}, err
}

func status(ctx context.Context, c *call, _ struct{}) (any, error) {
	sessions, err := c.sessionSummary(ctx)
	if err != nil {
		return nil, err
	}
	sessions["agentId"] = mainAgent
	return object{
		"runtimeVersion": c.Version, "channelSummary": []string{}, "queuedSystemEvents": []string{},
		"heartbeat": object{"defaultAgentId": mainAgent, "agents": []object{heartbeatView(c.Config().Heartbeat)}},
		"sessions": object{
			"paths": []string{storeName}, "count": sessions["count"], "recent": sessions["recent"],
			"defaults": c.sessionDefaults(), "byAgent": []object{sessions},
		},
	}, nil
}

func commandsList(ctx context.Context, c *call, _ struct{}) (any, error) {
	usable, err := c.Intake.CommandsFor(ctx, c.who)
	if err != nil {
		return nil, err
	}
	commands := []object{}
	for _, command := range usable {
		source := "native"
		if command.Turn != nil {
			source = "skill"
		}
		commands = append(commands, object{
			"name": command.Name, "textAliases": []string{"/" + command.Name}, "description": command.Help,
			"source": source, "scope": "text", "acceptsArgs": command.Args != "",
		})
	}
	return object{"commands": commands}, nil
}
