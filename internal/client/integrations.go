package client

import (
	"context"
	"net/http"
	"net/url"
)

// Integration is a service that Holdfast can be connected to.
type Integration struct {
	Name     string             `json:"name"`
	Title    string             `json:"title"`
	Category string             `json:"category"`
	Summary  string             `json:"summary"`
	Route    string             `json:"route" enum:"builtin,provider,mcp,composio"`
	Via      string             `json:"via" doc:"The config key, command, address or toolkit"`
	Docs     string             `json:"docs" doc:"An address, or a page of the manual"`
	Needs    string             `json:"needs,omitempty" doc:"What must be installed on the gateway's machine"`
	Inputs   []IntegrationInput `json:"inputs" nullable:"false"`
	Added    bool               `json:"added" doc:"It is in the config. Composio's connections are not looked up."`
}

// IntegrationInput is something that adding an integration asks for.
type IntegrationInput struct {
	Name     string `json:"name"`
	Prompt   string `json:"prompt"`
	Secret   bool   `json:"secret,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	Default  string `json:"default,omitempty"`
	List     bool   `json:"list,omitempty" doc:"Several values, with commas between them"`
}

// IntegrationValues answers the inputs, by name.
type IntegrationValues struct {
	Values map[string]string `json:"values"`
}

// IntegrationAdded says what the test showed, and what is left to do.
type IntegrationAdded struct {
	Name   string `json:"name"`
	Test   string `json:"test"`
	Link   string `json:"link,omitempty" doc:"Where the user connects their account"`
	SignIn bool   `json:"sign_in,omitempty" doc:"The MCP server of this name still needs its sign-in"`
	Next   string `json:"next,omitempty"`
}

// Integrations lists the whole catalogue, or the entries that hold some words.
func (c *Client) Integrations(ctx context.Context, words string) (List[Integration], error) {
	return Call[List[Integration]](ctx, c, Request{Path: "/integrations", Query: map[string]string{"q": words}})
}

// Integration returns one entry.
func (c *Client) Integration(ctx context.Context, name string) (Integration, error) {
	return Call[Integration](ctx, c, Request{Path: "/integrations/" + url.PathEscape(name)})
}

// AddIntegration tests an integration and, if that works, puts it into the config.
func (c *Client) AddIntegration(ctx context.Context, name string, values map[string]string) (IntegrationAdded, error) {
	return callPatiently[IntegrationAdded](ctx, c, Request{Method: http.MethodPost, Path: "/integrations/" + url.PathEscape(name), Body: IntegrationValues{values}})
}
