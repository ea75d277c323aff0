package llm_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/prereq"
)

type expectation struct {
	Format, Text, Thinking, Error string

	ToolCalls  []domain.ToolCall `json:"tool_calls"`
	StopReason string            `json:"stop_reason"`
	Usage      domain.Usage
	Signatures []string `json:"thinking_signatures"`
	Redacted   []string `json:"redacted_thinking"`
}

func TestRecordedStreams(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(prereq.Samples(t, "streams"), "*.expect.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		stem := strings.TrimSuffix(file, ".expect.json")
		t.Run(filepath.Base(stem), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			var want expectation
			require.NoError(t, json.Unmarshal(data, &want))
			dialect, _, _ := strings.Cut(want.Format, "-")
			extension := ".sse"
			if dialect == "ollama" {
				extension = ".ndjson"
			}
			stream, err := os.ReadFile(stem + extension)
			require.NoError(t, err)

			var live llm.Delta
			got, err := allDialects[dialect](serve(t, answer(string(stream)))).Generate(t.Context(), hello, func(delta llm.Delta) {
				live.Text += delta.Text
				live.Thinking += delta.Thinking
			})
			require.Equal(t, llm.Delta{Text: want.Text, Thinking: want.Thinking}, live)
			if want.Error != "" {
				require.ErrorContains(t, err, want.Error)
				return
			}
			require.NoError(t, err)
			want.check(t, got)
		})
	}
}

func (want expectation) check(t *testing.T, got llm.Response) {
	t.Helper()
	require.Equal(t, "lab:chat", got.Message.Model)
	require.Equal(t, want.Text, got.Message.Text())
	require.Equal(t, want.StopReason, got.StopReason)
	require.Equal(t, want.StopReason == "length", got.Truncated)
	require.Equal(t, want.Usage, got.Usage)
	require.Equal(t, strings.HasPrefix(want.Format, "openai"), got.InputHasCache)
	calls := got.Message.Calls()
	require.Len(t, calls, len(want.ToolCalls))
	for i, call := range want.ToolCalls {
		require.JSONEq(t, string(call.Arguments), string(calls[i].Arguments))
		call.Arguments = calls[i].Arguments
		require.Equal(t, call, calls[i])
	}
	thinking, signatures := "", map[domain.PartKind][]string{}
	for _, part := range got.Message.Parts {
		signatures[part.Kind] = append(signatures[part.Kind], part.Signature)
		if part.Kind == domain.PartThinking {
			thinking += part.Text
		}
	}
	require.Equal(t, want.Thinking, thinking)
	if want.Format == "anthropic-messages" {
		require.Equal(t, want.Signatures, signatures[domain.PartThinking])
		require.Equal(t, want.Redacted, signatures[domain.PartRedactedThinking])
	}
}
