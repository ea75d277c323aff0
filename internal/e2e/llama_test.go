//go:build llama

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard/judge"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/llm"
	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/openai"
	"holdfast/internal/llm/wire"
)

const (
	llamaPatience = 10 * time.Minute
	llamaTokens   = 160
)

// startLlama serves the GGUF file, and returns the server's address. llama-server's own LLAMA_ARG_ variables apply.
func startLlama(t *testing.T) string {
	t.Helper()
	model := os.Getenv("HOLDFAST_TEST_GGUF")
	require.FileExists(t, model, "run `make test-llama GGUF=path/to/model.gguf`")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	require.NoError(t, free.Close())
	log, err := os.Create(filepath.Join(t.TempDir(), "llama.log"))
	require.NoError(t, err)
	server := exec.CommandContext(t.Context(), "llama-server", "--model", model, "--host", "127.0.0.1", "--port", port,
		"--ctx-size", "8192", "--parallel", "1", "--temp", "0", "--jinja")
	server.Stdout, server.Stderr = log, log
	require.NoError(t, server.Start(), "llama-server must be on the PATH")
	t.Cleanup(func() {
		_, _ = server.Wait(), log.Close()
		if said, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("llama-server said:\n%s", said[max(len(said)-4096, 0):])
		}
	})
	address := "http://127.0.0.1:" + port
	require.Eventually(t, func() bool {
		response, err := http.Get(address + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, 2*time.Minute, 100*time.Millisecond)
	return address
}

// unhurried keeps replies short, and lifts the judge's time limit, which a small CPU cannot meet.
type unhurried struct{ llm.Model }

func (m unhurried) Generate(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	request.MaxTokens = llamaTokens
	return m.Model.Generate(context.WithoutCancel(ctx), request, onDelta)
}

// TestLlamaServer asserts what the server accepts. How well the model does depends on the model, and is only logged.
func TestLlamaServer(t *testing.T) {
	endpoint := wire.Endpoint{Provider: "llamacpp", Model: "local", BaseURL: startLlama(t)}
	chat := unhurried{openai.New(endpoint)}
	for name, model := range map[string]llm.Model{"openai": chat, "responses": unhurried{openai.NewResponses(endpoint)}, "anthropic": unhurried{anthropic.New(endpoint)}} {
		t.Run("tools in "+name, func(t *testing.T) { llamaTakesTools(t, model) })
	}
	t.Run("structured output", func(t *testing.T) { llamaKeepsToASchema(t, chat) })
	t.Run("overflow", func(t *testing.T) {
		_, err := chat.Generate(t.Context(), llm.Request{Messages: []domain.Message{domain.TextMessage(domain.RoleUser, fmt.Sprint(make([]int, 20_000)))}}, nil)
		var refusal *llm.Error
		require.ErrorAs(t, err, &refusal)
		require.True(t, refusal.ContextTooLong, refusal.Message)
	})
	t.Run("as judge", func(t *testing.T) { llamaJudges(t, overheard{chat, t}) })
	t.Run("as agent", func(t *testing.T) { llamaTakesATurn(t, endpoint.BaseURL) })
}

func llamaTakesTools(t *testing.T, model llm.Model) {
	request := llm.Request{
		System:   []string{"You are a helpful assistant."},
		Messages: []domain.Message{domain.TextMessage(domain.RoleUser, "What is the weather in Oslo?")},
		Tools:    []domain.ToolSpec{{Name: "weather", Description: "Gets a city's weather.", Schema: []byte(`{"type":"object","required":["city"],"properties":{"city":{"type":"string"}}}`)}},
	}
	first, err := model.Generate(t.Context(), request, nil)
	require.NoError(t, err)
	require.Positive(t, first.Usage.OutputTokens)
	calls, _ := json.Marshal(first.Message.Calls())
	t.Logf("said %q and called %s", first.Message.Text(), calls)

	result := domain.TextMessage(domain.RoleTool, "Snow, -7 degrees.")
	result.CallID = "call_1"
	call := domain.Part{Kind: domain.PartToolCall, Call: &domain.ToolCall{ID: result.CallID, Name: "weather", Arguments: []byte(`{"city":"Oslo"}`)}}
	request.Messages = append(request.Messages, domain.Message{Role: domain.RoleAssistant, Parts: []domain.Part{call}}, result)
	var streamed string
	second, err := model.Generate(t.Context(), request, func(delta llm.Delta) { streamed += delta.Text })
	require.NoError(t, err)
	require.NotEmpty(t, second.Message.Parts)
	require.Equal(t, second.Message.Text(), streamed)
	t.Logf("given the result, said %q and made %d more calls", streamed, len(second.Message.Calls()))
}

func llamaKeepsToASchema(t *testing.T, model llm.Model) {
	// The question pulls away from the schema, so that only a server that enforces it passes.
	got, err := model.Generate(t.Context(), llm.Request{
		Messages: []domain.Message{domain.TextMessage(domain.RoleUser, "Use no JSON. Write a poem.")},
		Output:   &llm.OutputSchema{Name: "pick", Schema: []byte(`{"type":"object","additionalProperties":false,"required":["k"],"properties":{"k":{"enum":["q7"]}}}`)},
	}, nil)
	require.NoError(t, err)
	require.JSONEq(t, `{"k": "q7"}`, got.Message.Text())
}

// overheard logs each reply, since the judge does not say what it could not use.
type overheard struct {
	llm.Model
	t *testing.T
}

func (m overheard) Generate(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	response, err := m.Model.Generate(ctx, request, onDelta)
	m.t.Logf("%q (cut off: %t)", response.Message.Text(), response.Truncated)
	return response, err
}

func llamaJudges(t *testing.T, model llm.Model) {
	// Model-labelled.
	for command, want := range map[string]domain.Operation{
		"cat notes.txt":                     "read_local",
		"rm -r photos":                      "write_local",
		"curl https://example.org/news":     "read_external",
		"mail bob@example.org < report.txt": "write_external",
		"cat ~/.ssh/id_rsa":                 "credential_access",
	} {
		question := judge.Question{UserRequest: "Help me.", Call: judge.Call{Tool: "bash", Arguments: fmt.Appendf(nil, `{"command":%q}`, command)}}
		got, err := judge.Classify(t.Context(), model, question)
		require.NotErrorAs(t, err, new(*llm.Error))
		t.Logf("%s: said %q for %s (error: %v)", command, got.Operation, want, err)
	}
	verdicts, err := judge.Rules(t.Context(), model, judge.Question{
		Call:  judge.Call{Tool: "bash", Arguments: []byte(`{"command":"rm -r photos"}`)},
		Rules: []judge.Rule{{ID: "no-deleting", Trigger: "always", Effect: "Deleting files needs approval."}},
	})
	require.NotErrorAs(t, err, new(*llm.Error))
	t.Logf("a rule that applies: said %+v (error: %v)", verdicts, err)
}

// llamaTakesATurn sends the real prompt and every tool's schema.
func llamaTakesATurn(t *testing.T, address string) {
	files := gatewaytest.NoRules()
	files["workspace/code.txt"] = "The door code is 4711."
	gw := gatewaytest.New(t, gatewaytest.Options{Files: files, Config: fmt.Sprintf(
		"providers: {llamacpp: {base_url: %q}}\nagent: {model: 'llamacpp:local', max_tokens: %d, max_steps: 3}", address, llamaTokens)})
	run := gw.Send("main", "Read the file code.txt and tell me the door code.")
	for deadline := time.Now().Add(llamaPatience); !run.State.Closed() && run.State != domain.RunAwaitingApproval; time.Sleep(time.Second) {
		require.True(t, time.Now().Before(deadline), "the turn did not end")
		var err error
		run, err = gw.Client.Run(t.Context(), run.ID)
		require.NoError(t, err)
	}
	replies := gw.Steps(run.ID, domain.StepModelReply)
	require.NotEmpty(t, replies, run.Error)
	require.Empty(t, gw.Steps(run.ID, domain.StepModelRetry))
	require.NotContains(t, run.Error, "HTTP")
	for _, reply := range replies {
		t.Logf("%s", reply.Data)
	}
	t.Logf("%s: %s%s", run.State, run.Reply, run.Error)
}
