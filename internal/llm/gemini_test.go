package llm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/gemini"
	"holdfast/internal/scripted"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text, ThoughtSignature string

		Thought    bool
		InlineData *struct {
			MIMEType string
			Data     []byte
		}
		FunctionCall *struct {
			ID, Name string
			Args     object
		}
		FunctionResponse *struct {
			ID, Name string
			Response struct{ Output, Error string }
		}
	}
}

func readGemini(body []byte) ([]byte, error) {
	var in struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct {
			FunctionDeclarations []struct {
				Name, Description    string
				ParametersJSONSchema object
			}
		}
		GenerationConfig struct {
			MaxOutputTokens, Temperature, TopP float64

			ResponseMIMEType   string
			ResponseJSONSchema json.RawMessage
		}
	}
	if err := strictly(body, &in); err != nil {
		return nil, err
	}
	var out anthropicRequest
	for _, part := range in.SystemInstruction.Parts {
		out.System = append(out.System, object{"type": "text", "text": part.Text})
	}
	for _, set := range in.Tools {
		for _, function := range set.FunctionDeclarations {
			out.Tools = append(out.Tools, object{"name": function.Name})
		}
	}
	if in.GenerationConfig.ResponseMIMEType == "application/json" {
		out.Output = object{"format": object{"schema": in.GenerationConfig.ResponseJSONSchema}}
	}
	open := 0
	for _, content := range in.Contents {
		role, blocks, calls, err := content.read()
		if err != nil {
			return nil, err
		}
		if open > 0 && (role != "tool" || len(blocks) != open) {
			return nil, errors.New("the calls of a turn need as many responses, together")
		}
		if open = calls; role == "tool" && len(out.Messages) > 0 {
			role = "user"
		} else if last := len(out.Messages) - 1; last >= 0 && role == "user" && out.Messages[last]["role"] == role {
			out.Messages[last]["content"] = append(out.Messages[last]["content"].([]any), blocks...)
			continue
		}
		out.Messages = append(out.Messages, object{"role": role, "content": blocks})
	}
	return json.Marshal(out)
}

func (c geminiContent) read() (role string, blocks []any, calls int, err error) {
	role = map[string]string{"user": "user", "model": "assistant"}[c.Role]
	for _, part := range c.Parts {
		switch call, result := part.FunctionCall, part.FunctionResponse; {
		case call != nil && calls == 0 && part.ThoughtSignature == "":
			return "", nil, 0, errors.New("the first call lacks its signature")
		case call != nil:
			calls++
			blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Args})
		case result != nil && result.Name != "" && c.Role == "user":
			role = "tool"
			blocks = append(blocks, object{"type": "tool_result", "tool_use_id": result.ID, "content": result.Response.Output + result.Response.Error, "is_error": result.Response.Error != ""})
		case part.InlineData != nil && part.InlineData.MIMEType != domain.MediaGIF:
			blocks = append(blocks, fileBlock(part.InlineData.MIMEType, part.InlineData.Data))
		case part.Text == "":
			return "", nil, 0, errors.New("a part holds nothing that is accepted")
		case part.Thought:
			blocks = append(blocks, object{"type": "thinking", "thinking": part.Text, "signature": part.ThoughtSignature})
		default:
			blocks = append(blocks, object{"type": "text", "text": part.Text})
		}
	}
	return role, blocks, calls, nil
}

func geminiWriter(w io.Writer) func(anthropicEvent) {
	var call object
	return func(e anthropicEvent) {
		part, candidate := object{"text": e.Delta.Text + e.Delta.Thinking, "thought": e.Delta.Thinking != "", "thoughtSignature": e.Delta.Signature}, object{}
		switch {
		case e.Block.Type == "tool_use":
			call = object{"id": e.Block.ID, "name": e.Block.Name}
			return
		case e.Delta.Arguments != "":
			call["args"], part = json.RawMessage(e.Delta.Arguments), object{"functionCall": call}
		case e.Type == "message_delta":
			candidate["finishReason"] = "STOP"
		case e.Type != "content_block_delta":
			return
		}
		candidate["content"] = object{"role": "model", "parts": []object{part}}
		data, _ := json.Marshal(object{"candidates": []object{candidate}})
		_, _ = fmt.Fprintf(w, "data: %s\r\n\r\n", data)
	}
}

