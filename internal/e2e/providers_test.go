package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

const overloadInStream = `data: {"type":"message_start","message":{"usage":{"input_tokens":1}}}

data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}

`

// faultyModel has the fault that a word of the message names. Its outage lasts until back is set.
func faultyModel(back *atomic.Bool) *scripted.Model {
	overloaded := scripted.Fail(529, "overloaded")
	onPrimary := func(reply scripted.Reply, spare ...scripted.Reply) script {
		return func(request scripted.Request) scripted.Reply {
			if request.Model == "first" {
				return reply
			}
			return scripted.Steps(spare...)(request)
		}
	}
	scripts := map[string]script{
		"OVERLOADED": onPrimary(overloaded, scripted.Call("list_files", nil), scripted.Say("From the spare.")),
		"MIDSTREAM":  onPrimary(scripted.Reply{Status: http.StatusOK, Body: overloadInStream}, scripted.Say("From the spare.")),
		"LIMITED":    inTurn(scripted.Reply{Status: 429, RetryAfter: 2 * time.Second}, scripted.Say("After the wait.")),
		"DOWN":       onPrimary(overloaded, scripted.Fail(503, "resting")),
		"REFUSED":    scripted.Steps(scripted.Fail(400, "not valid")),
		"OUTAGE": func(request scripted.Request) scripted.Reply {
			if request.Model == "first" {
				return scripted.Fail(400, "not valid")
			} else if !back.Load() {
				return overloaded
			}
			return scripted.Say("Back again.")
		},
		"REPEAT": scripted.Steps(scripted.Call("list_files", nil)),
		"VARY": func(request scripted.Request) scripted.Reply {
			return scripted.Call("read_file", args{"path": fmt.Sprintf("%d.txt", request.Step())})
		},
		"LEAK": callThenQuote(scripted.Call("read_file", args{"path": "token.txt"})),
	}
	return scripted.New(func(request scripted.Request) scripted.Reply {
		for word, play := range scripts {
			if strings.Contains(request.LastUser(), word) {
				return play(request)
			}
		}
		return scripted.Say("Hello.")
	})
}

