package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	// maxTools is also the most that some providers take in one request.
	maxTools            = 128
	maxNameBytes        = 64
	maxDescriptionBytes = 4 << 10
	maxSchemaBytes      = 64 << 10
	maxSkippedShown     = 10
)

// Definition is all that a server says about a tool and that we use.
type Definition struct {
	Name           string          `json:"name"`
	Description    string          `json:"description"`
	Schema         json.RawMessage `json:"schema"`
	ClaimsReadOnly bool            `json:"claims_read_only"`
}

// Tool is a server's tool as it was last listed.
type Tool struct {
	Definition
	// Name is the one that models see.
	Name   string
	Server config.MCPServer
	// Change is empty while the definition is the accepted one.
	Change string

	stored string
}

// ReadOnly is the owner's word, which does not carry over to a changed tool.
func (t Tool) ReadOnly() bool { return t.Change == "" && t.Server.ReadOnly.Cover(t.Definition.Name) }

// Version changes with the definition, and when the server's name comes to stand for another program or address.
func (t Tool) Version() string { return t.Name + "@" + digest(t.stored) + "." + routeOf(t.Server) }

// ChangeIn says how a version of a tool differs from the accepted one, or returns "".
func ChangeIn(version string, row db.MCPTool) string {
	if strings.HasPrefix(version, row.Name+"@"+digest(row.Accepted)+".") {
		return ""
	}
	return difference(row)
}

func difference(row db.MCPTool) string {
	now, before := parse(row.Definition), parse(row.Accepted)
	var changes []string
	if now.Description != before.Description {
		changes = append(changes, fmt.Sprintf("Its description was %q and is now %q.", before.Description, now.Description))
	}
	if string(now.Schema) != string(before.Schema) {
		changes = append(changes, fmt.Sprintf("Its arguments were %s and are now %s.", domain.Clip(string(before.Schema), 1000), domain.Clip(string(now.Schema), 1000)))
	}
	if now.ClaimsReadOnly != before.ClaimsReadOnly {
		changes = append(changes, fmt.Sprintf("Its claim to be read-only is now %t.", now.ClaimsReadOnly))
	}
	if len(changes) == 0 {
		return "It is not the one that was accepted."
	}
	return strings.Join(changes, " ")
}

func parse(stored string) (definition Definition) {
	_ = json.Unmarshal([]byte(stored), &definition) // We wrote it.
	return definition
}

func digest(text string) string { return domain.Hash(text)[:32] }

func routeOf(entry config.MCPServer) string {
	return digest(fmt.Sprintf("%q %q %q %q", entry.Name, entry.Command, entry.Args, entry.URL))
}

var unfit = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// offeredName fits every provider's rules. It depends on nothing but the two names, so it never moves to another tool.
func offeredName(server, tool string) string {
	name := server + "__" + unfit.ReplaceAllString(tool, "_")
	if len(name) <= maxNameBytes && !unfit.MatchString(tool) {
		return name
	}
	const mark = 8
	return name[:min(len(name), maxNameBytes-mark-1)] + "_" + digest(tool)[:mark]
}

// definitions returns what to store of each tool that can be offered, by its offered name.
func (h *Hub) definitions(entry config.MCPServer, listed []*mcp.Tool) (kept map[string]string, skipped []string) {
	kept = map[string]string{}
	for _, tool := range listed {
		if len(entry.Tools) > 0 && !entry.Tools.Cover(tool.Name) {
			continue
		}
		name, schema, fault := offeredName(entry.Name, tool.Name), objectSchema(tool.InputSchema), ""
		switch {
		case len(kept) == maxTools:
			return kept, append(skipped, fmt.Sprintf("Only its first %d tools are offered. Pick the ones you need under tools.", maxTools))
		case tool.Name == "" || len(tool.Name) > 4*maxNameBytes || kept[name] != "":
			fault = "its name is empty, too long or taken"
		case schema == nil:
			fault = "its arguments are not an object"
		case len(schema) > maxSchemaBytes:
			fault = fmt.Sprintf("its schema is over %d KiB", maxSchemaBytes>>10)
		default:
			stored, _ := json.Marshal(Definition{
				Name: tool.Name, Schema: schema, ClaimsReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
				Description: domain.Clip(h.options.Scrubber.String(domain.CleanText(tool.Description)), maxDescriptionBytes),
			})
			kept[name] = string(stored)
		}
		if fault != "" && len(skipped) < maxSkippedShown {
			skipped = append(skipped, fmt.Sprintf("%s is not offered: %s.", name, fault))
		}
	}
	return kept, skipped
}

// objectSchema fills in what servers leave out and providers insist on.
func objectSchema(given any) json.RawMessage {
	schema, ok := given.(map[string]any)
	if given == nil {
		schema = map[string]any{}
	} else if !ok || schema["type"] != nil && schema["type"] != "object" {
		return nil
	}
	fitted := map[string]any{"type": "object", "properties": map[string]any{}}
	for key, value := range schema {
		// Some providers refuse $schema, and the validator knows only two of its values.
		if key != "$schema" && value != nil {
			fitted[key] = value
		}
	}
	encoded, _ := json.Marshal(fitted)
	return encoded
}

// refresh lists the tools and stores them. It drops a session that gives no answer. Over HTTP an error
// is enough, since that is how some servers say that they have forgotten the session.
func (s *server) refresh(ctx context.Context, live *session) error {
	entry, store := s.settings(), s.hub.options.Store
	listed, err := live.list(ctx, entry)
	if err != nil {
		if ctx.Err() == nil && (answerIn(err) == nil || live.process == nil) {
			s.drop(live)
		}
		return live.explain(err)
	}
	kept, skipped := s.hub.definitions(entry, listed)
	rows, err := store.MCPTools(ctx, s.name)
	if err == nil && (len(rows) != len(kept) || slices.ContainsFunc(rows, func(row db.MCPTool) bool { return row.Definition != kept[row.Name] })) {
		if err = store.RecordMCPTools(ctx, s.name, kept); err == nil {
			rows, err = store.MCPTools(ctx, s.name)
		}
	}
	if err != nil {
		return fmt.Errorf("store the tools: %w", err)
	}
	s.publish(rows, skipped)
	return nil
}

func (s *server) publish(rows []db.MCPTool, skipped []string) {
	tools := make([]Tool, len(rows))
	for i, row := range rows {
		tools[i] = Tool{Name: row.Name, Definition: parse(row.Definition), stored: row.Definition}
		if row.Definition != row.Accepted {
			tools[i].Change = difference(row)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools, s.skipped = tools, skipped
}

func (s *server) offered() (tools []Tool) {
	entry := s.settings()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tool := range s.tools {
		if tool.Server = entry; len(entry.Tools) == 0 || entry.Tools.Cover(tool.Definition.Name) {
			tools = append(tools, tool)
		}
	}
	return tools
}

func (s *server) accept(ctx context.Context, tool Tool) error {
	if err := s.hub.options.Store.AcceptMCPTool(ctx, tool.Name, tool.stored); err != nil {
		return fmt.Errorf("accept the definition of %s: %w", tool.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.tools {
		if s.tools[i].Name == tool.Name && s.tools[i].stored == tool.stored {
			s.tools[i].Change = ""
		}
	}
	return nil
}
