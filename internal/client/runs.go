package client

import (
	"context"
	"net/http"
	"net/url"

	"holdfast/internal/domain"
)

func runPath(id domain.RunID) string { return "/runs/" + url.PathEscape(string(id)) }

// CreateRun sends a message once. A repeat with the same key, unless that is empty, returns the first run.
func (c *Client) CreateRun(ctx context.Context, run NewRun, key string) (Run, error) {
	return Call[Run](ctx, c, Request{Method: http.MethodPost, Path: "/runs", Body: run, Header: map[string]string{"Idempotency-Key": key}})
}

// RunFilter narrows a list of runs. Empty fields match all, except that an empty Kind means turns.
type RunFilter struct {
	Paging
	State        domain.RunState
	Kind         domain.RunKind
	Conversation string
	Source       string
}

// Runs lists runs, newest first.
func (c *Client) Runs(ctx context.Context, filter RunFilter) (List[Run], error) {
	return Call[List[Run]](ctx, c, Request{Path: "/runs", Query: filter.query(map[string]string{
		"state": string(filter.State), "kind": string(filter.Kind), "conversation": filter.Conversation, "source": filter.Source,
	})})
}

// Run returns one run.
func (c *Client) Run(ctx context.Context, id domain.RunID) (Run, error) {
	return Call[Run](ctx, c, Request{Path: runPath(id)})
}

// Tape returns all of a run's steps so far, in order.
func (c *Client) Tape(ctx context.Context, id domain.RunID) ([]domain.Step, error) {
	var steps []domain.Step
	for cursor := new(string); cursor != nil; {
		page, err := Call[List[domain.Step]](ctx, c, Request{Path: runPath(id) + "/tape", Query: map[string]string{"cursor": *cursor}})
		if err != nil {
			return nil, err
		}
		steps, cursor = append(steps, page.Items...), page.Next
	}
	return steps, nil
}

// Cancel stops a run. One that has ended already comes back as it is.
func (c *Client) Cancel(ctx context.Context, id domain.RunID) (Run, error) {
	return Call[Run](ctx, c, Request{Method: http.MethodPost, Path: runPath(id) + "/cancel"})
}
