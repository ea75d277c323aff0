package observe

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"

	"github.com/google/uuid"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"holdfast/internal/domain"
)

// A run's trace and its two long spans have ids that derive from the run's. So
// any process adds to the trace, weeks and restarts later, with nothing stored.
const (
	runSpan      = "run"
	workflowSpan = "workflow"
)

func spanOf(run domain.RunID, which string) trace.SpanContext {
	id, _ := uuid.Parse(string(run)) // What is no run id gives an invalid context, and so a trace of its own.
	sum := sha256.Sum256([]byte(which + string(run)))
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID(id), SpanID: trace.SpanID(sum[:8]), Remote: true})
}

func under(ctx context.Context, run domain.RunID, which string) context.Context {
	return trace.ContextWithSpanContext(ctx, spanOf(run, which))
}

type chosenKey struct{}

// as gives the span that is started with the context its derived ids.
func as(ctx context.Context, run domain.RunID, which string) context.Context {
	return context.WithValue(ctx, chosenKey{}, spanOf(run, which))
}

type ids struct{}

func (i ids) NewIDs(ctx context.Context) (id trace.TraceID, _ trace.SpanID) {
	if chosen, ok := ctx.Value(chosenKey{}).(trace.SpanContext); ok {
		return chosen.TraceID(), chosen.SpanID()
	}
	_, _ = rand.Read(id[:]) // It never fails.
	return id, i.NewSpanID(ctx, id)
}

func (ids) NewSpanID(ctx context.Context, _ trace.TraceID) (id trace.SpanID) {
	if chosen, ok := ctx.Value(chosenKey{}).(trace.SpanContext); ok {
		return chosen.SpanID()
	}
	_, _ = rand.Read(id[:])
	return id
}

// share samples whole traces by the end of their ids. The SDK's own sampler reads bits that a UUID fixes.
type share float64

func (s share) ShouldSample(span sdk.SamplingParameters) sdk.SamplingResult {
	if float64(binary.BigEndian.Uint32(span.TraceID[12:])) < float64(s)*(1<<32) {
		return sdk.SamplingResult{Decision: sdk.RecordAndSample}
	}
	return sdk.SamplingResult{Decision: sdk.Drop}
}

func (share) Description() string { return "a share of runs" }
