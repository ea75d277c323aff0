package client

import (
	"context"
	"net/http"

	"holdfast/internal/domain"
)

// Replay runs a run's history through the gateway's code.
func (c *Client) Replay(ctx context.Context, id domain.RunID) (domain.Replay, error) {
	return Call[domain.Replay](ctx, c, Request{Method: http.MethodPost, Path: runPath(id) + "/replay"})
}

// Fork runs a turn again from a model step, in a new conversation.
func (c *Client) Fork(ctx context.Context, id domain.RunID, fork domain.NewFork) (Run, error) {
	return Call[Run](ctx, c, Request{Method: http.MethodPost, Path: runPath(id) + "/forks", Body: fork})
}

// Backtest says which past calls other rules or policies would have treated differently.
func (c *Client) Backtest(ctx context.Context, asked domain.Backtest) (domain.BacktestReport, error) {
	return callPatiently[domain.BacktestReport](ctx, c, Request{Method: http.MethodPost, Path: "/rules/backtest", Body: asked})
}
