package llm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/bedrock"
	"holdfast/internal/llm/gemini"
	"holdfast/internal/llm/ollama"
	"holdfast/internal/llm/openai"
	"holdfast/internal/llm/wire"
	"holdfast/internal/scripted"
)

func describeCalls(response llm.Response) []string {
	var calls []string
	for _, call := range response.Message.Calls() {
		calls = append(calls, strings.TrimSpace(fmt.Sprintf("%s %s %s %s", call.ID, call.Name, call.Arguments, call.Malformed)))
	}
	return calls
}

func TestToolCallFragments(t *testing.T) {
	t.Parallel()
	const none = -1
	type f struct {
		index               int
		id, name, arguments string
	}
	two := []string{`a add {"n":1}`, `b add {"n":2}`}
	for name, test := range map[string]struct {
		fragments []f
		finish    string
		want      []string
	}{
		"both at index 0":      {[]f{{0, "a", "add", `{"n":1}`}, {0, "b", "add", `{"n"`}, {0, "", "", `:2}`}}, "stop", two},
		"no index":             {[]f{{none, "a", "add", `{"n":`}, {none, "", "", `1}`}, {none, "b", "add", `{"n":2}`}}, "stop", two},
		"interleaved by index": {[]f{{0, "a", "add", `{"n"`}, {1, "b", "add", `{"n"`}, {0, "", "", `:1}`}, {1, "", "", `:2}`}}, "stop", two},
		"interleaved by id":    {[]f{{0, "a", "add", `{"n"`}, {0, "b", "add", `{"n"`}, {0, "a", "", `:1}`}, {0, "b", "", `:2}`}}, "stop", two},
		"name repeated":        {[]f{{0, "a", "add", `{"n":`}, {0, "a", "add", `{"m":1}`}, {0, "a", "add", `}`}, {0, "a", "add", ``}}, "stop", []string{`a add {"n":{"m":1}}`}},
		"fresh id every time":  {[]f{{0, "a", "add", `{"n"`}, {0, "x", "", `:1}`}}, "stop", two[:1]},
		"name after id":        {[]f{{0, "a", "", ``}, {0, "", "add", `{"n":1}`}}, "stop", two[:1]},
		"no ids":               {[]f{{0, "", "add", `{"n":1}`}, {0, "", "add", ``}, {0, "", "", `{"n":2}`}}, "stop", []string{`add {"n":1}`, `add {"n":2}`}},
		"one id twice":         {[]f{{0, "a", "add", `{"n":1}`}, {0, "a", "add", ``}, {0, "", "", `{"n":2}`}}, "stop", []string{`a add {"n":1}`, `a add {"n":2}`}},
		"no arguments":         {[]f{{0, "a", "add", ``}}, "stop", []string{`a add {}`}},
		"not an object":        {[]f{{0, "a", "add", `[1]`}}, "stop", []string{`a add {} [1]`}},
		"cut off":              {[]f{{0, "a", "add", `{"n":1}`}, {1, "b", "add", `{"n"`}}, "length", []string{two[0], `b add {} {"n"`}},
		"cut off at the name":  {[]f{{0, "a", "add", ``}}, "length", []string{`a add {} (cut off before its arguments)`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var events []string
			for _, piece := range test.fragments {
				call := map[string]any{"id": piece.id, "function": map[string]string{"name": piece.name, "arguments": piece.arguments}}
				if piece.index != none {
					call["index"] = piece.index
				}
				data, err := json.Marshal(call)
				require.NoError(t, err)
				events = append(events, `{"choices":[{"delta":{"tool_calls":[`+string(data)+`]}}]}`)
			}
			events = append(events, `{"choices":[{"delta":{},"finish_reason":"`+test.finish+`"}]}`)
			got, err := openai.New(serve(t, answer(sse(events...)))).Generate(t.Context(), hello, nil)
			require.NoError(t, err)
			require.Equal(t, test.want, describeCalls(got))
		})
	}
}

