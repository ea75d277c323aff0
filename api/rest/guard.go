package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// Guard answers questions about the rules.
type Guard interface {
	Rules(ctx context.Context, who domain.Principal, conversation string) ([]domain.RuleStatus, error)
	Explain(ctx context.Context, who domain.Principal, scenario domain.Scenario) ([]domain.Explanation, error)
}

// maxScenarioBytes leaves room for one call of the largest size.
const maxScenarioBytes = 2 << 20

func (s *server) guardRoutes() {
	route(s, huma.Operation{OperationID: "list-rules", Method: http.MethodGet, Path: "/rules", Summary: "List the rules, in the order of rules.yaml"}, s.listRules)
	route(s, huma.Operation{
		OperationID: "explain-calls", Method: http.MethodPost, Path: "/rules/explain", MaxBodyBytes: maxScenarioBytes,
		Summary: "Say what the guard would make of some calls", Description: "Nothing is run or recorded. The judge may be called.",
	}, s.explainCalls)
	route(s, huma.Operation{OperationID: "list-labels", Method: http.MethodGet, Path: "/labels", Summary: "List a conversation's labels, oldest first"}, s.listLabels)
	route(s, huma.Operation{OperationID: "list-grants", Method: http.MethodGet, Path: "/grants", Summary: "List the grants in force, newest first"}, s.listGrants)
	route(s, huma.Operation{OperationID: "revoke-grant", Method: http.MethodDelete, Path: "/grants/{id}", Summary: "Revoke a grant"}, s.revokeGrant)
}

type listRulesInput struct {
	Conversation string `query:"conversation" doc:"Whose states to show; a fresh conversation's if left out"`
}

func (s *server) listRules(ctx context.Context, who domain.Principal, in *listRulesInput) (client.List[domain.RuleStatus], error) {
	rules, err := s.Guard.Rules(ctx, who, in.Conversation)
	return client.List[domain.RuleStatus]{Items: orEmpty(rules)}, err
}

type explainInput struct{ Body domain.Scenario }

func (s *server) explainCalls(ctx context.Context, who domain.Principal, in *explainInput) (client.Explained, error) {
	calls, err := s.Guard.Explain(ctx, who, in.Body)
	return client.Explained{Calls: calls}, err
}

type listLabelsInput struct {
	Paging
	Conversation string `query:"conversation" default:"main"`
}

func (s *server) listLabels(ctx context.Context, who domain.Principal, in *listLabelsInput) (client.List[domain.Label], error) {
	skip, size, err := in.window()
	if err != nil {
		return client.List[domain.Label]{}, err
	}
	conversation, err := s.Store.FindConversation(ctx, who, in.Conversation)
	if err != nil {
		return client.List[domain.Label]{}, err
	}
	labels, err := s.Store.Labels(ctx, conversation.ID)
	return listOf(windowPage(labels[min(skip, len(labels)):], skip, size), func(label domain.Label) domain.Label { return label }), err
}

func grantOf(grant domain.Grant) client.Grant {
	shown := client.Grant{
		ID: grant.ID, Scope: grant.Scope, Lasts: grant.Lasts(), Covers: grant.Terms.Covers, Pattern: grant.Terms.Pattern,
		Rules: []string{}, Refuses: grant.Terms.Refuses, CreatedAt: grant.CreatedAt, ExpiresAt: grant.ExpiresAt,
	}
	for _, finding := range grant.Terms.Lifts {
		shown.Rules = append(shown.Rules, finding.Rule)
	}
	return shown
}

func (s *server) listGrants(ctx context.Context, who domain.Principal, in *struct{ Paging }) (client.List[client.Grant], error) {
	page, err := s.Store.Grants(ctx, who, in.forStore())
	return listOf(page, grantOf), err
}

type grantInput struct {
	ID string `path:"id"`
}

func (s *server) revokeGrant(ctx context.Context, who domain.Principal, in *grantInput) (client.Grant, error) {
	var grant domain.Grant
	err := s.Store.Tx(ctx, func(tx *db.Tx) (err error) {
		grant, err = tx.RevokeGrant(ctx, who, in.ID)
		return err
	})
	return grantOf(grant), err
}
