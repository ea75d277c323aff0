package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"holdfast/internal/domain"
)

// Grant is a standing answer for a kind of call.
type Grant struct {
	ID        string         `json:"id"`
	Scope     domain.Scope   `json:"scope" enum:"conversation,span,source,always"`
	Lasts     string         `json:"lasts" doc:"Where and how long it holds, in words"`
	Covers    string         `json:"covers" doc:"The pattern in words, as Markdown"`
	Pattern   domain.Pattern `json:"pattern"`
	Rules     []string       `json:"rules" nullable:"false" doc:"The ids of the rules that it lifts"`
	Refuses   bool           `json:"refuses,omitempty" doc:"It is a standing denial: such calls are refused instead of asking"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt *time.Time     `json:"expires_at,omitempty"`
}

// Explained holds an explanation for each call of a scenario, in order.
type Explained struct {
	Calls []domain.Explanation `json:"calls" nullable:"false"`
}

// Rules lists the rules as they stand in a conversation, or with no name in a fresh one.
func (c *Client) Rules(ctx context.Context, conversation string) (List[domain.RuleStatus], error) {
	return Call[List[domain.RuleStatus]](ctx, c, Request{Path: "/rules", Query: map[string]string{"conversation": conversation}})
}

// Explain says what the guard would make of some calls, and runs none.
func (c *Client) Explain(ctx context.Context, scenario domain.Scenario) (Explained, error) {
	return Call[Explained](ctx, c, Request{Method: http.MethodPost, Path: "/rules/explain", Body: scenario})
}

// Labels lists where a conversation's untrusted and sensitive data came from.
func (c *Client) Labels(ctx context.Context, conversation string, paging Paging) (List[domain.Label], error) {
	return Call[List[domain.Label]](ctx, c, Request{Path: "/labels", Query: paging.query(map[string]string{"conversation": conversation})})
}

// Grants lists the grants that have not ended, newest first.
func (c *Client) Grants(ctx context.Context, paging Paging) (List[Grant], error) {
	return Call[List[Grant]](ctx, c, Request{Path: "/grants", Query: paging.query(map[string]string{})})
}

// Revoke ends a grant.
func (c *Client) Revoke(ctx context.Context, id string) (Grant, error) {
	return Call[Grant](ctx, c, Request{Method: http.MethodDelete, Path: "/grants/" + url.PathEscape(id)})
}
