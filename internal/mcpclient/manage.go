package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
)

// Change returns the edit that puts a server into the config.
func Change(server client.NewMCPServer) configedit.Change {
	var fields map[string]any
	encoded, _ := json.Marshal(server) // Its keys are the config's.
	_ = json.Unmarshal(encoded, &fields)
	delete(fields, "name")
	return edit(configedit.Item{Name: server.Name, Fields: fields})
}

func edit(item configedit.Item) configedit.Change {
	return configedit.Change{Path: []string{"mcp_servers"}, Value: item}
}

func (h *Hub) save(change configedit.Change) error {
	if _, err := configedit.Set(h.options.ConfigFile, change); err != nil {
		return domain.Errorf(domain.Invalid, "%s", h.words(err))
	}
	return nil
}

// Try starts a server that need not be in the config, lists its tools, calls probe without
// arguments if it has such a tool, and stops it.
func (h *Hub) Try(ctx context.Context, entry config.MCPServer, probe string) (tools int, probed bool, _ error) {
	live, err := h.dial(ctx, entry, func() {})
	if err != nil {
		return 0, false, err
	}
	defer live.close()
	listed, err := live.list(ctx, entry)
	if probed = probe != "" && slices.ContainsFunc(listed, func(tool *mcp.Tool) bool { return tool.Name == probe }); probed {
		var result *mcp.CallToolResult
		result, err = within(ctx, entry, func(ctx context.Context) (*mcp.CallToolResult, error) {
			return live.CallTool(ctx, &mcp.CallToolParams{Name: probe})
		})
		if err == nil && result.IsError {
			return 0, true, fmt.Errorf("its tool %s failed: %s", probe, TextOf(result))
		}
	}
	if err != nil {
		return 0, probed, live.explain(err)
	}
	return len(listed), probed, nil
}

// Add writes a server into the config, if it starts or only lacks a sign-in.
func (h *Hub) Add(ctx context.Context, server client.NewMCPServer) (none client.MCPServer, _ error) {
	if err := checkName(server.Name); err != nil {
		return none, err
	}
	if _, taken := h.options.Config().MCPServers.Find(server.Name); taken {
		return none, domain.Errorf(domain.Conflict, "There is an MCP server %s already. Remove it first, or pick another name.", server.Name)
	}
	change := Change(server)
	draft, err := configedit.Preview(h.options.ConfigFile, change)
	if err != nil {
		return none, domain.Errorf(domain.Invalid, "%s", h.words(err))
	}
	entry, _ := draft.MCPServers.Find(server.Name)
	if _, _, err := h.Try(ctx, entry, ""); err != nil && !errors.Is(err, ErrSignIn) {
		return none, domain.Errorf(domain.Invalid, "%s was not added: %s", server.Name, h.words(err))
	}
	if err := h.save(change); err != nil {
		return none, err
	}
	s, err := h.server(server.Name)
	if err != nil {
		return none, err
	}
	_, _ = s.session(ctx) // The status tells how it went.
	return s.status(), nil
}

// Remove takes a server out of the config, and forgets its sign-in.
func (h *Hub) Remove(ctx context.Context, name string) (client.MCPServer, error) {
	entry, found := h.options.Config().MCPServers.Find(name)
	if !found {
		return client.MCPServer{}, errNoServer(name)
	}
	err := h.save(edit(configedit.Item{Name: entry.Name, Remove: true}))
	if h.current(); err == nil && entry.URL != "" {
		err = h.account(entry).Forget(ctx)
	}
	return h.describe(entry, client.MCPDisabled), err
}

// Restart connects anew. A failure is in the status.
func (h *Hub) Restart(ctx context.Context, name string) (client.MCPServer, error) {
	s, err := h.server(name)
	if err != nil {
		return client.MCPServer{}, err
	}
	return s.restart(ctx), nil
}

// SetReadOnly replaces a server's read_only list.
func (h *Hub) SetReadOnly(name string, patterns []string) (client.MCPServer, error) {
	s, patterns, err := h.pick(name, patterns)
	if err == nil {
		err = h.save(edit(configedit.Item{Name: s.name, Fields: map[string]any{"read_only": patterns}}))
	}
	if err != nil {
		return client.MCPServer{}, err
	}
	return h.Server(name)
}

// Accept takes the named tools' definitions as they were last listed.
func (h *Hub) Accept(ctx context.Context, name string, patterns []string) (client.MCPServer, error) {
	s, patterns, err := h.pick(name, patterns)
	if err != nil {
		return client.MCPServer{}, err
	}
	for _, tool := range s.offered() {
		if tool.Change != "" && config.ToolPatterns(patterns).Cover(tool.Definition.Name) {
			err = cmp.Or(err, s.accept(ctx, tool))
		}
	}
	return s.status(), err
}

// pick puts names as models see them into the server's own, and refuses a new one that matches nothing.
func (h *Hub) pick(name string, given []string) (*server, []string, error) {
	s, err := h.server(name)
	if err != nil {
		return nil, nil, err
	}
	tools, patterns := s.offered(), []string{}
	for _, pattern := range given {
		pattern = strings.TrimSpace(pattern)
		if tool, err := s.tool(pattern); err == nil {
			pattern = tool.Definition.Name
		}
		matches := func(tool Tool) bool { return config.ToolPatterns{pattern}.Cover(tool.Definition.Name) }
		if !slices.ContainsFunc(tools, matches) && !slices.Contains(s.settings().ReadOnly, pattern) {
			return nil, nil, domain.Errorf(domain.Invalid, "%s has no tool %q. `holdfast mcp tools %s` lists them.", s.name, domain.Clip(pattern, 80), s.name)
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return s, patterns, nil
}
