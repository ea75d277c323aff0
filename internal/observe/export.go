package observe

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"holdfast/internal/config"
)

const tracesPath = "/v1/traces"

// exporter remembers how its last export went.
type exporter struct {
	sdk.SpanExporter
	last atomic.Pointer[error]
}

// newExporter connects only when it first has spans.
func newExporter(ctx context.Context, settings config.Traces) (_ *exporter, err error) {
	headers := map[string]string{}
	for name, secret := range settings.Headers {
		if headers[name], err = secret.Resolve(); err != nil {
			return nil, fmt.Errorf("observability.traces.headers.%s: %w", name, err)
		}
	}
	address, err := url.Parse(settings.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("observability.traces.endpoint: %w", err)
	}
	made := new(exporter)
	if settings.Protocol == "grpc" {
		made.SpanExporter, err = otlptracegrpc.New(ctx, otlptracegrpc.WithEndpointURL(address.String()), otlptracegrpc.WithHeaders(headers))
		return made, err
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), tracesPath) + tracesPath
	made.SpanExporter, err = otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(address.String()), otlptracehttp.WithHeaders(headers))
	return made, err
}

func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	e.last.Store(&err)
	return err
}
