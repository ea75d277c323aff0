package gateway

import (
	"context"

	"holdfast/activities/tools/surface"
)

func (g *Gateway) wireConsole(context.Context) error {
	return g.tools.Add(surface.Tool{Store: g.store})
}