func geminiParts(parts string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[` + parts + `]}}]}`
}

func TestGeminiGetsEachSignatureBackOnItsPart(t *testing.T) {
	t.Parallel()
	got, err := gemini.New(serve(t, answer(sse(
		geminiParts(`{"text":"Hm.","thought":true},{"text":"Add"}`), geminiParts(`{"text":"ing."}`), geminiParts(`{"text":"","thoughtSignature":"dGV4dA=="}`),
		geminiParts(`{"functionCall":{"name":"add","args":{"n":1}},"thoughtSignature":"Y2FsbA=="},{"functionCall":{"id":"b","name":"clock"}}`),
		`{"candidates":[{"finishReason":"MAX_TOKENS"}],"usageMetadata":{"promptTokenCount":90,"cachedContentTokenCount":60,"candidatesTokenCount":5,"thoughtsTokenCount":7}}`,
	)))).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.True(t, got.Truncated)
	require.Equal(t, domain.Usage{InputTokens: 30, CacheReadTokens: 60, OutputTokens: 12}, got.Billed())
	require.Equal(t, []string{`add {"n":1}`, `b clock {}`}, describeCalls(got))

	got.Message.Parts[2].Call.ID = "a"
	failed := result("b", "No clock.")
	failed.IsError = true
	request := llm.Request{
		System: []string{"soul", " "}, Tools: []domain.ToolSpec{{Name: "add", Description: "Adds."}}, MaxTokens: 50, Output: verdict,
		Messages: []domain.Message{user("add"), got.Message, result("a", "3"), failed, user("And?")},
	}
	require.JSONEq(t, `{"systemInstruction":{"parts":[{"text":"soul"},
			{"text":"Reply with one JSON object and nothing else. It must match this JSON Schema:\n{\"type\":\"object\",\"properties\":{\"why\":{},\"safe\":{}}}"}]},
		"tools":[{"functionDeclarations":[{"name":"add","description":"Adds.","parametersJsonSchema":{"type":"object","properties":{}}}]}],
		"generationConfig":{"maxOutputTokens":50,"responseMimeType":"application/json",
			"responseJsonSchema":{"title":"verdict","type":"object","additionalProperties":false,"properties":{"why":{},"safe":{}}}},
		"contents":[{"role":"user","parts":[{"text":"add"}]},
			{"role":"model","parts":[{"text":"Adding.","thoughtSignature":"dGV4dA=="},
				{"functionCall":{"id":"a","name":"add","args":{"n":1}},"thoughtSignature":"Y2FsbA=="},{"functionCall":{"id":"b","name":"clock","args":{}}}]},
			{"role":"user","parts":[{"functionResponse":{"id":"a","name":"add","response":{"output":"3"}}},
				{"functionResponse":{"id":"b","name":"clock","response":{"error":"No clock."}}}]},
			{"role":"user","parts":[{"text":"And?"}]}]}`, string(record(t).sent(t, gemini.New, request)))
}

func TestGeminiTakesOverAConversation(t *testing.T) {
	t.Parallel()
	server := record(t)
	for stored, want := range map[string]string{
		`{"google":{"thought_signature":"Zw=="}}`: "Zw==", "reasoning_content": "skip_thought_signature_validator", "": "skip_thought_signature_validator",
	} {
		call := callPart("a")
		call.Signature = stored
		request := llm.Request{Messages: []domain.Message{{Role: domain.RoleAssistant, Model: "lab:chat", Parts: []domain.Part{call}}}}
		require.Contains(t, string(server.sent(t, gemini.New, request)), `"thoughtSignature":"`+want+`"`)
	}
}

func TestGeminiAsksForAPauseInTheBody(t *testing.T) {
	t.Parallel()
	failed := failure(t, gemini.New(serve(t, script(scripted.Reply{Status: 429, Body: `{"error":{"code":429,"message":"Quota exceeded","status":"RESOURCE_EXHAUSTED",
		"details":[{"@type":"type.googleapis.com/google.rpc.QuotaFailure"},{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"12.5s"}]}}`}))))
	require.True(t, failed.Retryable)
	require.Equal(t, 12500*time.Millisecond, failed.RetryAfter)
}
