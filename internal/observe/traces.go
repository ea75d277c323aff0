package observe

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/activity"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const (
	flushEvery  = time.Second
	flushWithin = time.Second
)

// Traces sends spans to a collector, in the background. It drops them sooner than delay a turn.
type Traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	exporter *exporter
	scrubber *redact.Scrubber
	content  bool
}

// NewTraces leaves OpenTelemetry's global provider alone, so that no library adds spans that hold addresses or content.
func NewTraces(ctx context.Context, settings config.Traces, version string, scrubber *redact.Scrubber) (*Traces, error) {
	exporter, err := newExporter(ctx, settings)
	if err != nil {
		return nil, err
	}
	// A malformed OTEL_RESOURCE_ATTRIBUTES loses only its own attributes.
	service, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "holdfast"), attribute.String("service.version", version)), resource.WithFromEnv())
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(exporter, sdk.WithBatchTimeout(flushEvery)), sdk.WithResource(service),
		sdk.WithIDGenerator(ids{}), sdk.WithSampler(share(settings.SampleRatio)),
	)
	return &Traces{provider: provider, tracer: provider.Tracer("holdfast"), exporter: exporter, scrubber: scrubber, content: settings.IncludeContent}, nil
}

// Close sends what is left, if the collector takes it promptly.
func (t *Traces) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushWithin)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // Lost spans are no reason to fail a stop.
}

// Problems reports a collector that did not take the last spans.
func (t *Traces) Problems(context.Context) []domain.Problem {
	if err := t.exporter.last.Load(); err != nil && *err != nil {
		return []domain.Problem{{Component: "traces", Message: "Spans are being dropped; check observability.traces: " + domain.Clip((*err).Error(), 300)}}
	}
	return nil
}

// text is the only way by which a string becomes an attribute.
func (t *Traces) text(key, value string) attribute.KeyValue {
	return attribute.String(key, domain.CleanText(t.scrubber.String(value)))
}

// past describes a span that is over.
type past struct {
	name       string
	from, to   time.Time
	failure    string
	attributes []attribute.KeyValue
}

func (t *Traces) record(ctx context.Context, what past, options ...trace.SpanStartOption) {
	options = append(options, trace.WithTimestamp(what.from), trace.WithAttributes(what.attributes...))
	_, span := t.tracer.Start(ctx, domain.CleanText(t.scrubber.String(what.name)), options...)
	end(span, what.failure, what.to)
}

func end(span trace.Span, failure string, at time.Time) {
	if failure != "" {
		span.SetAttributes(attribute.String("error.type", failure))
		span.SetStatus(codes.Error, "")
	}
	span.End(trace.WithTimestamp(at))
}

func (t *Traces) activity(ctx context.Context, info activity.Info) (context.Context, func(failure string)) {
	if run, isTurn := strings.CutPrefix(info.WorkflowExecution.ID, "turn-"); isTurn {
		ctx = under(ctx, domain.RunID(run), workflowSpan)
	}
	ctx, span := t.tracer.Start(ctx, "activity "+info.ActivityType.Name, trace.WithAttributes(
		t.text("temporal.workflow.id", info.WorkflowExecution.ID), attribute.Int("temporal.activity.attempt", int(info.Attempt)),
	))
	return ctx, func(failure string) { end(span, failure, time.Now()) }
}

func (t *Traces) step(run domain.Run, step domain.Step) {
	ctx := context.Background()
	switch step.Type {
	case domain.StepReceived:
		t.record(under(ctx, run.ID, runSpan), past{name: "intake", from: run.CreatedAt, to: time.Now(), attributes: []attribute.KeyValue{
			t.text("holdfast.origin", string(run.Origin)),
		}}, trace.WithSpanKind(trace.SpanKindServer))
	case domain.StepApprovalDecided:
		if data, err := domain.DataOf[domain.ApprovalStep](step); err == nil {
			t.record(under(ctx, run.ID, workflowSpan), past{name: "approval", from: data.Approval.CreatedAt, to: step.At, attributes: []attribute.KeyValue{
				t.text("gen_ai.tool.name", data.Approval.Question.Action.Tool), t.text("holdfast.approval.state", string(data.Approval.State)),
			}})
		}
	case domain.StepEffectFinished:
		if data, err := domain.DataOf[domain.EffectStep](step); err == nil {
			t.effect(under(ctx, run.ID, workflowSpan), data.Effect, step.At)
		}
	case domain.StepCompleted, domain.StepFailed, domain.StepCancelled:
		t.closed(ctx, run, step.At)
	}
}

func (t *Traces) effect(ctx context.Context, effect domain.Effect, at time.Time) {
	span := past{name: "execute_tool " + effect.Tool, from: effect.ClaimedAt, to: at, attributes: []attribute.KeyValue{
		t.text("gen_ai.operation.name", "execute_tool"), t.text("gen_ai.tool.name", effect.Tool), t.text("gen_ai.tool.call.id", effect.ID),
	}}
	if effect.Outcome != domain.OutcomeDone {
		span.failure = string(effect.Outcome)
	}
	t.record(ctx, span)
}

// closed sends the spans that cover the run. No process could have held them open through its waits.
func (t *Traces) closed(ctx context.Context, run domain.Run, at time.Time) {
	failure, agent := "", cmp.Or(run.Options.Agent, "main")
	if run.State == domain.RunFailed {
		failure = string(run.State)
	}
	t.record(as(under(ctx, run.ID, runSpan), run.ID, workflowSpan), past{
		name: "workflow " + domain.WorkflowTurn, from: *cmp.Or(run.StartedAt, &run.CreatedAt), to: at, failure: failure,
		attributes: []attribute.KeyValue{t.text("temporal.workflow.id", run.WorkflowID())},
	})
	var options []trace.SpanStartOption
	if lineage := run.Options.Lineage; lineage != nil {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: spanOf(lineage.Parent, runSpan)}))
	}
	t.record(as(ctx, run.ID, runSpan), past{name: "invoke_agent " + agent, from: run.CreatedAt, to: at, failure: failure, attributes: []attribute.KeyValue{
		t.text("gen_ai.operation.name", "invoke_agent"), t.text("gen_ai.agent.name", agent), t.text("gen_ai.conversation.id", run.ConversationID),
		t.text("holdfast.run.id", string(run.ID)), t.text("holdfast.run.state", string(run.State)), t.text("holdfast.origin", string(run.Origin)),
	}}, options...)
}