func TestServerThatDoesNotStream(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"anthropic": `{"type":"message","stop_reason":"tool_use","usage":{"input_tokens":3},
			"content":[{"type":"text","text":"Hi"},{"type":"tool_use","id":"a","name":"add","input":{"n":1}}]}`,
		"openai": `{"usage":{"prompt_tokens":3},
			"choices":[{"message":{"content":"Hi","tool_calls":[{"id":"a","function":{"name":"add","arguments":{"n":1}}}]}}]}`,
		"gemini": `{"usageMetadata":{"promptTokenCount":3},
			"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"Hi"},{"functionCall":{"id":"a","name":"add","args":{"n":1}}}]}}]}`,
		"ollama": `{"done":true,"prompt_eval_count":3,
			"message":{"content":"Hi","tool_calls":[{"id":"a","function":{"name":"add","arguments":"{\"n\":1}"}}]}}`,
	} {
		var live string
		got, err := allDialects[name](serve(t, answer(body))).Generate(t.Context(), hello, func(delta llm.Delta) { live += delta.Text })
		require.NoError(t, err, name)
		require.Equal(t, []string{"Hi", "Hi"}, []string{live, got.Message.Text()}, name)
		require.Equal(t, []string{`a add {"n":1}`}, describeCalls(got), name)
		require.Equal(t, 3, got.Usage.InputTokens, name)
	}
}

func TestBrokenResponses(t *testing.T) {
	t.Parallel()
	megabyte := `{"choices":[{"delta":{"content":"` + strings.Repeat("a", 1<<20) + `"}}]}`
	for name, test := range map[string]struct {
		dialect    newModel
		body, want string
		retryable  bool
	}{
		"empty":             {openai.New, "", "dropped", true},
		"ends early":        {openai.New, sse(`{"choices":[{"delta":{"content":"The"}}]}`), "dropped", true},
		"ends mid-line":     {anthropic.New, `data: {"type":"content_bl`, "dropped", true},
		"never done":        {ollama.New, `{"message":{"content":"The"}}` + "\n" + `{"mess`, "dropped", true},
		"overload event":    {anthropic.New, "event: error\n" + sse(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), "Overloaded", true},
		"error as a string": {ollama.New, `{"error":"the runner stopped"}`, "the runner stopped", true},
		"refusal in stream": {openai.New, sse(`{"error":{"code":400,"message":"no images"}}`), "no images", false},
		"finishes in error": {openai.New, sse(`{"choices":[{"finish_reason":"error"}]}`), "failed while replying", true},
		"web page":          {openai.New, "<html>Sign in</html>", "providers.lab.base_url", false},
		"wrong dialect":     {anthropic.New, sse(`{"choices":[]}`), "providers.lab.dialect", false},
		"long line":         {openai.New, "data: " + strings.Repeat("a", wire.MaxFrameBytes), "line of more than 8 MiB", false},
		"long JSON":         {ollama.New, `{"a":"` + strings.Repeat("a", wire.MaxFrameBytes+1<<16), "line of more than 8 MiB", false},
		"long reply":        {openai.New, strings.Repeat(sse(megabyte), 5), "reply of more than 4 MiB", false},
		"never finishes":    {gemini.New, sse(geminiParts(`{"text":"The"}`)), "dropped", true},
		"blocked prompt":    {gemini.New, sse(`{"promptFeedback":{"blockReason":"SAFETY"}}`), "blocked the prompt (SAFETY)", false},
		"filtered reply":    {gemini.New, sse(`{"candidates":[{"finishReason":"RECITATION"}]}`), "stopped the reply (RECITATION)", false},
		"bad sample":        {gemini.New, sse(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), "MALFORMED_FUNCTION_CALL", true},
		"not Gemini":        {gemini.New, sse(`{"choices":[]}`), "providers.lab.dialect", false},
		"blocked image":     {gemini.New, sse(`{"candidates":[{"finishReason":"IMAGE_SAFETY"}]}`), "stopped the reply (IMAGE_SAFETY)", false},
		"not Bedrock":       {bedrock.New, sse(`{"choices":[]}`), "providers.lab.dialect", false},
		"throttled":         {bedrock.New, awsEvents("throttlingException", `{"message":"Too many tokens"}`), "limiting requests", true},
		"invalid in stream": {bedrock.New, awsEvents("validationException", `{"message":"Input is too long"}`), "too long for lab:chat", false},
		"stream error":      {bedrock.New, awsEvents("modelStreamErrorException", `{"message":"Oops"}`), "replying: Oops", true},
		"content filter":    {bedrock.New, awsEvents("messageStop", `{"stopReason":"content_filtered"}`), "stopped the reply", false},
		"long event":        {bedrock.New, "\x00\xff\x00\x00", "more than 8 MiB", false},
		"many calls":        {ollama.New, strings.Repeat(`{"message":{"tool_calls":[{}]}}`, wire.MaxCalls+1), "more than 256 tool calls", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failed := failure(t, test.dialect(serve(t, answer(test.body))))
			require.Contains(t, failed.Message, test.want)
			require.Equal(t, test.retryable, failed.Retryable)
		})
	}
}

