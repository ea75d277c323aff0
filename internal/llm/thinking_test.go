package llm_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
)

func TestEachModelIsAskedForTheNearestThinkingLevelItHas(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dialect, model string
		level          domain.Thinking
		maxTokens      int
		want           string
	}{
		{"anthropic", "claude-sonnet-5-5", "", 0, `{}`},
		{"anthropic", "claude-sonnet-5-5", "xhigh", 0, `{"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": "xhigh"}}`},
		{"anthropic", "claude-opus-5-5", "off", 0, `{"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}`},
		{"anthropic", "claude-opus-4-6", "xhigh", 0, `{"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}`},
		{"anthropic", "claude-opus-4-7", "off", 0, `{"thinking": {"type": "disabled"}}`},
		{"anthropic", "claude-sonnet-4-20250514", "medium", 0, `{"thinking": {"type": "enabled", "budget_tokens": 8192}}`},
		{"anthropic", "claude-haiku-4-5", "high", 4000, `{"thinking": {"type": "enabled", "budget_tokens": 3000}}`},
		{"anthropic", "claude-haiku-4-5", "high", 1000, `{}`},
		{"anthropic", "claude-3-5-haiku-latest", "high", 0, `{}`},
		{"openai", "gpt-5.4", "", 0, `{}`},
		{"openai", "gpt-5.4", "off", 0, `{"reasoning_effort": "none"}`},
		{"openai", "gpt-5.4", "xhigh", 0, `{"reasoning_effort": "xhigh"}`},
		{"openai", "gpt-5.1", "minimal", 0, `{"reasoning_effort": "low"}`},
		{"openai", "gpt-5-mini", "off", 0, `{"reasoning_effort": "minimal"}`},
		{"openai", "o3", "xhigh", 0, `{"reasoning_effort": "high"}`},
		{"openai", "gpt-4o", "high", 0, `{}`},
		{"gemini", "gemini-3.5-flash", "", 0, `{}`},
		{"gemini", "gemini-3.5-flash", "off", 0, `{"generationConfig": {"thinkingConfig": {"includeThoughts": false, "thinkingLevel": "LOW"}}}`},
		{"gemini", "gemini-3-pro-preview", "medium", 0, `{"generationConfig": {"thinkingConfig": {"includeThoughts": true, "thinkingLevel": "HIGH"}}}`},
		{"gemini", "models/gemini-2.5-flash", "xhigh", 0, `{"generationConfig": {"thinkingConfig": {"includeThoughts": true, "thinkingBudget": 24576}}}`},
		{"gemini", "gemini-2.5-pro", "off", 0, `{"generationConfig": {"thinkingConfig": {"includeThoughts": false, "thinkingBudget": 128}}}`},
		{"gemini", "gemini-2.0-flash", "high", 0, `{}`},
		{"bedrock", "eu.anthropic.claude-sonnet-4-20250514-v1:0", "low", 0, `{"additionalModelRequestFields": {"thinking": {"type": "enabled", "budget_tokens": 2048}}}`},
		{"bedrock", "amazon.nova-pro-v1:0", "high", 0, `{}`},
		{"ollama", "qwen3:8b", "", 0, `{}`},
		{"ollama", "qwen3:8b", "off", 0, `{"think": false}`},
		{"ollama", "qwen3:8b", "low", 0, `{"think": true}`},
		{"ollama", "gpt-oss:20b", "xhigh", 0, `{"think": "high"}`},
	} {
		bodies := make(chan map[string]any, 8)
		endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body map[string]any
			_ = json.NewDecoder(r.Body).Decode(&body)
			bodies <- body
			w.WriteHeader(http.StatusUnauthorized)
		}))
		request := hello
		endpoint.Model, request.Thinking, request.MaxTokens = c.model, c.level, c.maxTokens
		_, err := allDialects[c.dialect](endpoint).Generate(t.Context(), request, nil)
		require.Error(t, err)
		body := <-bodies
		maps.DeleteFunc(body, func(key string, _ any) bool {
			return !slices.Contains([]string{"thinking", "output_config", "reasoning_effort", "think", "generationConfig", "additionalModelRequestFields"}, key)
		})
		sent, err := json.Marshal(body)
		require.NoError(t, err)
		require.JSONEq(t, c.want, string(sent), "%s %s", c.model, c.level)
	}
}
