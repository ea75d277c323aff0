package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/llm/catalog"
)

const healthTimeout = 2 * time.Second

func (g *Gateway) health(ctx context.Context) (bool, []domain.Problem) {
	problems := g.problems(ctx)
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	ready := g.store.Ping(ctx) == nil
	if !ready {
		problems = append(problems, domain.Problem{Component: "database", Message: "PostgreSQL is not answering."})
	}
	if _, err := g.temporal.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return false, append(problems, domain.Problem{Component: "temporal", Message: "Temporal is not answering."})
	}
	if g.clustered() && !g.relay.Listening() {
		return false, append(problems, domain.Problem{Component: "cluster", Message: "This process does not hear the others."})
	}
	return ready, problems
}

// watchStartOnlySettings reports an edit that has no effect until the next start,
// above all a changed token, since the old one still signs in.
func (g *Gateway) watchStartOnlySettings(context.Context) error {
	read := func() map[string]any {
		settings := g.currentConfig()
		// One that does not resolve is reported on its own.
		token, _ := settings.Gateway.Token.Resolve()
		database, _ := settings.Database.URL.Resolve()
		server := settings.Temporal
		server.APIKey = config.Secret{} // Each load makes a new one.
		return map[string]any{
			"gateway.token": token, "gateway.port": settings.Gateway.Port, "gateway.bind": settings.Gateway.Bind,
			"database.url": database, "temporal": server, "cluster": settings.Cluster, "log_level": settings.LogLevel,
			"log_format": settings.LogFormat, "log_stderr": settings.LogStderr, "observability": fmt.Sprint(settings.Observability),
		}
	}
	inForce := read()
	g.checks = append(g.checks, func(context.Context) (problems []domain.Problem) {
		now := read()
		for _, key := range slices.Sorted(maps.Keys(now)) {
			if now[key] != inForce[key] {
				problems = append(problems, domain.Problem{Component: key, Message: "It has changed, but the old value stays in force until you restart Holdfast."})
			}
		}
		return problems
	})
	return nil
}

// problems lists what is configured but cannot work.
func (g *Gateway) problems(ctx context.Context) []domain.Problem {
	settings := g.currentConfig()
	problems := settings.Problems()
	if err := g.config.Err(); err != nil {
		problems = append(problems, domain.Problem{Component: "config", Message: "The last good config stays in force, because of: " + err.Error()})
	}
	_, unusable := catalog.Chain(settings, "")
	for _, err := range unusable {
		problems = append(problems, domain.Problem{Component: "model", Message: domain.MessageOf(err)})
	}
	for _, check := range g.checks {
		problems = append(problems, check(ctx)...)
	}
	for i := range problems {
		problems[i].Message = g.scrubber.String(problems[i].Message)
	}
	return problems
}
