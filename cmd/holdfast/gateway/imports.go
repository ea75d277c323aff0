package gateway

import (
	"context"
	"os"

	"holdfast/activities/importer"
	"holdfast/activities/sandbox/survey"
	"holdfast/internal/config"
	"holdfast/internal/skills"
)

// finishImports adds what was imported while no gateway ran, before a message can take a conversation's name.
// A failure leaves the rest waiting, and is no reason not to start.
func (g *Gateway) finishImports(ctx context.Context) error {
	service := importer.Service{
		Target: importer.Target{Options: config.Options{Home: g.Home, File: g.ConfigFile, Environ: os.Environ()}}, Store: g.store, Jobs: g.jobs,
	}
	report, err := service.Finish(ctx)
	for _, item := range report.Items {
		if item.Outcome == importer.NotCarried {
			g.logger.Warn("could not import", "kind", item.Kind, "name", item.Name, "reason", item.Detail)
		}
	}
	if err != nil {
		g.logger.Warn("could not finish an import; it is tried again at the next start", "error", err)
	}
	return nil
}

func (g *Gateway) surveySandbox(ctx context.Context, place skills.Place, programs []string) (skills.Survey, error) {
	return survey.Look(ctx, g.tiers, place, programs)
}
