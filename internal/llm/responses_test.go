package llm_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/openai"
)

func TestTheResponsesAPIGetsAStatelessRequest(t *testing.T) {
	t.Parallel()
	body := record(t).sent(t, openai.NewResponses, llm.Request{
		System: []string{"Be brief."}, Thinking: domain.ThinkHigh, MaxTokens: 99, Tools: []domain.ToolSpec{{Name: "add", Description: "Adds."}},
		Messages: []domain.Message{
			user("Sum?"), {Role: domain.RoleAssistant, Parts: []domain.Part{callPart("a")}}, result("a", "3"),
		},
	})
	require.JSONEq(t, `{"model": "chat", "stream": true, "store": false, "max_output_tokens": 99, "instructions": "Be brief.", "reasoning": {"effort": "high"},
		"tools": [{"type": "function", "name": "add", "description": "Adds.", "strict": false, "parameters": {"type": "object", "properties": {}}}],
		"input": [{"type": "message", "role": "user", "content": "Sum?"},
			{"type": "function_call", "call_id": "a", "name": "add", "arguments": "{}"},
			{"type": "function_call_output", "call_id": "a", "output": "3"}]}`, string(body))

	files := string(record(t).sent(t, openai.NewResponses, llm.Request{Messages: []domain.Message{withFile("a", domain.MediaPNG), withFile("b", domain.MediaPDF)}}))
	require.Contains(t, files, `{"detail":"auto","image_url":"data:image/png;base64,`+encoded("a")+`","type":"input_image"}`)
	require.Contains(t, files, `{"file_data":"data:application/pdf;base64,`+encoded("b")+`","filename":"b","type":"input_file"}`)
}

func TestAnyTranscriptPairsItsCallsForTheResponsesAPI(t *testing.T) {
	t.Parallel()
	server := record(t)
	rapid.Check(t, func(rt *rapid.T) {
		messages, results := drawTranscript(rt)
		body := server.sent(t, openai.NewResponses, llm.Request{Messages: messages})
		require.NotContains(rt, string(body), "thought of")
		var request struct {
			Input []struct {
				Type, Output string
				CallID       string `json:"call_id"`
				Content      any
			}
		}
		require.NoError(rt, json.Unmarshal(body, &request))
		ids, answered := []string{}, 0
		for _, item := range request.Input {
			switch item.Type {
			case "function_call":
				require.Regexp(rt, `^[!-~]{1,64}$`, item.CallID)
				require.NotContains(rt, ids, item.CallID)
				ids = append(ids, item.CallID)
			case "function_call_output":
				require.Equal(rt, ids[answered], item.CallID)
				require.Contains(rt, item.Output, results[answered])
				answered++
			default:
				require.NotEmpty(rt, item.Content)
				require.Len(rt, ids, answered, "a message comes before a result")
			}
		}
		require.Len(rt, results, answered)
		require.Len(rt, ids, answered)
	})
}

func TestTheResponsesAPIsStream(t *testing.T) {
	t.Parallel()
	const text = `{"type":"response.output_text.delta","delta":"Hm."}`
	streaming := func(events ...string) llm.Model { return openai.NewResponses(serve(t, answer(sse(events...)))) }
	got, err := streaming(`{"type":"response.created","response":{"error":null,"usage":null}}`, text,
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"add","arguments":"{\"n\":1}"}}`,
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"b","name":"add","arguments":"{\"n\":"}}`,
		`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"},`+
			`"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60}}}}`,
	).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.Equal(t, "Hm.", got.Message.Text())
	require.Equal(t, []domain.ToolCall{
		{ID: "a", Name: "add", Arguments: []byte(`{"n":1}`)}, {ID: "b", Name: "add", Arguments: []byte(`{}`), Malformed: `{"n":`},
	}, got.Message.Calls())
	require.True(t, got.Truncated)
	require.Equal(t, domain.Usage{InputTokens: 40, OutputTokens: 7, CacheReadTokens: 60}, got.Billed())

	require.True(t, failure(t, streaming(text)).Retryable, "a dropped stream is no reply")
	require.True(t, failure(t, streaming(text, `{"type":"response.failed","response":{"error":{"code":"server_error","message":"Oops"}}}`)).Retryable)
	require.True(t, failure(t, streaming(`{"type":"error","code":"context_length_exceeded","message":"No"}`)).ContextTooLong)
	require.Contains(t, failure(t, streaming(`{"choices":[]}`)).Message, "dialect")
}