func TestProviderFaultsAndRunawayTurns(t *testing.T) {
	t.Parallel()
	const token = "test-oauth-token-0123456789"
	var back atomic.Bool
	model := faultyModel(&back)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	settings := func(agent string) string {
		return fmt.Sprintf(`
providers: {anthropic: {base_url: %q}}
agent: {model: "anthropic:first", fallback_models: ["custom:%[1]s/v1#spare"], %s}
prices: [{model: "anthropic:first", input: 1, output: 1}]
webhooks: {sources: [{name: alerts, auth: hmac-sha256, secret: %s, instructions: OUTAGE}, {name: bad, auth: hmac-sha256, secret: %[3]s, instructions: REFUSED}]}`,
			server.URL, agent, hookSecret)
	}
	gw := gatewaytest.New(t, gatewaytest.Options{Config: settings("max_steps: 12"), Files: gatewaytest.NoRules(), Env: []string{"ANTHROPIC_OAUTH_TOKEN=" + token}})
	gw.Model = model
	asked := func(word string) (models string) {
		for _, request := range gw.Chats(word) {
			models += request.Model + " "
		}
		return strings.TrimSpace(models)
	}
	failure := func(t *testing.T, id domain.RunID) string {
		run := gw.Finish(id)
		require.Equal(t, domain.RunFailed, run.State)
		return run.Error
	}
	hook := func(t *testing.T, source, id string) domain.RunID {
		run, err := postHook(t.Context(), http.DefaultClient, gw.URL+"/webhooks/"+source, hookSecret, id, fmt.Sprintf(`{"id":%q}`, id))
		require.NoError(t, err)
		return run
	}
	// These all wait out retries, so they do it side by side.
	runs := map[string]domain.RunID{"OUTAGE": hook(t, "alerts", "1")}
	for _, word := range []string{"OVERLOADED", "MIDSTREAM", "LIMITED", "DOWN", "REPEAT", "VARY"} {
		runs[word] = gw.Send(word, word).ID
	}

	t.Run("the fallback answers and keeps the turn", func(t *testing.T) {
		require.Equal(t, "From the spare.", gw.Reply(runs["OVERLOADED"]))
		require.Equal(t, "first first first first spare spare", asked("OVERLOADED"))
		require.Empty(t, gw.Chats("OVERLOADED")[4].Header.Get("Authorization"), "the token goes to its own provider alone")
		gw.Ask("OVERLOADED", "a fresh turn")
		require.Equal(t, "first", asked("a fresh turn"))
	})
	t.Run("an overload inside a stream", func(t *testing.T) {
		require.Equal(t, "From the spare.", gw.Reply(runs["MIDSTREAM"]))
		require.Equal(t, "first first first first spare", asked("MIDSTREAM"))
	})
	t.Run("Retry-After", func(t *testing.T) {
		require.Equal(t, "After the wait.", gw.Reply(runs["LIMITED"]))
		require.Equal(t, "first first", asked("LIMITED"))
		require.Contains(t, string(gw.Steps(runs["LIMITED"], domain.StepModelRetry)[0].Data), "in 2s")
	})
	t.Run("a chat gets one error naming each", func(t *testing.T) {
		require.Regexp(t, `^No model could answer.\n- anthropic:first: .*529.*\n- custom:spare: .*503.*$`, failure(t, runs["DOWN"]))
	})
	t.Run("a loop is cut, and endless variety meets the step cap", func(t *testing.T) {
		require.Contains(t, failure(t, runs["REPEAT"]), "I repeated list_files 8 times")
		require.Len(t, gw.Chats("REPEAT"), 8)
		require.Equal(t, "Hello.", gw.Ask("REPEAT", "and now?"))
		require.Contains(t, failure(t, runs["VARY"]), "agent.max_steps")
	})
	t.Run("a refusal is not waited on", func(t *testing.T) {
		require.Contains(t, failure(t, hook(t, "bad", "2")), "HTTP 400")
		require.Equal(t, "first spare", asked("REFUSED"))
	})
	t.Run("the token is a plain bearer token, and stays secret", func(t *testing.T) {
		gw.Write("workspace/token.txt", "it is "+token)
		reply := gw.Ask("LEAK", "LEAK")
		require.Contains(t, reply, "it is ")
		require.NotContains(t, reply, token)
		require.Equal(t, "Bearer "+token, gw.Chats("LEAK")[0].Header.Get("Authorization"))
	})
	t.Run("the command line", func(t *testing.T) { modelsAreListedAndTried(t, gw, server.URL) })
	t.Run("a webhook waits through a crash", func(t *testing.T) {
		gw.Eventually("a second round", func() bool { return len(gw.Steps(runs["OUTAGE"], domain.StepModelRetry)) > 5 })
		gw.Crash()
		back.Store(true)
		gw.Configure(settings("max_cost_per_turn: 0.0001"))
		gw.Start()
		require.Equal(t, "Back again.", gw.Reply(runs["OUTAGE"]))
		require.Equal(t, 1, strings.Count(asked("OUTAGE"), "first"), "the crash did not reset the position")
	})
	t.Run("the wait has an end", func(t *testing.T) {
		back.Store(false)
		gw.Configure(settings("max_cost_per_turn: 0.0001, provider_wait: 8s"))
		require.Contains(t, failure(t, hook(t, "alerts", "3")), "custom:spare: custom is overloaded")
	})
	t.Run("the spend cap", func(t *testing.T) {
		require.Contains(t, failure(t, gw.Send("VARY", "VARY dearly").ID), "agent.max_cost_per_turn")
		require.Len(t, gw.Chats("dearly"), 1)
	})
}

func modelsAreListedAndTried(t *testing.T, gw *gatewaytest.Gateway, url string) {
	out, _, err := gw.CLI("models", "list")
	require.NoError(t, err)
	require.Regexp(t, `(?s)chat +anthropic:first\nfallback +custom:spare\n.*groq +no`, out)
	require.Contains(t, out, "custom:spare has no price, so agent.max_cost_per_turn cannot stop it")
	out, _, err = gw.CLI("models", "test")
	require.NoError(t, err)
	require.Regexp(t, `anthropic:first +ok.*\ncustom:spare +ok`, out)
	out, _, err = gw.CLI("models", "test", "custom:"+url+"/elsewhere#x")
	require.Error(t, err)
	require.Contains(t, out, "only from config.yaml")
}
