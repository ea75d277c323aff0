package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

type mcpServerInput struct {
	Name string `path:"name"`
}

type mcpToolsInput struct {
	Name string `path:"name"`
	Body client.MCPToolNames
}

type addMCPServerInput struct{ Body client.NewMCPServer }

type finishMCPLoginInput struct {
	Name string `path:"name"`
	Body client.MCPLogin
}

func (s *server) mcpRoutes() {
	op := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: "/mcp/servers" + path, Summary: summary}
	}
	byName := func(op huma.Operation, act func(context.Context, string) (client.MCPServer, error)) {
		route(s, op, func(ctx context.Context, _ domain.Principal, in *mcpServerInput) (client.MCPServer, error) {
			return act(ctx, in.Name)
		})
	}
	route(s, op("list-mcp-servers", http.MethodGet, "", "List the MCP servers and their tools"),
		func(context.Context, domain.Principal, *struct{}) (client.List[client.MCPServer], error) {
			return client.List[client.MCPServer]{Items: s.MCP.Servers()}, nil
		})
	route(s, op("add-mcp-server", http.MethodPost, "", "Try an MCP server, and put it into the config"),
		func(ctx context.Context, _ domain.Principal, in *addMCPServerInput) (client.MCPServer, error) {
			return s.MCP.Add(ctx, in.Body)
		})
	byName(op("get-mcp-server", http.MethodGet, "/{name}", "Read an MCP server's state and tools"),
		func(_ context.Context, name string) (client.MCPServer, error) { return s.MCP.Server(name) })
	byName(op("remove-mcp-server", http.MethodDelete, "/{name}", "Take an MCP server out of the config"), s.MCP.Remove)
	byName(op("restart-mcp-server", http.MethodPost, "/{name}/restart", "Connect to an MCP server anew"), s.MCP.Restart)
	route(s, op("set-mcp-read-only", http.MethodPut, "/{name}/read-only", "Say which of a server's tools only read"),
		func(_ context.Context, _ domain.Principal, in *mcpToolsInput) (client.MCPServer, error) {
			return s.MCP.SetReadOnly(in.Name, in.Body.Tools)
		})
	route(s, op("accept-mcp-tools", http.MethodPost, "/{name}/accept", "Accept changed definitions of a server's tools"),
		func(ctx context.Context, _ domain.Principal, in *mcpToolsInput) (client.MCPServer, error) {
			return s.MCP.Accept(ctx, in.Name, in.Body.Tools)
		})
	route(s, op("begin-mcp-login", http.MethodPost, "/{name}/login", "Get the link at which to sign in to a server"),
		func(ctx context.Context, _ domain.Principal, in *mcpServerInput) (login client.MCPLogin, err error) {
			login.URL, err = s.MCP.BeginLogin(ctx, in.Name)
			return login, err
		})
	route(s, op("finish-mcp-login", http.MethodPut, "/{name}/login", "Finish a sign-in with the address at which the browser ended up"),
		func(ctx context.Context, _ domain.Principal, in *finishMCPLoginInput) (client.MCPServer, error) {
			return s.MCP.FinishLogin(ctx, in.Name, in.Body.URL)
		})
	byName(op("mcp-logout", http.MethodDelete, "/{name}/login", "Forget the sign-in to a server"), s.MCP.Logout)
}
