package gateway

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"

	"go.opentelemetry.io/otel"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/observe"
)

// wireObservers comes before any activity is registered. With metrics and traces off, it adds no work to a turn.
func (g *Gateway) wireObservers(ctx context.Context) (err error) {
	settings := g.currentConfig().Observability
	serve := func(pattern string, handler http.Handler) {
		g.routes[pattern], g.workerRoutes[pattern] = handler, handler
	}
	serve("GET /ready", observe.Health(g.health))
	var observer observe.Observer
	if settings.Metrics {
		observer.Metrics = observe.NewMetrics(g.Version, g.scrubber, observe.Sources{Load: g.store.Load, Health: g.health})
		serve("GET /metrics", g.auth.Admin(observer.Metrics))
	}
	if settings.Traces.Endpoint != "" {
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { g.logger.Warn("could not send traces", "error", err) }))
		if observer.Traces, err = observe.NewTraces(ctx, settings.Traces, g.Version, g.scrubber); err != nil {
			g.checks = append(g.checks, func(context.Context) []domain.Problem {
				return []domain.Problem{{Component: "traces", Message: err.Error()}}
			})
		} else {
			g.checks = append(g.checks, observer.Traces.Problems)
			g.onClose(observer.Traces.Close)
		}
	}
	if observer != (observe.Observer{}) {
		g.store.OnCommit(observer.Commit)
		g.host.Watch = observer.Activity
	}
	return nil
}

func (g *Gateway) newLogger(file io.Writer) *slog.Logger {
	settings := g.currentConfig()
	if settings.LogStderr {
		file = io.MultiWriter(file, os.Stderr)
	}
	scrubbed, options := g.scrubber.Writer(file), &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogFormat == config.LogJSON {
		return slog.New(slog.NewJSONHandler(scrubbed, options))
	}
	return slog.New(slog.NewTextHandler(scrubbed, options))
}
