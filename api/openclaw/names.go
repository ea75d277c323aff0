package openclaw

import (
	"cmp"
	"context"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

const (
	mainAgent     = domain.MainAgent
	sessionPrefix = "agent:" + mainAgent + ":"
	sessionScope  = "per-sender"
)

// sessionKey leaves the name of another agent's conversation as it is, since that is its key.
func sessionKey(conversation string) string {
	if agentOf(conversation) != mainAgent {
		return conversation
	}
	return sessionPrefix + conversation
}

// conversationOf accepts a full session key or a short one.
func conversationOf(key string) (string, error) {
	agent, name := domain.AgentNamedBy(strings.TrimSpace(key))
	name = domain.AgentConversation(agent, cmp.Or(name, intake.DefaultConversation))
	return name, intake.CheckName("session key", name)
}

// runID is the name by which clients know a run.
func runID(run domain.Run) string {
	switch {
	case run.Key != "" && run.Source == "":
		return run.Key
	case run.Kind == domain.KindNotice && run.Origin == domain.OriginOpenClaw:
		return "inject-" + string(run.ID)
	default:
		return string(run.ID)
	}
}

// promptRunID names the chat message that carries an approval's prompt.
func promptRunID(approval domain.Approval) string { return "approval-" + approval.ID }

// replyID names the message that ends a run.
func replyID(run domain.RunID) string { return "reply-" + string(run) }

func (c *call) findRun(ctx context.Context, id string) (domain.Run, error) {
	run, err := c.Store.FindRunByKey(ctx, c.who, "", id)
	if domain.CodeOf(err) == domain.NotFound {
		return c.Store.FindRun(ctx, c.who, domain.RunID(strings.TrimPrefix(id, "inject-")))
	}
	return run, err
}
