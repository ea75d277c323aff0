package intake

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"holdfast/db"
	"holdfast/internal/domain"
)

func approvalCommands() []Command {
	return []Command{
		{Name: "approve", Args: "[id] [2-4 only] [once|conversation|sandbox|for 2h|job|always]", Help: "Allow the action or plan that is waiting", Run: approveCommand},
		{Name: "deny", Args: "[id] [reason|always]", Help: "Refuse it, with a reason for the agent", Run: denyCommand},
	}
}

// A near miss still counts as an id, so that a mistyped one never answers another approval.
var approvalIDPattern = regexp.MustCompile(`^(?i)([0-9a-f]{8,16})(?:\s+|$)`)

func splitApprovalID(args string) (id, rest string) {
	if match := approvalIDPattern.FindStringSubmatch(args); match != nil {
		return match[1], args[len(match[0]):]
	}
	return "", args
}

func approveCommand(ctx context.Context, call Invocation) (string, error) {
	id, rest := splitApprovalID(call.Args)
	decision, err := parseApproval(rest)
	if err != nil {
		return "", err
	}
	return answer(ctx, call, id, decision)
}

func denyCommand(ctx context.Context, call Invocation) (string, error) {
	id, reason := splitApprovalID(call.Args)
	if strings.EqualFold(strings.TrimSpace(reason), string(domain.ScopeAlways)) {
		return answer(ctx, call, id, domain.Decision{Scope: domain.ScopeAlways})
	}
	return answer(ctx, call, id, domain.Decision{Reason: reason})
}

func answer(ctx context.Context, call Invocation, id string, decision domain.Decision) (string, error) {
	if id == "" {
		var err error
		if id, err = impliedApproval(ctx, call); err != nil {
			return "", err
		}
	}
	decided, err := decide(ctx, call.Tx.Tx, call.Who, id, decision)
	switch {
	case err != nil:
		return "", err
	case decided.Repeat:
		return alreadyDecided(decided.Approval), nil
	case decision.Approve:
		return describeApproved(decided), nil
	default:
		return "Denied " + decided.Approval.ID + "." + describeGrants("refused", decided.Grants), nil
	}
}

func describeApproved(decided Decided) string {
	text := "Approved " + decided.Approval.ID + "."
	if steps := decided.Approval.Decision.Steps; len(steps) > 0 {
		text = fmt.Sprintf("Approved %s, but of its steps only %s.", decided.Approval.ID, strings.ReplaceAll(strings.Trim(fmt.Sprint(steps), "[]"), " ", ", "))
	}
	return text + describeGrants("allowed", decided.Grants)
}

func describeGrants(verb string, grants []domain.Grant) (text string) {
	for _, grant := range grants {
		text += fmt.Sprintf("\nAlso %s %s: %s. `/revoke %s` takes that back.", verb, grant.Lasts(), grant.Terms.Covers, grant.ID)
	}
	return text
}

// impliedApproval finds what an answer without an id refers to: the one
// approval waiting in this conversation, or failing that the last one asked here.
func impliedApproval(ctx context.Context, call Invocation) (string, error) {
	if err := needsID(ctx, call); err != nil {
		return "", err
	}
	for _, state := range []domain.ApprovalState{domain.ApprovalPending, ""} {
		filter := db.ApprovalFilter{State: state, AskedIn: call.Tx.Run().Conversation}
		page, err := call.Tx.Approvals(ctx, call.Who, filter, db.Paging{Limit: 1})
		if err != nil {
			return "", err
		}
		if state == domain.ApprovalPending && page.Next != "" {
			return "", domain.Errorf(domain.Invalid, "Several approvals are waiting here. Add the id from the prompt you mean.")
		}
		if len(page.Items) == 1 {
			return page.Items[0].ID, nil
		}
	}
	return "", domain.Errorf(domain.NotFound, "Nothing is waiting for approval in this conversation.")
}
