package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/domain"
)

// pingWithin is how long a server that let a call time out has to show that it still lives.
const pingWithin = 3 * time.Second

// ErrNoAnswer marks a call that may have reached its server.
var ErrNoAnswer = errors.New("the call got no answer")

// Current asks the server for a tool's definition, which also finds a dead or hung one before anything is sent to it.
func (h *Hub) Current(ctx context.Context, known Tool) (Tool, error) {
	s, err := h.server(known.Server.Name)
	if err != nil {
		return Tool{}, err
	}
	for range 2 {
		var live *session
		if live, err = s.session(ctx); err != nil {
			break
		}
		// A session that went stale unnoticed is worth a second try, and a hung one is not.
		if err = s.refresh(ctx, live); err == nil || errors.Is(err, errTimeout) || ctx.Err() != nil {
			break
		}
	}
	if err != nil {
		return Tool{}, s.notRun(ctx, err)
	}
	return s.tool(known.Name)
}

func (s *server) tool(name string) (Tool, error) {
	tools := s.offered()
	if i := slices.IndexFunc(tools, func(tool Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i], nil
	}
	return Tool{}, domain.Errorf(domain.NotFound, "Not run: the MCP server %q no longer offers %s.", s.name, name)
}

func (s *server) notRun(ctx context.Context, err error) error {
	if ctx.Err() != nil || domain.CodeOf(err) == domain.Internal {
		return errors.Join(ctx.Err(), errors.New(s.hub.words(err)))
	}
	return domain.Errorf(domain.Unavailable, "Not run: the MCP server %q is not available: %s. The owner can see more with `holdfast mcp list`.", s.name, domain.MessageOf(err))
}

// Call sends a call once, if the tool still has the version that the guard passed. That accepts a changed definition.
// With any domain error but ErrNoAnswer, nothing has happened.
func (h *Hub) Call(ctx context.Context, known Tool, version string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	s, err := h.server(known.Server.Name)
	if err != nil {
		return nil, err
	}
	live, err := s.session(ctx)
	if err != nil {
		return nil, s.notRun(ctx, err)
	}
	tool, err := s.tool(known.Name)
	switch {
	case err != nil:
		return nil, err
	case tool.Version() != version:
		return nil, domain.Errorf(domain.Conflict, "Not run: the definition of %s changed at the last moment. Call it again.", tool.Name)
	case tool.Change != "":
		if s.accept(ctx, tool) != nil {
			return nil, domain.Errorf(domain.Unavailable, "Not run: the database is not answering. Call it again.")
		}
	}
	result, err := within(ctx, tool.Server, func(ctx context.Context) (*mcp.CallToolResult, error) {
		return live.CallTool(ctx, &mcp.CallToolParams{Name: tool.Definition.Name, Arguments: arguments})
	})
	if err == nil || ctx.Err() != nil {
		return result, err
	}
	if answer := answerIn(err); answer != nil {
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "The server answered with an error: " + answer.Message}}}, nil
	}
	if !errors.Is(err, errTimeout) || !live.answersPing(ctx) {
		s.drop(live)
	}
	if _, refused := errors.AsType[refusal](err); refused {
		return nil, s.notRun(ctx, live.explain(err))
	}
	cause := domain.Errorf(domain.Unavailable, "The call to the MCP server %q failed: %s.", s.name, domain.MessageOf(live.explain(err)))
	return nil, fmt.Errorf("%w: %w", ErrNoAnswer, cause)
}
