package gateway

import (
	"context"

	"holdfast/activities/guard"
	"holdfast/activities/tools/node"
	"holdfast/internal/nodes"
)

func (g *Gateway) wireNodes(context.Context) error {
	g.nodes = &nodes.Service{Store: g.store, Home: g.Home, Config: g.currentConfig, Scrubber: g.scrubber, Logger: g.logger}
	if g.servesClients() {
		g.loops = append(g.loops, g.nodes.Listen)
	}
	g.checks = append(g.checks, g.nodes.Problems)
	g.guard.AddCheck(guard.CheckFunc(node.Check))
	return g.tools.Add(node.Tools(g.nodes)...)
}
