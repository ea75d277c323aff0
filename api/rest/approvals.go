package rest

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

func (s *server) approvalRoutes() {
	route(s, huma.Operation{OperationID: "list-approvals", Method: http.MethodGet, Path: "/approvals", Summary: "List approvals, newest first"}, s.listApprovals)
	route(s, huma.Operation{OperationID: "get-approval", Method: http.MethodGet, Path: "/approvals/{id}", Summary: "Read an approval"}, s.getApproval)
	route(s, huma.Operation{
		OperationID: "decide-approval", Method: http.MethodPost, Path: "/approvals/{id}", Summary: "Approve or deny",
		Description: "Repeating a decision succeeds. An approval that has ended otherwise gives 409.",
	}, s.decideApproval)
}

func approvalOf(approval domain.Approval) client.Approval {
	action := approval.Question.Action
	return client.Approval{
		ID: approval.ID, RunID: approval.Call.Run, Conversation: approval.Conversation, State: approval.State,
		User: approval.Owner, ForAdmin: approval.Question.ForAdmin,
		Tool: action.Tool, Arguments: action.Arguments, Summary: action.Summary, Diff: action.Diff,
		Rules: orEmpty(approval.Question.Rules), Prompt: approval.Question.Prompt,
		Plan: approval.Question.Plan, Scopes: approval.Question.Scopes, Scope: approval.Decision.Scope, Steps: approval.Decision.Steps,
		Command: action.Command, Credentials: action.Credentials, Network: action.Network, Hosts: action.Hosts,
		Asks: approval.Question.Asks, Covers: coversOf(approval.Question), DefaultScope: approval.Question.DefaultScope,
		Reason: approval.Decision.Reason, DecidedBy: approval.DecidedBy,
		CreatedAt: approval.CreatedAt, ExpiresAt: approval.ExpiresAt, DecidedAt: approval.DecidedAt,
	}
}

func coversOf(question domain.Question) map[domain.Scope][]string {
	covers := map[domain.Scope][]string{}
	for _, scope := range question.Scopes {
		offers := question.Offers
		if scope == domain.ScopeSandbox && question.Sandbox != nil {
			offers = []domain.Terms{*question.Sandbox}
		}
		for _, terms := range offers {
			covers[scope] = append(covers[scope], terms.Covers)
		}
	}
	return covers
}

type listApprovalsInput struct {
	Paging
	State        domain.ApprovalState `query:"state" enum:"pending,approved,denied,expired,cancelled"`
	Conversation string               `query:"conversation"`
}

func (s *server) listApprovals(ctx context.Context, who domain.Principal, in *listApprovalsInput) (client.List[client.Approval], error) {
	page, err := s.Store.Approvals(ctx, who, db.ApprovalFilter{State: in.State, AskedIn: in.Conversation}, in.forStore())
	return listOf(page, approvalOf), err
}

type approvalInput struct {
	ID string `path:"id"`
}

func (s *server) getApproval(ctx context.Context, who domain.Principal, in *approvalInput) (client.Approval, error) {
	approval, err := s.Store.FindApproval(ctx, who, strings.ToLower(in.ID))
	return approvalOf(approval), err
}

type decideInput struct {
	ID   string `path:"id"`
	Body client.Decision
}

func (s *server) decideApproval(ctx context.Context, who domain.Principal, in *decideInput) (client.Approval, error) {
	body := in.Body
	decision := domain.Decision{Approve: body.Decision == client.Approve, Reason: domain.CleanText(body.Reason), Scope: body.Scope, Steps: body.Steps}
	if body.For != "" {
		span, err := intake.ParseSpan(body.For)
		if err != nil {
			return client.Approval{}, err
		}
		decision.Scope, decision.Span = cmp.Or(body.Scope, domain.ScopeSpan), span
	}
	decided, err := s.Intake.Decide(ctx, who, in.ID, decision)
	return approvalOf(decided.Approval), err
}
