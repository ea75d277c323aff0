package client

import (
	"context"

	"holdfast/internal/domain"
)

// Cluster lists the gateways and workers.
func (c *Client) Cluster(ctx context.Context) (domain.Cluster, error) {
	return Call[domain.Cluster](ctx, c, Request{Path: "/cluster"})
}
