package openclaw

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

func approvalMethods() []method {
	return []method{
		handle("exec.approval.list", scopeApprovals, execApprovalList),
		handle("exec.approval.get", scopeApprovals, execApprovalGet),
		handle("exec.approval.resolve", scopeApprovals, execApprovalResolve),
		handle("exec.approval.waitDecision", scopeApprovals, execApprovalWait),
		handle("exec.approval.request", scopeApprovals, execApprovalRequest),
		handle("exec.approvals.get", scopeAdmin, execApprovalsGet),
		handle("exec.approvals.set", scopeAdmin, execApprovalsSet),
		handle("approval.history", scopeApprovals, approvalHistory),
		handle("approval.get", scopeApprovals, approvalGet),
		handle("approval.resolve", scopeApprovals, approvalResolve),
		// Clients ask for these kinds too. Every approval of ours is of the kind exec.
		noneOf("plugin.approval.list", scopeApprovals, []object{}),
		noneOf("openclaw.approval.list", scopeApprovals, []object{}),
	}
}

const (
	allowOnce   = "allow-once"
	allowAlways = "allow-always"
	deny        = "deny"
)

func offeredDecisions(approval domain.Approval) []string {
	if slices.Contains(approval.Question.Scopes, domain.ScopeAlways) {
		return []string{allowOnce, allowAlways, deny}
	}
	return []string{allowOnce, deny}
}

// decisionOf is the one place where the protocol's decisions become ours.
func decisionOf(word string, approval domain.Approval) (domain.Decision, error) {
	if offered := offeredDecisions(approval); !slices.Contains(offered, word) {
		return domain.Decision{}, invalid("Nothing was decided: decision must be %s.", strings.Join(offered, " or "))
	}
	scopes := map[string]domain.Scope{allowOnce: domain.ScopeOnce, allowAlways: domain.ScopeAlways}
	return domain.Decision{Approve: word != deny, Scope: scopes[word]}, nil
}

// decisionWord is nil when nobody decided.
func decisionWord(approval domain.Approval) any {
	switch approval.State {
	case domain.ApprovalApproved:
		if approval.Decision.Scope == domain.ScopeAlways {
			return allowAlways
		}
		return allowOnce
	case domain.ApprovalDenied:
		return deny
	default:
		return nil
	}
}

// commandText is all that a reviewer's dialog shows, so it holds the exact arguments.
func commandText(approval domain.Approval) string {
	if question, is := clientQuestion(approval); is {
		return question.Command
	}
	action := approval.Question.Action
	return action.Tool + " " + string(action.Arguments)
}

func clientQuestion(approval domain.Approval) (question domain.ClientQuestion, is bool) {
	action := approval.Question.Action
	is = action.Tool == domain.ClientQuestionTool && json.Unmarshal(action.Arguments, &question) == nil
	return question, is
}

func approvalRequest(approval domain.Approval) object {
	asked, _ := clientQuestion(approval)
	request := object{
		"command": commandText(approval), "host": cmp.Or(asked.Host, "gateway"), "agentId": agentOf(approval.Conversation),
		"sessionKey": cmp.Or(asked.SessionKey, sessionKey(approval.Conversation)), "allowedDecisions": offeredDecisions(approval),
		"summary": approval.Question.Action.Summary, "rules": approval.Question.Rules,
	}
	for key, value := range map[string]string{"cwd": asked.Cwd, "resolvedPath": asked.ResolvedPath} {
		if value != "" {
			request[key] = value
		}
	}
	return object{
		"id": approval.ID, "approvalKind": "exec",
		"createdAtMs": approval.CreatedAt.UnixMilli(), "expiresAtMs": approval.ExpiresAt.UnixMilli(),
		"request": request,
	}
}

// approvalResolution calls an expiry or a stop a denial, which closes a reviewer's dialog.
func approvalResolution(approval domain.Approval, at time.Time) object {
	return object{
		"id": approval.ID, "decision": cmp.Or(decisionWord(approval), any(deny)),
		"resolvedBy": cmp.Or(approval.DecidedBy, string(approval.State)), "ts": at.UnixMilli(),
	}
}

func approvalSnapshot(approval domain.Approval) object {
	snapshot := object{
		"id": approval.ID, "status": approval.State, "urlPath": "/api/v1/approvals/" + approval.ID,
		"createdAtMs": approval.CreatedAt.UnixMilli(), "expiresAtMs": approval.ExpiresAt.UnixMilli(),
		"presentation": object{"kind": "exec", "commandText": commandText(approval), "allowedDecisions": offeredDecisions(approval)},
	}
	if approval.DecidedAt != nil {
		snapshot["resolvedAtMs"] = approval.DecidedAt.UnixMilli()
	}
	switch approval.State {
	case domain.ApprovalApproved:
		snapshot["status"], snapshot["decision"], snapshot["reason"] = "allowed", decisionWord(approval), "user"
	case domain.ApprovalDenied:
		snapshot["decision"], snapshot["reason"] = deny, "user"
	case domain.ApprovalExpired:
		snapshot["reason"] = "timeout"
	case domain.ApprovalCancelled:
		snapshot["reason"] = "run-aborted"
	}
	return snapshot
}

