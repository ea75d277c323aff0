package gateway

import (
	"context"
	"os"
	"time"

	"holdfast/activities/tools/composio"
	"holdfast/activities/tools/mcp"
	"holdfast/internal/config"
	"holdfast/internal/integrations"
	"holdfast/internal/mcpclient"
)

// wireMCP also wires Composio and the catalogue of integrations, which builds on both.
func (g *Gateway) wireMCP(context.Context) error {
	file := config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}
	g.mcp = mcpclient.New(mcpclient.Options{
		Store: g.store, Config: g.currentConfig, ConfigFile: file, Dialer: g.dialer(), Scrubber: g.scrubber, Logger: g.logger, Version: g.Version,
	})
	g.onClose(g.mcp.Close)
	g.every(2*time.Second, "follow the config's MCP servers", func(context.Context) error {
		g.mcp.Follow()
		return nil
	})
	g.checks = append(g.checks, g.mcp.Problems)
	source := mcp.Source{Hub: g.mcp, Config: g.currentConfig}
	g.tools.AddSource(source)
	g.guard.AddCheck(source)
	g.integrations = &integrations.Service{Config: g.currentConfig, ConfigFile: file, MCP: g.mcp, Scrubber: g.scrubber, Tests: g.integrationTests()}
	return g.tools.Add(composio.Tools(g.currentConfig)...)
}

// awaitedToolNames is for a caller that may name an MCP server's tool right after the start.
func (g *Gateway) awaitedToolNames() []string {
	g.tools.Await(context.Background())
	return g.tools.Names()
}
