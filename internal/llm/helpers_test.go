package llm_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/bedrock"
	"holdfast/internal/llm/gemini"
	"holdfast/internal/llm/ollama"
	"holdfast/internal/llm/openai"
	"holdfast/internal/llm/wire"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
)

const testKey = "sk-made-up-0123456789"

type newModel = func(wire.Endpoint) llm.Model

var (
	scriptedDialects = map[string]newModel{"anthropic": anthropic.New, "openai": openai.New, "gemini": gemini.New, "bedrock": bedrock.New}
	allDialects      = map[string]newModel{"anthropic": anthropic.New, "openai": openai.New, "ollama": ollama.New, "gemini": gemini.New, "bedrock": bedrock.New}

	hello = llm.Request{Messages: []domain.Message{user("hello")}}
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	m.Run()
}

func each(t *testing.T, dialects map[string]newModel, test func(*testing.T, newModel)) {
	t.Helper()
	for name, dialect := range dialects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, dialect)
		})
	}
}

func serve(t *testing.T, handler http.Handler) wire.Endpoint {
	t.Helper()
	if model, is := handler.(*scripted.Model); is {
		handler = behindVendors(model)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return wire.Endpoint{Provider: "lab", Model: "chat", BaseURL: server.URL, Key: testKey, KeySource: "LAB_KEY"}
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, body)
	}
}

func answerFrom(bodies <-chan string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { answer(<-bodies)(w, r) }
}

func script(replies ...scripted.Reply) *scripted.Model {
	return scripted.New(scripted.Steps(replies...))
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

func user(text string) domain.Message { return domain.TextMessage(domain.RoleUser, text) }

func result(id, text string) domain.Message {
	message := domain.TextMessage(domain.RoleTool, text)
	message.CallID = id
	return message
}

func callPart(id string) domain.Part {
	return domain.Part{Kind: domain.PartToolCall, Call: &domain.ToolCall{ID: id, Name: "add", Arguments: json.RawMessage(`{}`)}}
}

func failure(t *testing.T, model llm.Model) *llm.Error {
	t.Helper()
	_, err := model.Generate(t.Context(), hello, nil)
	var failed *llm.Error
	require.ErrorAs(t, err, &failed)
	return failed
}

// recorder refuses every request, for good, and keeps the last.
type recorder struct {
	wire.Endpoint
	bodies chan []byte
}

func record(t *testing.T) recorder {
	t.Helper()
	bodies := make(chan []byte, 1)
	return recorder{bodies: bodies, Endpoint: serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		w.WriteHeader(http.StatusTeapot)
	}))}
}

func (r recorder) sent(t *testing.T, dialect newModel, request llm.Request) []byte {
	t.Helper()
	_, err := dialect(r.Endpoint).Generate(t.Context(), request, nil)
	require.ErrorContains(t, err, "418")
	return <-r.bodies
}
