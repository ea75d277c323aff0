package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// The states of an MCP server.
const (
	MCPStarting = "starting"
	MCPReady    = "ready"
	MCPFailed   = "failed"
	MCPSignIn   = "needs_sign_in"
	MCPDisabled = "disabled"
)

// MCPServer is a configured MCP server as it stands.
type MCPServer struct {
	Name     string    `json:"name"`
	Runs     string    `json:"runs" doc:"The command, or the address without its query"`
	State    string    `json:"state" enum:"starting,ready,failed,needs_sign_in,disabled"`
	Problem  string    `json:"problem,omitempty"`
	Restarts int       `json:"restarts"`
	ReadOnly []string  `json:"read_only,omitempty" doc:"The names and patterns that the owner has marked"`
	Tools    []MCPTool `json:"tools" nullable:"false"`
	Skipped  []string  `json:"skipped,omitempty" doc:"Why some of the server's tools are not offered"`
}

// MCPTool is a tool on offer.
type MCPTool struct {
	Name           string `json:"name" doc:"As the model calls it"`
	OwnName        string `json:"own_name" doc:"As the server calls it"`
	Description    string `json:"description"`
	ReadOnly       bool   `json:"read_only" doc:"The owner has marked it, and it has not changed"`
	ClaimsReadOnly bool   `json:"claims_read_only" doc:"The server's own hint, which the guard ignores"`
	Change         string `json:"change,omitempty" doc:"How the definition differs from the accepted one"`
}

// NewMCPServer is an entry for mcp_servers. It has a Command or a URL.
type NewMCPServer struct {
	Name     string            `json:"name"`
	Command  string            `json:"command,omitempty"`
	Args     []string          `json:"args,omitempty"`
	Env      map[string]string `json:"env,omitempty" doc:"Give a secret as vault:SCOPE/KEY"`
	URL      string            `json:"url,omitempty"`
	Token    string            `json:"token,omitempty" doc:"A bearer token, as vault:SCOPE/KEY"`
	Headers  map[string]string `json:"headers,omitempty"`
	Tools    []string          `json:"tools,omitempty"`
	ReadOnly []string          `json:"read_only,omitempty"`
	// Sensitive labels the results so.
	Sensitive bool `json:"sensitive,omitempty"`
}

// MCPToolNames picks tools of one server.
type MCPToolNames struct {
	Tools []string `json:"tools" maxItems:"256" doc:"The server's own names, or patterns such as list_*"`
}

// MCPLogin is a sign-in that is under way.
type MCPLogin struct {
	URL string `json:"url" doc:"To begin, the link to open; to finish, the address at which the browser ended up"`
}

func mcpRequest(method, name, action string, body any) Request {
	return Request{Method: method, Path: "/mcp/servers/" + url.PathEscape(name) + action, Body: body}
}

// MCPServers lists the configured servers.
func (c *Client) MCPServers(ctx context.Context) (List[MCPServer], error) {
	return Call[List[MCPServer]](ctx, c, Request{Path: "/mcp/servers"})
}

// MCPServer returns one of them.
func (c *Client) MCPServer(ctx context.Context, name string) (MCPServer, error) {
	return Call[MCPServer](ctx, c, mcpRequest(http.MethodGet, name, "", nil))
}

// AddMCPServer writes a server into the config, if it starts or only lacks a sign-in.
func (c *Client) AddMCPServer(ctx context.Context, server NewMCPServer) (MCPServer, error) {
	return callPatiently[MCPServer](ctx, c, Request{Method: http.MethodPost, Path: "/mcp/servers", Body: server})
}

// RemoveMCPServer takes a server out of the config, and forgets its sign-in.
func (c *Client) RemoveMCPServer(ctx context.Context, name string) (MCPServer, error) {
	return Call[MCPServer](ctx, c, mcpRequest(http.MethodDelete, name, "", nil))
}

// RestartMCPServer connects anew. A failure is in the state, not an error.
func (c *Client) RestartMCPServer(ctx context.Context, name string) (MCPServer, error) {
	return callPatiently[MCPServer](ctx, c, mcpRequest(http.MethodPost, name, "/restart", nil))
}

// SetMCPReadOnly replaces the list of a server's tools that only read.
func (c *Client) SetMCPReadOnly(ctx context.Context, name string, tools []string) (MCPServer, error) {
	return Call[MCPServer](ctx, c, mcpRequest(http.MethodPut, name, "/read-only", MCPToolNames{tools}))
}

// AcceptMCPTools accepts the changed definitions of the named tools.
func (c *Client) AcceptMCPTools(ctx context.Context, name string, tools []string) (MCPServer, error) {
	return Call[MCPServer](ctx, c, mcpRequest(http.MethodPost, name, "/accept", MCPToolNames{tools}))
}

// BeginMCPLogin returns the link at which to sign in to a server.
func (c *Client) BeginMCPLogin(ctx context.Context, name string) (MCPLogin, error) {
	return callPatiently[MCPLogin](ctx, c, mcpRequest(http.MethodPost, name, "/login", nil))
}

// FinishMCPLogin takes the address at which the browser ended up.
func (c *Client) FinishMCPLogin(ctx context.Context, name, address string) (MCPServer, error) {
	return callPatiently[MCPServer](ctx, c, mcpRequest(http.MethodPut, name, "/login", MCPLogin{address}))
}

// MCPLogout forgets a server's tokens.
func (c *Client) MCPLogout(ctx context.Context, name string) (MCPServer, error) {
	return callPatiently[MCPServer](ctx, c, mcpRequest(http.MethodDelete, name, "/login", nil))
}

// MCPVaultScope is where a server's secrets are kept. No skill can read it.
func MCPVaultScope(server string) string { return "channel:mcp:" + strings.ToLower(server) }
