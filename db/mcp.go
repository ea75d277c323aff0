package db

import (
	"context"
	"maps"
	"slices"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// MCPTool is a tool of one of the owner's MCP servers, as it was last listed and as it was last accepted.
type MCPTool struct{ Name, Definition, Accepted string }

// RecordMCPTools stores a server's whole list, given as definitions by name. A tool that was never seen counts as accepted.
func (s *Store) RecordMCPTools(ctx context.Context, server string, definitions map[string]string) error {
	params := dbgen.McpToolRecordParams{Owner: domain.Owner.ID, Server: server, Names: []string{}, Definitions: []string{}}
	// In one order, so that two processes cannot deadlock.
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		params.Names, params.Definitions = append(params.Names, name), append(params.Definitions, definitions[name])
	}
	return s.q.McpToolRecord(ctx, params)
}

// MCPTools returns what a server last listed, by name.
func (r Reader) MCPTools(ctx context.Context, server string) ([]MCPTool, error) {
	rows, err := r.q.McpToolList(ctx, domain.Owner.ID, server)
	tools := make([]MCPTool, len(rows))
	for i, row := range rows {
		tools[i] = MCPTool(row)
	}
	return tools, err
}

// MCPTool returns a tool that was listed at some time.
func (r Reader) MCPTool(ctx context.Context, name string) (MCPTool, error) {
	row, err := r.q.McpToolGet(ctx, domain.Owner.ID, name)
	return MCPTool(row), err
}

// AcceptMCPTool records the definition that an admin has agreed to.
func (s *Store) AcceptMCPTool(ctx context.Context, name, definition string) error {
	return s.q.McpToolAccept(ctx, definition, domain.Owner.ID, name)
}
