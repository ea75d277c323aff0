package client

import (
	"context"
	"net/http"
	"net/url"

	"holdfast/internal/domain"
)

// ApprovalFilter narrows a list of approvals. Empty fields match all.
type ApprovalFilter struct {
	Paging
	State        domain.ApprovalState
	Conversation string
}

// Approvals lists approvals, newest first.
func (c *Client) Approvals(ctx context.Context, filter ApprovalFilter) (List[Approval], error) {
	return Call[List[Approval]](ctx, c, Request{Path: "/approvals", Query: filter.query(map[string]string{
		"state": string(filter.State), "conversation": filter.Conversation,
	})})
}

// Approval returns one approval.
func (c *Client) Approval(ctx context.Context, id string) (Approval, error) {
	return Call[Approval](ctx, c, Request{Path: "/approvals/" + url.PathEscape(id)})
}

// Decide answers an approval. Repeating an answer succeeds; contradicting one is a Conflict.
func (c *Client) Decide(ctx context.Context, id string, decision Decision) (Approval, error) {
	return Call[Approval](ctx, c, Request{Method: http.MethodPost, Path: "/approvals/" + url.PathEscape(id), Body: decision})
}
