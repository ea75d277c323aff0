package gateway

import (
	"context"
	"maps"

	"holdfast/api/openai"
	"holdfast/internal/follow"
)

func (g *Gateway) wireOpenAI(context.Context) error {
	maps.Copy(g.routes, openai.Routes(openai.Options{
		Runs: follow.Runs{Store: g.store, Bus: g.bus}, Intake: g.intake, Auth: g.auth, Config: g.currentConfig, ToolNames: g.awaitedToolNames, Logger: g.logger,
	}))
	return nil
}
