package client

import (
	"context"
	"net/http"
	"net/url"

	"holdfast/internal/domain"
)

// QuestionAnswer answers an agent's question.
type QuestionAnswer struct {
	Answer string `json:"answer"`
}

// NewSpaceEntry is a user's own addition to a space.
type NewSpaceEntry struct {
	Kind    string `json:"kind" enum:"note,message,artifact"`
	Name    string `json:"name,omitempty" doc:"A note's or artifact's name, or the agent or task that a message is for"`
	Content string `json:"content"`
}

// Agents lists the agents, main first.
func (c *Client) Agents(ctx context.Context) (List[domain.AgentInfo], error) {
	return Call[List[domain.AgentInfo]](ctx, c, Request{Path: "/agents"})
}

// RemovedAgent says where in the home a removed agent's files are.
type RemovedAgent struct {
	KeptAt string `json:"kept_at"`
}

// RemoveAgent takes an agent out of use, and keeps its files.
func (c *Client) RemoveAgent(ctx context.Context, id string) (RemovedAgent, error) {
	return Call[RemovedAgent](ctx, c, Request{Method: http.MethodDelete, Path: "/agents/" + url.PathEscape(id)})
}

// Children lists every run delegated below one, oldest first.
func (c *Client) Children(ctx context.Context, id domain.RunID) (List[domain.Child], error) {
	return Call[List[domain.Child]](ctx, c, Request{Path: "/runs/" + url.PathEscape(string(id)) + "/children"})
}

// Questions lists the questions that wait for an answer, newest first.
func (c *Client) Questions(ctx context.Context, paging Paging) (List[domain.Inquiry], error) {
	return Call[List[domain.Inquiry]](ctx, c, Request{Path: "/questions", Query: paging.query(map[string]string{})})
}

// AnswerQuestion answers a question. One that has ended otherwise is a Conflict.
func (c *Client) AnswerQuestion(ctx context.Context, id, answer string) (domain.Inquiry, error) {
	return Call[domain.Inquiry](ctx, c, Request{Method: http.MethodPost, Path: "/questions/" + url.PathEscape(id), Body: QuestionAnswer{Answer: answer}})
}

// Sleeps lists the turns that will carry on later.
func (c *Client) Sleeps(ctx context.Context, paging Paging) (List[domain.Sleep], error) {
	return Call[List[domain.Sleep]](ctx, c, Request{Path: "/sleeps", Query: paging.query(map[string]string{})})
}

// CancelSleep keeps a turn from carrying on.
func (c *Client) CancelSleep(ctx context.Context, id string) (domain.Sleep, error) {
	return Call[domain.Sleep](ctx, c, Request{Method: http.MethodDelete, Path: "/sleeps/" + url.PathEscape(id)})
}

// CreateSpace has a team carry out a plan.
func (c *Client) CreateSpace(ctx context.Context, plan domain.SpacePlan) (domain.Space, error) {
	return Call[domain.Space](ctx, c, Request{Method: http.MethodPost, Path: "/spaces", Body: plan})
}

// Spaces lists spaces, newest first.
func (c *Client) Spaces(ctx context.Context, paging Paging) (List[domain.Space], error) {
	return Call[List[domain.Space]](ctx, c, Request{Path: "/spaces", Query: paging.query(map[string]string{})})
}

// Space returns a space with its entries and results.
func (c *Client) Space(ctx context.Context, id string) (domain.Space, error) {
	return Call[domain.Space](ctx, c, Request{Path: "/spaces/" + url.PathEscape(id)})
}

// CancelSpace stops a space and all its tasks.
func (c *Client) CancelSpace(ctx context.Context, id string) (domain.Space, error) {
	return Call[domain.Space](ctx, c, Request{Method: http.MethodPost, Path: "/spaces/" + url.PathEscape(id) + "/cancel"})
}

// PostToSpace adds a note, a message or an artifact.
func (c *Client) PostToSpace(ctx context.Context, id string, entry NewSpaceEntry) (domain.Space, error) {
	return Call[domain.Space](ctx, c, Request{Method: http.MethodPost, Path: "/spaces/" + url.PathEscape(id) + "/entries", Body: entry})
}
