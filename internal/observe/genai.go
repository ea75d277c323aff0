package observe

import (
	"context"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"holdfast/internal/domain"
	"holdfast/internal/usage"
)

const maxContentBytes = 16 << 10

// modelCall follows OpenTelemetry's conventions for generative AI.
func (t *Traces) modelCall(ctx context.Context, call usage.Call) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return
	}
	provider, model, _ := strings.Cut(call.Model, ":")
	used := call.Usage
	attributes := []attribute.KeyValue{
		t.text("gen_ai.operation.name", "chat"), t.text("gen_ai.provider.name", provider), t.text("gen_ai.request.model", model),
		t.text("gen_ai.conversation.id", call.Run.ConversationID), t.text("holdfast.purpose", call.Purpose),
		// The conventions count cached tokens as input too.
		attribute.Int("gen_ai.usage.input_tokens", used.InputTokens+used.CacheReadTokens+used.CacheWriteTokens),
		attribute.Int("gen_ai.usage.output_tokens", used.OutputTokens),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", used.CacheReadTokens),
		attribute.Int("gen_ai.usage.cache_creation.input_tokens", used.CacheWriteTokens),
	}
	if call.Request.MaxTokens > 0 {
		attributes = append(attributes, attribute.Int("gen_ai.request.max_tokens", call.Request.MaxTokens))
	}
	if !call.FirstDelta.IsZero() {
		attributes = append(attributes, attribute.Float64("gen_ai.response.time_to_first_chunk", call.FirstDelta.Sub(call.Began).Seconds()))
	}
	reason := domain.CleanText(domain.FirstRunes(t.scrubber.String(call.Response.StopReason), maxLabelRunes))
	if call.Err == nil {
		attributes = append(attributes, attribute.StringSlice("gen_ai.response.finish_reasons", []string{reason}))
	}
	if sent := call.Request.Messages; t.content && len(sent) > 0 {
		attributes = append(attributes, t.message("gen_ai.input.messages", sent[len(sent)-1], ""))
	}
	if t.content && call.Err == nil {
		attributes = append(attributes, t.message("gen_ai.output.messages", call.Response.Message, reason))
	}
	t.record(ctx, past{name: "chat " + model, from: call.Began, to: call.Ended, failure: failureOf(call.Err), attributes: attributes}, trace.WithSpanKind(trace.SpanKindClient))
}

// message scrubs before it clips and encodes, either of which could disguise a secret.
func (t *Traces) message(key string, message domain.Message, finishReason string) attribute.KeyValue {
	text := domain.Clip(t.scrubber.String(message.Text()), maxContentBytes)
	entry := map[string]any{"role": message.Role, "parts": []map[string]string{{"type": "text", "content": text}}}
	if finishReason != "" {
		entry["finish_reason"] = finishReason
	}
	encoded, _ := json.Marshal([]any{entry}) // Strings always encode.
	return t.text(key, string(encoded))
}