// pendingApprovals returns the newest page of them, oldest first.
func pendingApprovals(ctx context.Context, store *db.Store, who domain.Principal) ([]domain.Approval, error) {
	page, err := store.Approvals(ctx, who, db.ApprovalFilter{State: domain.ApprovalPending}, db.Paging{Limit: db.MaxPageSize})
	slices.Reverse(page.Items)
	return page.Items, err
}

type approvalParams struct {
	ID       string `json:"id"`
	Decision string `json:"decision"`
}

func withReason(err error) error {
	reason, known := map[domain.Code]string{
		domain.NotFound: "APPROVAL_NOT_FOUND", domain.Conflict: "APPROVAL_ALREADY_RESOLVED",
	}[domain.CodeOf(err)]
	if !known {
		return err
	}
	return invalid("%s", domain.MessageOf(err)).with(object{"reason": reason})
}

func (c *call) findApproval(ctx context.Context, id string) (domain.Approval, error) {
	// A client knows its own question by the id that it chose.
	if run, err := c.Store.FindRunByKey(ctx, c.who, "", questionKey(id)); err == nil {
		id = questionID(run.ID)
	}
	approval, err := c.Store.FindApproval(ctx, c.who, strings.ToLower(id))
	return approval, withReason(err)
}

func (c *call) decide(ctx context.Context, p approvalParams) (intake.Decided, error) {
	approval, err := c.findApproval(ctx, p.ID)
	if err != nil {
		return intake.Decided{}, err
	}
	decision, err := decisionOf(p.Decision, approval)
	if err != nil {
		return intake.Decided{}, err
	}
	return c.Intake.Decide(ctx, c.who, approval.ID, decision)
}

func execApprovalList(ctx context.Context, c *call, _ struct{}) (any, error) {
	pending, err := pendingApprovals(ctx, c.Store, c.who)
	list := make([]object, len(pending))
	for i, approval := range pending {
		list[i] = approvalRequest(approval)
	}
	return list, err
}

func execApprovalGet(ctx context.Context, c *call, p approvalParams) (any, error) {
	approval, err := c.findApproval(ctx, p.ID)
	asked, _ := clientQuestion(approval)
	return object{
		"id": approval.ID, "status": approvalSnapshot(approval)["status"], "commandText": commandText(approval),
		"allowedDecisions": offeredDecisions(approval), "host": cmp.Or(asked.Host, "gateway"), "agentId": agentOf(approval.Conversation), "expiresAtMs": approval.ExpiresAt.UnixMilli(),
	}, err
}

func execApprovalResolve(ctx context.Context, c *call, p approvalParams) (any, error) {
	_, err := c.decide(ctx, p)
	return object{"ok": true}, withReason(err)
}

func execApprovalWait(ctx context.Context, c *call, p approvalParams) (any, error) {
	approval, err := c.findApproval(ctx, p.ID)
	if err != nil {
		return nil, err
	}
	decided := func(step domain.Step) bool { return step.Type == domain.StepApprovalDecided }
	err = c.await(c.conn.ctx, approval.Call.Run, decided, func() (bool, error) {
		approval, err = c.findApproval(c.conn.ctx, p.ID)
		return approval.State != domain.ApprovalPending, err
	})
	return object{
		"id": p.ID, "decision": decisionWord(approval),
		"createdAtMs": approval.CreatedAt.UnixMilli(), "expiresAtMs": approval.ExpiresAt.UnixMilli(),
	}, err
}

func approvalGet(ctx context.Context, c *call, p approvalParams) (any, error) {
	approval, err := c.findApproval(ctx, p.ID)
	return object{"approval": approvalSnapshot(approval)}, err
}

// approvalResolve answers a lost race with the decision that stands.
func approvalResolve(ctx context.Context, c *call, p approvalParams) (any, error) {
	decided, err := c.decide(ctx, p)
	if domain.CodeOf(err) == domain.Conflict {
		if standing, readErr := c.findApproval(ctx, p.ID); readErr == nil && standing.State != domain.ApprovalPending {
			return object{"applied": false, "approval": approvalSnapshot(standing)}, nil
		}
	}
	return object{"applied": !decided.Repeat, "approval": approvalSnapshot(decided.Approval)}, withReason(err)
}
