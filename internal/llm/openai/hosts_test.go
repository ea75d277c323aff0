package openai

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

// api answers with its own name, and calls nobody.
type api string

func (a api) Name() string { return string(a) }

func (a api) Generate(context.Context, llm.Request, func(llm.Delta)) (llm.Response, error) {
	return llm.Response{StopReason: string(a)}, nil
}

func TestOpenAIGetsThroughResponsesWhatChatCompletionsRefuses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		model string
		level domain.Thinking
		tools int
		want  string
	}{
		{"gpt-5.4", "", 1, "chat"}, {"gpt-5.4", "off", 1, "chat"}, {"gpt-5.4", "high", 0, "chat"}, {"gpt-5.2", "high", 1, "chat"}, {"gpt-6-sol", "", 0, "chat"},
		{"gpt-5.4-mini", "low", 1, "responses"}, {"gpt-5.5", "", 1, "responses"}, {"gpt-6.1-sol", "off", 1, "responses"},
	} {
		model := New(wire.Endpoint{BaseURL: "https://api.openai.com/v1", Model: c.model}).(eitherAPI)
		model.Model, model.responses = api("chat"), api("responses")
		got, err := model.Generate(t.Context(), llm.Request{Thinking: c.level, Tools: make([]domain.ToolSpec, c.tools)}, nil)
		require.NoError(t, err)
		require.Equal(t, c.want, got.StopReason, "%+v", c)
	}
	_, switches := New(wire.Endpoint{BaseURL: "http://lab.example/v1", Model: "gpt-5.5"}).(eitherAPI)
	require.False(t, switches, "another server may have no such API")
}

func TestMistralGetsOnlyItsOwnFields(t *testing.T) {
	t.Parallel()
	bill := domain.UserMessage("", []domain.Media{{Name: "bill.pdf", Type: domain.MediaPDF, Data: []byte("%PDF")}})
	body, err := json.Marshal(dialect{wire.Endpoint{BaseURL: "https://api.mistral.ai/v1"}}.Body(llm.Request{Messages: []domain.Message{bill}}))
	require.NoError(t, err)
	require.Contains(t, string(body), `"document_url":"data:application/pdf;base64,JVBERg==","type":"document_url"`)
	require.NotContains(t, string(body), "stream_options")
}
