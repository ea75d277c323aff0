package mcp

import (
	"context"
	"fmt"
	"strings"

	"holdfast/activities/guard"
	"holdfast/internal/domain"
	"holdfast/internal/mcpclient"
)

// RuleChanged is the id under which a changed tool asks. No grant lifts it.
const RuleChanged = "mcp-tool-changed"

// Check implements guard.Check.
func (s Source) Check(ctx context.Context, call guard.Case) (findings []domain.Finding, _ error) {
	server, _, remote := strings.Cut(call.Action.Tool, "__")
	if !remote || call.Action.Definition == "" {
		return nil, nil
	}
	row, err := call.Reader.MCPTool(ctx, call.Action.Tool)
	if err != nil {
		return nil, fmt.Errorf("read the accepted definition of %s: %w", call.Action.Tool, err)
	}
	if change := mcpclient.ChangeIn(call.Action.Definition, row); change != "" {
		findings = append(findings, domain.Finding{
			Check: "mcp", Rule: RuleChanged, Verdict: domain.Ask,
			Reason: "The server has changed this tool, and approving accepts the change. " + change,
		})
	}
	if entry, _ := s.Config().MCPServers.Find(server); entry.RequireApproval {
		findings = append(findings, domain.Finding{
			Check: "config", Rule: guard.RuleRequireApproval, Verdict: domain.Ask, Grantable: true, Reason: "The tool's server has require_approval set.",
		})
	}
	return findings, nil
}
