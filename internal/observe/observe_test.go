package observe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/usage"
)

func get(t *testing.T, handler http.Handler) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	return answer
}

var outage = Sources{
	Load: func(context.Context) (db.Load, error) { return db.Load{}, errors.New("no database") },
	Health: func(context.Context) (bool, []domain.Problem) {
		return false, []domain.Problem{{Component: "database", Message: "private"}, {Component: "channels.telegram", Message: "private"}}
	},
}

func TestAnOutageShowsByComponent(t *testing.T) {
	ready := get(t, outage.Health)
	require.Equal(t, http.StatusServiceUnavailable, ready.Code)
	require.JSONEq(t, `{"ok": false, "components": {"database": "down", "temporal": "ok", "model": "ok", "config": "ok", "journal": "ok", "channels.telegram": "degraded"}}`, ready.Body.String())
	metrics := get(t, NewMetrics("test", new(redact.Scrubber), outage)).Body.String()
	require.Contains(t, metrics, `holdfast_component_ready{component="database"} 0`)
	require.NotContains(t, metrics, "holdfast_runs_open{")
}

func TestUsersCannotMakeSeriesWithoutEnd(t *testing.T) {
	metrics := NewMetrics("test", new(redact.Scrubber), outage)
	for i := range 3 * maxLabelValues {
		metrics.modelCall(usage.Call{ModelCall: db.ModelCall{Model: fmt.Sprint("lab:\xff", i), Usage: domain.Usage{InputTokens: -1}}})
	}
	text := get(t, metrics).Body.String()
	require.Equal(t, maxLabelValues+1, strings.Count(text, "holdfast_model_calls_total{"))
	require.Contains(t, text, `holdfast_model_calls_total{model="other",outcome="ok",purpose=""} 200`)
}

func TestTheSampleRatioHoldsForRunIDs(t *testing.T) {
	for _, ratio := range []float64{0, 0.25, 1} {
		sampled := 0
		for range 4000 {
			id := spanOf(domain.RunID(domain.NewID()), runSpan).TraceID()
			if share(ratio).ShouldSample(sdk.SamplingParameters{TraceID: id}).Decision == sdk.RecordAndSample {
				sampled++
			}
		}
		require.InDelta(t, 4000*ratio, sampled, 300)
	}
}

type grpcReceiver struct {
	collector.UnimplementedTraceServiceServer
	requests chan string
}

func (g grpcReceiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	g.requests <- request.String()
	return nil, errors.New("full")
}

func TestSpansGoOverGRPCAndARefusalIsReported(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, receiver := grpc.NewServer(), grpcReceiver{requests: make(chan string, 4)}
	collector.RegisterTraceServiceServer(server, receiver)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	traces, err := NewTraces(t.Context(), config.Traces{Endpoint: "http://" + listener.Addr().String(), Protocol: "grpc", SampleRatio: 1}, "test", new(redact.Scrubber))
	require.NoError(t, err)
	defer traces.Close()

	run := domain.Run{ID: domain.RunID(domain.NewID()), Kind: domain.KindTurn, State: domain.RunFailed, Error: "private"}
	Observer{Traces: traces}.Commit(db.Commit{Events: []domain.Event{{Run: run, Step: &domain.Step{Type: domain.StepFailed}}}})
	_ = traces.provider.ForceFlush(t.Context())
	sent := <-receiver.requests
	require.Contains(t, sent, "STATUS_CODE_ERROR")
	require.NotContains(t, sent, "private")
	require.Len(t, traces.Problems(t.Context()), 1)
}
