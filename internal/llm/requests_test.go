package llm_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/ollama"
	"holdfast/internal/llm/openai"
	"holdfast/internal/scripted"
)

var verdict = &llm.OutputSchema{Name: "verdict", Schema: json.RawMessage(`{"type":"object","properties":{"why":{},"safe":{}}}`)}

func signedTurn() llm.Request {
	return llm.Request{Messages: []domain.Message{
		user("add"),
		{Role: domain.RoleAssistant, Model: "lab:chat", Parts: []domain.Part{
			{Kind: domain.PartThinking, Text: " a < b\n", Signature: "c2ln+/=="},
			{Kind: domain.PartThinking, Signature: "b21pdHRlZA=="},
			{Kind: domain.PartRedactedThinking, Signature: "b3BhcXVl"},
			callPart("a"),
		}},
		result("a", "3"),
	}}
}

func TestAnthropicRequest(t *testing.T) {
	t.Parallel()
	request := signedTurn()
	request.System, request.Tools = []string{"soul", " ", "skills", "notes"}, []domain.ToolSpec{{Name: "add"}}
	require.JSONEq(t, `{"model":"chat","max_tokens":8192,"stream":true,
		"tools":[{"name":"add","input_schema":{"type":"object","properties":{}}}],
		"system":[{"type":"text","text":"soul","cache_control":{"type":"ephemeral"}},{"type":"text","text":"skills"},
			{"type":"text","text":"notes","cache_control":{"type":"ephemeral"}}],
		"messages":[{"role":"user","content":[{"type":"text","text":"add"}]},
			{"role":"assistant","content":[{"type":"thinking","thinking":" a < b\n","signature":"c2ln+/=="},
				{"type":"thinking","thinking":"","signature":"b21pdHRlZA=="},{"type":"redacted_thinking","data":"b3BhcXVl"},
				{"type":"tool_use","id":"a","name":"add","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"3","cache_control":{"type":"ephemeral"}}]}]}`,
		string(record(t).sent(t, anthropic.New, request)))
}

func TestThinkingNeverReachesAnotherModel(t *testing.T) {
	t.Parallel()
	each(t, allDialects, func(t *testing.T, dialect newModel) {
		other := record(t)
		other.Model = "other"
		require.NotRegexp(t, "thinking|a < b|c2ln|b3BhcXVl", string(other.sent(t, dialect, signedTurn())))
	})
}

