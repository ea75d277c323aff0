package observe

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/usage"
)

const maxScrapes = 4

var (
	workBuckets = []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800}
	waitBuckets = []float64{10, 60, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600}
)

// Metrics counts what this process does, and reads the rest from its Sources at each scrape.
type Metrics struct {
	http.Handler
	scrubber *redact.Scrubber

	accepted, ended, verdicts, toolCalls, modelCalls, tokens, cost     *prometheus.CounterVec
	runTime, approvalWait, toolTime, activities, modelTime, firstToken *prometheus.HistogramVec

	origins, tools, models vocabulary
}

// NewMetrics returns metrics with a registry of their own. Its handler does no authentication.
func NewMetrics(version string, scrubber *redact.Scrubber, sources Sources) *Metrics {
	registry := prometheus.NewRegistry()
	prefixed := prometheus.WrapRegistererWithPrefix("holdfast_", registry)
	registerSampled(prefixed, sources)
	add := promauto.With(prefixed)
	add.NewGauge(prometheus.GaugeOpts{Name: "build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version}}).Set(1)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError}),
		scrubber: scrubber,

		accepted:   counter("runs_accepted_total", "Turns that the intake acknowledged.", "origin"),
		ended:      counter("runs_ended_total", "Turns that closed.", "origin", "state"),
		verdicts:   counter("guard_verdicts_total", "The guard's verdicts on tool calls.", "verdict"),
		toolCalls:  counter("tool_calls_total", "Effects that ended.", "tool", "outcome"),
		modelCalls: counter("model_calls_total", "Calls to a model, retries included.", "model", "purpose", "outcome"),
		tokens:     counter("model_tokens_total", "Tokens billed, each counted once.", "model", "type"),
		cost:       counter("model_cost_dollars_total", "What the calls to priced models cost.", "model"),

		runTime:      histogram("run_duration_seconds", "From a turn's acknowledgement to its end, waits included.", workBuckets, "origin"),
		approvalWait: histogram("approval_wait_seconds", "From the question to its answer, expiry or cancellation.", waitBuckets, "state"),
		toolTime:     histogram("tool_duration_seconds", "From an effect's claim to its end.", workBuckets, "tool"),
		activities:   histogram("activity_duration_seconds", "One attempt at an activity.", workBuckets, "activity", "outcome"),
		modelTime:    histogram("model_duration_seconds", "One call to a model.", workBuckets, "model"),
		firstToken:   histogram("model_first_token_seconds", "From a call to its first streamed text.", workBuckets, "model"),
	}
}

func (m *Metrics) step(run domain.Run, step domain.Step) {
	switch step.Type {
	case domain.StepReceived:
		m.accepted.WithLabelValues(m.origins.label(string(run.Origin))).Inc()
	case domain.StepCompleted, domain.StepFailed, domain.StepCancelled:
		origin := m.origins.label(string(run.Origin))
		m.ended.WithLabelValues(origin, string(run.State)).Inc()
		m.runTime.WithLabelValues(origin).Observe(step.At.Sub(run.CreatedAt).Seconds())
	case domain.StepVerdict:
		if judged, err := domain.DataOf[domain.Judged](step); err == nil {
			m.verdicts.WithLabelValues(string(judged.Verdict)).Inc()
		}
	case domain.StepApprovalDecided:
		if data, err := domain.DataOf[domain.ApprovalStep](step); err == nil {
			m.approvalWait.WithLabelValues(string(data.Approval.State)).Observe(step.At.Sub(data.Approval.CreatedAt).Seconds())
		}
	case domain.StepEffectFinished:
		if data, err := domain.DataOf[domain.EffectStep](step); err == nil {
			tool := m.tools.label(data.Effect.Tool)
			m.toolCalls.WithLabelValues(tool, string(data.Effect.Outcome)).Inc()
			m.toolTime.WithLabelValues(tool).Observe(step.At.Sub(data.Effect.ClaimedAt).Seconds())
		}
	}
}

func (m *Metrics) modelCall(call usage.Call) {
	model := m.models.label(m.scrubber.String(call.Model))
	m.modelCalls.WithLabelValues(model, call.Purpose, outcomeOf(call.Err)).Inc()
	m.modelTime.WithLabelValues(model).Observe(call.Ended.Sub(call.Began).Seconds())
	if !call.FirstDelta.IsZero() {
		m.firstToken.WithLabelValues(model).Observe(call.FirstDelta.Sub(call.Began).Seconds())
	}
	used := call.Usage
	for kind, tokens := range map[string]int{"input": used.InputTokens, "output": used.OutputTokens, "cache_read": used.CacheReadTokens, "cache_write": used.CacheWriteTokens} {
		// A counter panics at a negative number, which a provider could send.
		m.tokens.WithLabelValues(model, kind).Add(float64(max(tokens, 0)))
	}
	if call.Cost != nil {
		m.cost.WithLabelValues(model).Add(max(*call.Cost, 0))
	}
}