func TestATurnWithToolsInEachDialect(t *testing.T) {
	t.Parallel()
	each(t, scriptedDialects, func(t *testing.T, dialect newModel) {
		first := scripted.Reply{Thinking: "Hm.", Signature: "c2ln", Text: "Let me add."}.AndCall("add", `{"n":1}`).AndCall("add", `{"n":2}`)
		server := script(first, scripted.Say("It is 3."))
		model, live := dialect(serve(t, server)), llm.Delta{}
		request := llm.Request{System: []string{"soul"}, Messages: []domain.Message{user("add")}, Tools: []domain.ToolSpec{{Name: "add"}}}
		got, err := model.Generate(t.Context(), request, func(d llm.Delta) { live.Text, live.Thinking = live.Text+d.Text, live.Thinking+d.Thinking })
		require.NoError(t, err)
		require.Equal(t, llm.Delta{Text: "Let me add.", Thinking: "Hm."}, live)
		require.Equal(t, []string{`call_1_0 add {"n":1}`, `call_1_1 add {"n":2}`}, describeCalls(got))

		request.Messages = append(request.Messages, got.Message, result("call_1_0", "1"), result("call_1_1", "2"))
		last, err := model.Generate(t.Context(), request, nil)
		require.NoError(t, err)
		require.Equal(t, "It is 3.", last.Message.Text())
		sent := server.Requests()[1]
		require.Equal(t, []any{"soul", []string{"add"}, "2"}, []any{sent.System, sent.Tools, sent.Results()[1].Text()})
		require.Equal(t, "Hm.", sent.Messages[1].Parts[0].Text, "thinking goes back to its author")
	})
}

func TestDroppedConnectionIsRetryable(t *testing.T) {
	t.Parallel()
	each(t, scriptedDialects, func(t *testing.T, dialect newModel) {
		model := script(scripted.Reply{Text: "The answer is", Drop: true})
		require.True(t, failure(t, dialect(serve(t, model))).Retryable)
		require.Len(t, model.Requests(), 1)
	})
}

func TestSilentStreamTimesOut(t *testing.T) {
	t.Parallel()
	endpoint := serve(t, script(scripted.Reply{Text: "The", Hold: make(chan struct{})}))
	endpoint.IdleTimeout = 50 * time.Millisecond
	failed := failure(t, openai.New(endpoint))
	require.True(t, failed.Retryable)
	require.Contains(t, failed.Message, "sent nothing for 50ms")
}

func TestCancellingStopsTheCall(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model := anthropic.New(serve(t, script(scripted.Reply{Text: "The", Hold: make(chan struct{})})))
	_, err := model.Generate(ctx, hello, func(llm.Delta) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
}

func TestConnectionsAreReused(t *testing.T) {
	t.Parallel()
	const calls = 20
	var peers sync.Map
	model := script(scripted.Say("Hi"))
	endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		model.ServeHTTP(w, r)
	}))
	for range calls {
		_, err := openai.New(endpoint).Generate(t.Context(), hello, nil)
		require.NoError(t, err)
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	require.Less(t, connections, calls)
}
