// Package mcpclient keeps the configured MCP servers running, and calls their tools.
//
// Its domain errors hold only our own words, since a model may read them before the conversation
// is labelled. What a server said is wrapped around them, for the owner.
package mcpclient

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

// firstListWithin is how long after a server's start turns wait for its tools, if it never listed any before.
const firstListWithin = 20 * time.Second

// Options are what a hub works with. All are required.
type Options struct {
	Store  *db.Store
	Config func() *config.Config
	// ConfigFile is the file to edit, and names the home.
	ConfigFile config.Options
	// Dialer reaches the addresses that a server names.
	Dialer   dialer.Dialer
	Scrubber *redact.Scrubber
	Logger   *slog.Logger
	Version  string
}

// Hub follows the config: each use starts and stops what an edit calls for. It is safe for concurrent use.
type Hub struct {
	options Options
	running sync.WaitGroup

	mu      sync.Mutex
	applied *config.Config
	servers []*server
	closed  bool
}

// New returns a hub, which starts its servers at its first use.
func New(options Options) *Hub { return &Hub{options: options} }

// Close stops every server.
func (h *Hub) Close() {
	h.mu.Lock()
	for _, s := range h.servers {
		s.stop()
	}
	h.servers, h.closed = nil, true
	h.mu.Unlock()
	h.running.Wait()
}

// current never waits for a server.
func (h *Hub) current() []*server {
	h.mu.Lock()
	defer h.mu.Unlock()
	settings := h.options.Config()
	if settings == h.applied || h.closed {
		return h.servers
	}
	var wanted []*server
	for _, entry := range settings.MCPServers {
		if !entry.Enabled {
			continue
		}
		s := named(h.servers, entry.Name)
		if s != nil && routeOf(s.settings()) == routeOf(entry) {
			s.configure(entry)
		} else {
			s = h.start(entry, s)
		}
		wanted = append(wanted, s)
	}
	for _, s := range h.servers {
		if !slices.Contains(wanted, s) {
			s.stop()
		}
	}
	h.applied, h.servers = settings, wanted
	return wanted
}

func named(servers []*server, name string) *server {
	if i := slices.IndexFunc(servers, func(s *server) bool { return strings.EqualFold(s.name, name) }); i >= 0 {
		return servers[i]
	}
	return nil
}

func (h *Hub) server(name string) (*server, error) {
	if s := named(h.current(), name); s != nil {
		return s, nil
	}
	if _, found := h.options.Config().MCPServers.Find(name); found {
		return nil, domain.Errorf(domain.Conflict, "The MCP server %q has enabled: false in the config.", name)
	}
	return nil, errNoServer(name)
}

func errNoServer(name string) error {
	return domain.Errorf(domain.NotFound, "There is no MCP server %q. `holdfast mcp list` shows them.", domain.Clip(name, 80))
}

// Await returns once every server's tools are known, or its time is up.
func (h *Hub) Await(ctx context.Context) {
	for _, s := range h.current() {
		select {
		case <-s.known:
		case <-time.After(time.Until(s.started.Add(firstListWithin))):
		case <-ctx.Done():
		}
	}
}

// Tools returns what each server last listed, also while it is down.
func (h *Hub) Tools() (all []Tool) {
	for _, s := range h.current() {
		all = append(all, s.offered()...)
	}
	return all
}

// Servers describes every configured server.
func (h *Hub) Servers() []client.MCPServer {
	running, all := h.current(), []client.MCPServer{}
	for _, entry := range h.options.Config().MCPServers {
		if s := named(running, entry.Name); s != nil {
			all = append(all, s.status())
		} else {
			all = append(all, h.describe(entry, client.MCPDisabled))
		}
	}
	return all
}

// Server describes one of them.
func (h *Hub) Server(name string) (client.MCPServer, error) {
	for _, status := range h.Servers() {
		if strings.EqualFold(status.Name, name) {
			return status, nil
		}
	}
	return client.MCPServer{}, errNoServer(name)
}

func (h *Hub) describe(entry config.MCPServer, state string) client.MCPServer {
	address, _, _ := strings.Cut(entry.URL, "?")
	runs := strings.Join(append([]string{entry.Command + address}, entry.Args...), " ")
	return client.MCPServer{Name: entry.Name, Runs: h.options.Scrubber.String(runs), State: state, ReadOnly: entry.ReadOnly, Tools: []client.MCPTool{}}
}

// Problems reports the servers that are down, and the tools that are left out or have changed.
func (h *Hub) Problems(context.Context) (problems []domain.Problem) {
	for _, status := range h.Servers() {
		messages := slices.Clone(status.Skipped)
		if status.Problem != "" {
			messages = append(messages, status.Problem)
		}
		if slices.ContainsFunc(status.Tools, func(tool client.MCPTool) bool { return tool.Change != "" }) {
			messages = append(messages, "Some of its tools have changed, so their calls ask. `holdfast mcp tools "+status.Name+"` shows how.")
		}
		for _, message := range messages {
			problems = append(problems, domain.Problem{Component: "mcp_servers." + status.Name, Message: message})
		}
	}
	return problems
}

// Follow starts and stops servers after an edit of the config, without waiting for a use.
func (h *Hub) Follow() { h.current() }
