package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"holdfast/internal/domain"
)

// NewNode names a machine that is to pair.
type NewNode struct {
	Name string `json:"name" doc:"Such as laptop"`
}

// Nodes lists the nodes, newest first.
func (c *Client) Nodes(ctx context.Context, revokedToo bool, paging Paging) (List[domain.Node], error) {
	return Call[List[domain.Node]](ctx, c, Request{Path: "/nodes", Query: paging.query(map[string]string{"revoked": strconv.FormatBool(revokedToo)})})
}

// PairNode makes the one-time code for a new node.
func (c *Client) PairNode(ctx context.Context, name string) (domain.NodeInvitation, error) {
	return Call[domain.NodeInvitation](ctx, c, Request{Method: http.MethodPost, Path: "/nodes", Body: NewNode{Name: name}})
}

// RevokeNode shuts a node out.
func (c *Client) RevokeNode(ctx context.Context, nameOrID string) (domain.Node, error) {
	return Call[domain.Node](ctx, c, Request{Method: http.MethodDelete, Path: "/nodes/" + url.PathEscape(nameOrID)})
}
