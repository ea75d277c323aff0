package client

import (
	"context"
	"net/http"
	"strings"
)

// Ready reports whether the gateway can run turns.
func (c *Client) Ready(ctx context.Context) bool {
	gateway, err := c.locate()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(gateway.URL, "/")+"/health", nil)
	if err != nil {
		return false
	}
	response, err := c.http.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// Status describes the gateway.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return Call[Status](ctx, c, Request{Path: "/status"})
}
