// Package agentlimits holds each call to the settings of its run's agent, and of every agent above that one.
package agentlimits

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast/activities/guard"
	"holdfast/internal/agents"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// The ids under which the check objects.
const (
	RuleLimit    = "agent-limit"
	RuleApproval = "agent-approval"
	RuleRetry    = "retry-delegates"
)

// Check reads the agents' files as they are now, so a right that was lost during a wait refuses the call.
func Check(dir home.Dir) guard.CheckFunc {
	return func(_ context.Context, call guard.Case) (findings []domain.Finding, _ error) {
		object := func(rule string, verdict domain.Verdict, grantable bool, format string, args ...any) {
			findings = append(findings, domain.Finding{Check: "agents", Rule: rule, Verdict: verdict, Grantable: grantable, Reason: fmt.Sprintf(format, args...)})
		}
		action := call.Action
		if action.Tool == domain.ClientQuestionTool {
			return nil, nil
		}
		chain, broken := agents.ChainOf(dir, call.Run)
		if broken != nil {
			object(RuleLimit, domain.Block, false, "%s", domain.MessageOf(broken))
		}
		for _, agent := range chain {
			switch {
			case agent.Tools != nil && !slices.Contains(agent.Tools, action.Tool) && !ofItsSpace(call):
				object(RuleLimit, domain.Block, false, "The agent %q may not use this tool.", agent.ID)
			case action.Skill != "" && !agent.HasSkill(strings.TrimPrefix(action.Path, "/skills/")):
				object(RuleLimit, domain.Block, false, "The agent %q may not use this skill.", agent.ID)
			case slices.ContainsFunc(action.GuardedAs(), agent.Asks) && action.Tool != "ask_user" && action.Tool != "request_approval":
				object(RuleApproval, domain.Ask, agent.Mode != agents.AlwaysAsk, "The agent %q is set to ask before this.", agent.ID)
			}
		}
		if call.Run.Options.RetryOf != 0 && (action.Tool == domain.DelegateTool || action.Tool == domain.SpaceTool) {
			object(RuleRetry, domain.Ask, false, "This message is being answered again, and another agent would not know what was done the first time.")
		}
		return findings, nil
	}
}

// ofItsSpace is true of the tools that come with a task in a space, whatever its agent lists.
func ofItsSpace(call guard.Case) bool {
	lineage := call.Run.Options.Lineage
	return lineage != nil && lineage.Space != "" && slices.Contains(domain.SpaceMemberTools, call.Action.Tool)
}