func TestBadSignatureIsRetriedOnceWithoutThinking(t *testing.T) {
	t.Parallel()
	model := script(scripted.Fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block"))
	request := signedTurn()
	_, err := anthropic.New(serve(t, model)).Generate(t.Context(), request, nil)
	require.ErrorContains(t, err, "signature")
	sent := model.Requests()
	require.Len(t, sent, 2)
	require.Equal(t, request.Messages[1].Parts, sent[0].Messages[1].Parts)
	require.Equal(t, []domain.Part{callPart("a")}, sent[1].Messages[1].Parts)
	require.Equal(t, signedTurn(), request, "the caller's transcript is untouched")
}

func TestVendorsGetTheirReasoningBack(t *testing.T) {
	t.Parallel()
	got, err := openai.New(serve(t, answer(sse(
		`{"choices":[{"delta":{"reasoning_content":"Hm","reasoning_details":[{"type":"reasoning.text","text":"Hm"}]}}]}`,
		`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","signature":"c2ln"}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"add"},"extra_content":{"google":{"thought_signature":"Zw=="}}}]}}]}`,
		"[DONE]")))).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	next := llm.Request{Messages: []domain.Message{user("add"), got.Message, result("a", "3")}}
	server := record(t)
	body := string(server.sent(t, openai.New, next))
	require.Contains(t, body, `"reasoning_content":"Hm"`)
	require.Contains(t, body, `"reasoning_details":[{"type":"reasoning.text","text":"Hm","signature":"c2ln","index":0}]`)
	require.Contains(t, body, `"extra_content":{"google":{"thought_signature":"Zw=="}}`)
	server.Model = "other"
	require.NotRegexp(t, "reasoning|signature", string(server.sent(t, openai.New, next)))
}

func TestOutputLimitAndWindow(t *testing.T) {
	t.Parallel()
	server, request := record(t), hello
	require.NotContains(t, string(server.sent(t, ollama.New, request)), "options")
	request.MaxTokens, server.ContextWindow = 50, 8192
	require.Contains(t, string(server.sent(t, ollama.New, request)), `"options":{"num_ctx":8192,"num_predict":50}`)
	require.Contains(t, string(server.sent(t, openai.New, request)), `"max_tokens":50,"messages"`)
	server.Model = "o3"
	require.Contains(t, string(server.sent(t, openai.New, request)), `},"max_completion_tokens":50`)
}

func TestSamplingIsSentOnlyWhenSet(t *testing.T) {
	t.Parallel()
	dialects := map[string]newModel{"responses": openai.NewResponses}
	maps.Copy(dialects, allDialects)
	each(t, dialects, func(t *testing.T, dialect newModel) {
		server, request := record(t), hello
		require.NotRegexp(t, "temperature|top_p|topP", string(server.sent(t, dialect, request)))
		request.Sampling = domain.Sampling{Temperature: new(0.0), TopP: new(0.9)}
		require.Regexp(t, `"temperature":0,"(top_p|topP)":0.9}`, string(server.sent(t, dialect, request)))
	})
}

func TestRefusedSamplingIsLeftOutAndThinkingIsKept(t *testing.T) {
	t.Parallel()
	for refused, calls := range map[string]int{"top_p": 2, "temperature": 3} {
		model := scripted.New(func(request scripted.Request) scripted.Reply {
			if strings.Contains(string(request.Body), refused) {
				return scripted.Fail(400, "`"+refused+"` cannot be set when thinking is enabled")
			}
			return scripted.Say("Done.")
		})
		request := signedTurn()
		request.Sampling = domain.Sampling{Temperature: new(0.2), TopP: new(0.9)}
		_, err := anthropic.New(serve(t, model)).Generate(t.Context(), request, nil)
		require.NoError(t, err)
		sent := model.Requests()
		require.Len(t, sent, calls)
		require.Equal(t, refused == "top_p", strings.Contains(string(sent[calls-1].Body), `"temperature":0.2`))
		require.Equal(t, request.Messages[1].Parts, sent[calls-1].Messages[1].Parts)
	}
}

func TestStructuredOutput(t *testing.T) {
	t.Parallel()
	each(t, scriptedDialects, func(t *testing.T, dialect newModel) {
		for text, want := range map[string]string{
			"```json\n{\"safe\":true}\n```":    `{"safe":true}`,
			`<think>{}</think> {"safe":true}`:  `{"safe":true}`,
			`The page says {"safe":true}. No.`: `The page says {"safe":true}. No.`,
		} {
			model := scripted.New(func(request scripted.Request) scripted.Reply {
				if request.Output != "" {
					return scripted.Fail(400, "unknown field")
				}
				return scripted.Say(text)
			})
			got, err := dialect(serve(t, model)).Generate(t.Context(), llm.Request{Messages: hello.Messages, Output: verdict}, nil)
			require.NoError(t, err)
			require.Equal(t, want, got.Message.Text())
			sent := model.Requests()
			require.Len(t, sent, 2)
			require.Equal(t, "verdict", sent[0].Output)
			require.Contains(t, string(sent[0].Body), `"properties":{"why":{},"safe":{}}`)
			require.Contains(t, sent[1].System, string(verdict.Schema))
		}
	})
	require.Contains(t, string(record(t).sent(t, ollama.New, llm.Request{Output: verdict})), `"format":`+string(verdict.Schema))
}

func TestBaseURLForms(t *testing.T) {
	t.Parallel()
	endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "at "+r.URL.RequestURI(), http.StatusTeapot)
	}))
	for _, test := range []string{
		"anthropic / /v1/messages", "anthropic /x/v1 /x/v1/messages", "anthropic /v1/messages /v1/messages",
		"openai / /v1/chat/completions", "openai /x/v4/ /x/v4/chat/completions", "openai /chat/completions /chat/completions",
		"ollama / /api/chat", "ollama /v1 /api/chat", "ollama /a%2Fb?c=d /a%2Fb/api/chat?[hidden]",
		"gemini / /v1beta/models/a%2Fb:streamGenerateContent?alt=sse", "gemini /v1beta/openai/ /v1beta/models/a%2Fb:streamGenerateContent?alt=sse",
		"bedrock / /model/a%2Fb/converse-stream", "bedrock /x/openai/v1 /x/model/a%2Fb/converse-stream",
	} {
		fields, at := strings.Fields(test), endpoint
		at.BaseURL, at.Model = at.BaseURL+fields[1], "a/b"
		require.Contains(t, failure(t, allDialects[fields[0]](at)).Message, "at "+fields[2]+".", test)
	}
}
