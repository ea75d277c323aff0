package catalog_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/scripted"
)

type providers = map[string]config.Provider

// setKeys leaves only the named key variables set, each to "key-of-" and its name.
func setKeys(t *testing.T, names string) {
	t.Helper()
	for _, name := range append(catalog.KeyVariables(), "AWS_REGION", "AZURE_OPENAI_ENDPOINT") {
		t.Setenv(name, "")
	}
	for name := range strings.FieldsSeq(names) {
		t.Setenv(name+"_API_KEY", "key-of-"+name)
	}
}

func TestChoosingModels(t *testing.T) {
	lab := providers{"lab": {BaseURL: "http://lab.example.com/v1"}}
	const sonnet, haiku = "anthropic:claude-sonnet-5-5", "anthropic:claude-haiku-5-5"
	for _, test := range []struct {
		keys                           string
		providers                      providers
		model, classifier, chat, judge string
	}{
		{keys: "ANTHROPIC OPENAI", chat: sonnet, judge: haiku},
		{keys: "OPENAI", chat: "openai:gpt-5.4", judge: "openai:gpt-5.4-mini"},
		{keys: "OPENAI", providers: providers{"ollama": {}}, chat: "ollama:qwen3:8b"},
		{keys: "ANTHROPIC", model: "claude-haiku", chat: haiku},
		{keys: "CARAPACE_LLM", model: " Sonnet ", chat: sonnet, judge: haiku},
		{keys: "ANTHROPIC", model: "Anthropic: haiku", chat: haiku},
		{keys: "ANTHROPIC", model: "anthropic/claude-x", chat: "anthropic:claude-x", judge: haiku},
		{keys: "ANTHROPIC OPENAI", model: "o3", classifier: "haiku", chat: "openai:o3", judge: haiku},
		{keys: "OPENAI", model: "gpt-oss:20b", chat: "ollama:gpt-oss:20b"},
		{model: "qwen3:8b", classifier: "gemma3", chat: "ollama:qwen3:8b", judge: "ollama:gemma3"},
		{model: "ollama/qwen3:8b", chat: "ollama:qwen3:8b"},
		{keys: "OPENAI", providers: lab, model: "chat", classifier: "judge", chat: "lab:chat", judge: "lab:judge"},
		{keys: "GOOGLE", chat: "gemini:gemini-3.5-flash"},
		{keys: "GROQ DEEPSEEK OLLAMA", chat: "deepseek:deepseek-v4-pro", judge: "deepseek:deepseek-v4-flash"},
		{keys: "XAI", model: "Grok:grok-4", chat: "xai:grok-4"},
		{keys: "OPENROUTER", model: "anthropic/claude-x", classifier: "google/gemma", chat: "openrouter:anthropic/claude-x", judge: "openrouter:google/gemma"},
		{keys: "MISTRAL", model: "mistral:7b", classifier: "mistral:codestral", chat: "ollama:mistral:7b", judge: "mistral:codestral"},
		{model: "llama.cpp:any", classifier: "mistral", chat: "llamacpp:any", judge: "llamacpp:mistral"},
		{providers: providers{"kimi": lab["lab"]}, model: "moonshot:k", chat: "kimi:k"},
		{model: "custom:http://lab.example.com:9000/v1#qwen3:8b", classifier: "custom:small", chat: "custom:qwen3:8b", judge: "custom:small"},
		{providers: lab, model: "gpt-4o", chat: "lab:gpt-4o"},
		{providers: lab, model: "anthropic/claude-x", chat: "lab:anthropic/claude-x"},
		{providers: lab, model: "lab/maker/big:free", chat: "lab:maker/big:free"},
		{providers: providers{"openai": lab["lab"]}, model: "openai:qwen", chat: "openai:qwen"},
	} {
		setKeys(t, test.keys)
		cfg := &config.Config{Providers: test.providers, Agent: config.Agent{Model: test.model, ClassifierModel: test.classifier}}
		chat, err := catalog.Chat(cfg)
		require.NoError(t, err, test.model)
		require.Equal(t, test.chat, chat.Name())
		judge, err := catalog.Judge(cfg)
		require.NoError(t, err, test.model)
		if test.judge == "" {
			test.judge = test.chat
		}
		require.Equal(t, test.judge, judge.Name())
	}
}

func TestMissingSetupSaysWhatToSet(t *testing.T) {
	setKeys(t, "")
	for want, cfg := range map[string]config.Config{
		"Set ANTHROPIC_API_KEY or OPENAI_API_KEY": {},
		"Set OPENAI_API_KEY":                      {Agent: config.Agent{Model: "gpt-4o"}},
		"Set AWS_REGION":                          {Agent: config.Agent{Model: "aws-bedrock:x"}},
		"Set GROQ_API_KEY":                        {Agent: config.Agent{Model: "groq:x"}},
		"#MODEL":                                  {Agent: config.Agent{Model: "custom:http://lab.example.com"}},
		"add providers.antropic":                  {Agent: config.Agent{Model: "antropic:claude-x"}},
		"PROVIDER:mystery":                        {Agent: config.Agent{Model: "mystery"}},
		`agent.model to "lab:MODEL"`:              {Providers: providers{"lab": {}}},
		"providers.lab.base_url":                  {Providers: providers{"lab": {}}, Agent: config.Agent{Model: "lab:chat"}},
		"providers.openai.api_key cannot be read": {Providers: providers{"openai": {APIKey: config.NewSecret("env:OPENAI_API_KEY")}}},
	} {
		_, err := catalog.Chat(&cfg)
		require.ErrorContains(t, err, want)
		require.Equal(t, domain.Unavailable, domain.CodeOf(err))
		require.Empty(t, catalog.List(&cfg))
	}
}

