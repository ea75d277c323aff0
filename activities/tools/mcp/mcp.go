// Package mcp offers the tools of the owner's MCP servers.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"holdfast/activities/tools"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/mcpclient"
)

// Source is a tools.Source, and a guard.Check.
type Source struct {
	Hub    *mcpclient.Hub
	Config func() *config.Config
}

// Tools implements tools.Source.
func (s Source) Tools() (all []tools.Tool) {
	for _, known := range s.Hub.Tools() {
		all = append(all, tool{s.Hub, known})
	}
	return all
}

// Await implements tools.Source.
func (s Source) Await(ctx context.Context) { s.Hub.Await(ctx) }

type tool struct {
	hub   *mcpclient.Hub
	known mcpclient.Tool
}

func (t tool) Spec() domain.ToolSpec {
	return domain.ToolSpec{Name: t.known.Name, Description: t.known.Description, Schema: t.known.Schema}
}

// HeldAs sends all calls of a program to one copy of it, since it may keep state.
func (t tool) HeldAs(domain.Run) string {
	if t.known.Server.Command == "" {
		return ""
	}
	return "mcp/" + t.known.Server.Name
}

func (tool) Retry() tools.Retry { return tools.OnceOnly }

func (tool) RetryOf(action domain.Action) tools.Retry { return tools.RepeatableIfRead(action) }

// Describe counts every call as outbound, since a program on this machine can reach others too.
func (t tool) Describe(ctx context.Context, _ domain.Run, _ json.RawMessage) (domain.Action, error) {
	now, err := t.hub.Current(ctx, t.known)
	if err != nil {
		return domain.Action{}, err
	}
	source := fmt.Sprintf("the MCP server %q", now.Server.Name)
	action := domain.Action{
		Summary: fmt.Sprintf("Call %s on %s", now.Name, source), Operation: domain.WriteExternal, Settled: true,
		Definition: now.Version(), Labels: []domain.Label{{Kind: domain.Untrusted, Source: source}},
	}
	if now.ReadOnly() {
		action.Operation = domain.ReadExternal
	}
	if now.Server.Sensitive {
		action.Labels = append(action.Labels, domain.Label{Kind: domain.Sensitive, Source: source})
	}
	if address, err := url.Parse(now.Server.URL); err == nil && address.Host != "" {
		action.Network, action.Hosts = true, []string{address.Hostname()}
	}
	return action, nil
}

func (t tool) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	result, err := t.hub.Call(ctx, t.known, call.Action.Definition, call.Action.Arguments)
	if errors.Is(err, mcpclient.ErrNoAnswer) && t.RetryOf(call.Action) == tools.OnceOnly {
		err = errors.Join(tools.ErrOutcomeUnknown, err)
	}
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Result{Text: mcpclient.TextOf(result), IsError: result.IsError, Media: mcpclient.ImagesOf(result)}, nil
}
