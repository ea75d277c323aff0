package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

// The ids under which the guard's own checks object.
const (
	RuleFloor           = "untrusted-and-sensitive"
	RuleRequireApproval = "require_approval"
	RuleUnclassified    = "judge-unavailable"
	RuleDenied          = "denied-this-turn"
)

const checkFloor = "floor"

// floor asks for every write and outbound call once untrusted and sensitive data have met.
func floor(_ context.Context, call Case) ([]domain.Finding, error) {
	labels := exposed(call)
	if !call.Classification.Writes && !call.Classification.Outbound || !holds(labels, domain.Untrusted) || !holds(labels, domain.Sensitive) {
		return nil, nil
	}
	return []domain.Finding{{
		Check: checkFloor, Rule: RuleFloor, Verdict: domain.Ask, Grantable: true,
		Reason: "This conversation holds both untrusted and sensitive data, so every write and outbound call needs approval.",
	}}, nil
}

// exposed adds to the conversation's labels what a call could read and send in one go.
func exposed(call Case) []domain.Label {
	if !call.Classification.Outbound {
		return call.Labels
	}
	return union(call.Labels, sensitiveData(call.Classification.Labels))
}

// sensitiveData leaves out the use of credentials, which the model never sees.
func sensitiveData(labels []domain.Label) []domain.Label {
	return slices.DeleteFunc(slices.Clone(labels), func(label domain.Label) bool {
		return label.Kind != domain.Sensitive || strings.HasPrefix(label.Source, credentialSource)
	})
}

// CheckConfig finds a name in agent.require_approval that is no tool's, and so would never ask.
// Call it once every tool is registered. An MCP server's tools are known only while it runs.
func (g *Guard) CheckConfig() error {
	settings, names := g.options.Config(), g.options.Tools.Names()
	for _, listed := range settings.Agent.RequireApproval {
		server, _, remote := strings.Cut(listed, "__")
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, listed) }) ||
			remote && slices.ContainsFunc(settings.MCPServers, func(known config.MCPServer) bool { return strings.EqualFold(known.Name, server) }) {
			continue
		}
		return fmt.Errorf("agent.require_approval lists %q, which is no tool and would never ask: %s", domain.Clip(listed, 80), strictyaml.Expected(listed, names))
	}
	return nil
}

func (g *Guard) requireApproval(_ context.Context, call Case) ([]domain.Finding, error) {
	listed := func(tool string) bool {
		return slices.ContainsFunc(call.Action.GuardedAs(), func(name string) bool { return strings.EqualFold(tool, name) })
	}
	if !slices.ContainsFunc(g.options.Config().Agent.RequireApproval, listed) {
		return nil, nil
	}
	return []domain.Finding{{
		Check: "config", Rule: RuleRequireApproval, Verdict: domain.Ask, Grantable: true,
		Reason: "The tool is listed in agent.require_approval.",
	}}, nil
}

func holds(labels []domain.Label, kind domain.LabelKind) bool {
	return slices.ContainsFunc(labels, func(label domain.Label) bool { return label.Kind == kind })
}

// union joins lists in order, without repeats.
func union[T comparable](lists ...[]T) []T {
	var all []T
	seen := map[T]bool{}
	for _, item := range slices.Concat(lists...) {
		if !seen[item] {
			seen[item], all = true, append(all, item)
		}
	}
	return all
}
