package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
)

// plumbingEmbeddings is an embeddings endpoint for which a text is about plumbing or about nothing in common with any other.
func plumbingEmbeddings(t *testing.T, notesSeen *atomic.Int32) string {
	var others atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		var data []any
		for i, text := range request.Input {
			vector, axis := make([]float32, 256), 1+others.Add(1)%255
			if strings.Contains(text, "Acme") {
				notesSeen.Add(1)
			}
			if strings.Contains(text, "plumber") || strings.Contains(text, "leak") {
				axis = 0
			}
			vector[axis] = 1
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestRecall(t *testing.T) {
	t.Parallel()
	var notesSeen atomic.Int32
	g := gatewaytest.New(t, gatewaytest.Options{
		Model: callAndQuote, Env: []string{"HOLDFAST_MEMORY__SEARCH__ENABLED=true", "HOOK_SECRET=" + hookSecret},
		Files: map[string]string{"memory/topics/house.md": "Our plumber is Acme.", "memory/topics/health.md": "Allergic to penicillin."},
		Config: fmt.Sprintf("memory: {search: {provider: openai, base_url: %q}}\n", plumbingEmbeddings(t, &notesSeen)) +
			"guard: {sensitive_paths: [/memory/topics/health.md]}\n" +
			`webhooks: {sources: [{name: any, auth: hmac-sha256, secret: "env:HOOK_SECRET", instructions: Triage it., tools: [memory_recall]}]}`,
	})
	cli := cliOf(t, g)
	sent := func(conversation, message string) string {
		g.Ask(conversation, message)
		return string(g.Chats(message)[0].Body)
	}

	require.Regexp(t, `Vectors:? +2, by text-embedding-3-small`, cli("memory", "reindex"))
	g.Restart()
	require.Contains(t, cli("memory", "search", "leak"), "Acme")
	require.EqualValues(t, 1, notesSeen.Load(), "a restart embeds nothing again")

	// What was recalled stays as it was, and is not repeated.
	require.Contains(t, sent("house", "The sink has a leak"), "Our plumber is Acme.")
	require.NotContains(t, g.Chats("The sink has a leak")[0].System, "Acme")
	require.Equal(t, 1, strings.Count(sent("house", "Another leak"), "Our plumber is Acme."))
	g.Write("memory/topics/house.md", "Sold.")
	require.Contains(t, sent("house", "Thanks"), "Our plumber is Acme.")
	require.NotContains(t, g.Ask("house", "/session"), "health.md")

	hook, err := postHook(t.Context(), http.DefaultClient, g.URL+"/webhooks/any", hookSecret, "1", `{"text": "outside penicillin"}`)
	require.NoError(t, err)
	g.Reply(hook)
	require.NotContains(t, string(g.Chats("outside penicillin")[0].Body), "Allergic")
	require.Contains(t, sent("doctor", "Is penicillin fine on Tuesday?"), "Allergic")
	require.Contains(t, g.Ask("doctor", "/session"), "health.md")

	// The user finds all that was said; the agent, nothing from a labelled conversation.
	require.Contains(t, cli("memory", "search", "--conversations", "tuesday"), "user: Is penicillin fine")
	found := g.Ask("past", `memory_recall {"query": "sink tuesday", "conversations": true}`)
	require.Contains(t, found, "The sink has a leak")
	require.NotContains(t, found, "penicillin")
	cli("journal", "erase", "--conversation", "doctor")
	require.NotContains(t, cli("memory", "search", "--conversations", "tuesday"), "penicillin")
}