func TestEachProviderGetsOnlyItsOwnKey(t *testing.T) {
	setKeys(t, "OPENAI CARAPACE_LLM")
	script := scripted.New(scripted.Steps(scripted.Say("Hi")))
	server := httptest.NewServer(script)
	defer server.Close()
	cfg := &config.Config{Agent: config.Agent{Model: "main:chat"}, Providers: providers{
		"main": {BaseURL: server.URL}, "other": {BaseURL: server.URL}, "openai": {BaseURL: server.URL},
		"own": {BaseURL: server.URL, Dialect: "anthropic", APIKey: config.NewSecret("literal")},
	}}
	for name, want := range map[string]string{
		"main:x": "Bearer key-of-CARAPACE_LLM", "other:x": "", "openai:x": "Bearer key-of-OPENAI", "own:x": "literal",
	} {
		model, err := catalog.Resolve(cfg, name)
		require.NoError(t, err)
		_, err = model.Generate(t.Context(), llm.Request{}, nil)
		require.NoError(t, err)
		sent := script.Requests()
		header := sent[len(sent)-1].Header
		require.Equal(t, want, header.Get("Authorization")+header.Get("X-Api-Key"), name)
	}
}

func TestListNamesEachUsableModelOnce(t *testing.T) {
	setKeys(t, "OPENAI")
	require.Equal(t,
		[]catalog.Entry{{Provider: "ollama", ID: "qwen3:8b"}, {Provider: "openai", ID: "gpt-5.4"}, {Provider: "openai", ID: "gpt-5.4-mini"}},
		catalog.List(&config.Config{Agent: config.Agent{Model: "qwen3:8b"}}))
}

func TestEveryProviderIsDocumentedAndSendsItsKey(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/models.md")
	require.NoError(t, err)
	sent := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent <- r
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	paths := map[string]string{
		"anthropic": "/v1/messages", "ollama": "/api/chat", "perplexity": "/chat/completions",
		"azure": "/openai/v1/chat/completions", "bedrock": "/openai/v1/chat/completions",
	}
	for _, p := range catalog.Describe(&config.Config{}) {
		cfg := &config.Config{Providers: providers{p.Name: {BaseURL: server.URL}}}
		for _, name := range append([]string{p.Name}, p.OtherNames...) {
			for _, key := range p.KeyVariables {
				require.Contains(t, string(manual), "`"+name+"`")
				require.Contains(t, string(manual), "`"+key+"`")
				setKeys(t, "")
				t.Setenv(key, "the-key")
				model, err := catalog.Resolve(cfg, name+":some-model")
				require.NoError(t, err, name)
				_, err = model.Generate(t.Context(), llm.Request{}, nil)
				require.ErrorContains(t, err, "HTTP 503")
				request, want := <-sent, [2]string{"Bearer the-key", ""}
				if key == "ANTHROPIC_API_KEY" {
					want = [2]string{"", "the-key"}
				}
				require.Equal(t, want, [2]string{request.Header.Get("Authorization"), request.Header.Get("X-Api-Key")}, key)
				require.Equal(t, cmp.Or(paths[p.Name], "/v1/chat/completions"), request.URL.Path)
				require.Equal(t, "holdfast", request.UserAgent())
				require.Empty(t, request.Header.Get("Anthropic-Beta"))
			}
		}
	}
}

func TestGeminiAndBedrockSpeakTheirOwnDialectsWhenAsked(t *testing.T) {
	setKeys(t, "GEMINI BEDROCK")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Goog-Api-Key") == "key-of-GEMINI" || r.Header.Get("Authorization") == "Bearer key-of-BEDROCK" {
			http.Error(w, "at "+r.URL.Path, http.StatusTeapot)
		}
	}))
	defer server.Close()
	for name, want := range map[string]string{"gemini": "at /v1beta/models/x:streamGenerateContent", "bedrock": "at /model/x/converse-stream"} {
		model, err := catalog.Resolve(&config.Config{Providers: providers{name: {Dialect: name, BaseURL: server.URL}}}, name+":x")
		require.NoError(t, err)
		require.ErrorContains(t, catalog.Try(t.Context(), model), want)
	}

	setKeys(t, "")
	t.Setenv("AWS_REGION", "eu-west-3")
	_, err := catalog.Resolve(&config.Config{}, "bedrock:x")
	require.ErrorContains(t, err, "needs an API key", "a chat cannot reach for the machine's AWS credentials")
	_, err = catalog.Resolve(&config.Config{Providers: providers{"bedrock": {Dialect: "bedrock"}}}, "bedrock:x")
	require.NoError(t, err)
}

func TestOnlyTheConfigGivesACustomAddress(t *testing.T) {
	setKeys(t, "CUSTOM")
	for _, own := range []string{"", "custom:http://lab.example.com#chat"} {
		_, err := catalog.Resolve(&config.Config{Agent: config.Agent{Model: own}}, "custom:http://other.example.com#chat")
		require.ErrorContains(t, err, "only from config.yaml")
	}
}

func TestOnlyTheChatModelHasFallbacks(t *testing.T) {
	setKeys(t, "OPENAI")
	cfg := &config.Config{Agent: config.Agent{Model: "gpt", FallbackModels: []string{"sonnet", "openai:gpt-5.4", "gpt-mini"}}}
	for name, want := range map[string]string{"": "openai:gpt-5.4 openai:gpt-5.4-mini", "gpt": "openai:gpt-5.4 openai:gpt-5.4-mini", "qwen3:8b": "ollama:qwen3:8b"} {
		models, unusable := catalog.Chain(cfg, name)
		var names []string
		for _, model := range models {
			names = append(names, model.Name())
		}
		require.Equal(t, want, strings.Join(names, " "))
		require.Len(t, unusable, len(models)-1, "sonnet has no key")
	}
}
