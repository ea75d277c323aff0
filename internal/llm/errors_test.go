package llm_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/openai"
	"holdfast/internal/llm/wire"
	"holdfast/internal/scripted"
)

func TestRefusalsSayWhatToDo(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		reply              scripted.Reply
		want               string
		retryable, tooLong bool
	}{
		{reply: scripted.Fail(401, "Incorrect key sk-made***6789"), want: "lab refused the API key (HTTP 401). Fix LAB_KEY."},
		{reply: scripted.Reply{Status: 400, Body: `[{"error":{"message":"API key not valid"}}]`}, want: "Fix LAB_KEY"},
		{reply: scripted.Fail(404, "model: chat"), want: `lab has no model "chat"`},
		{reply: scripted.Reply{Status: 404, Body: `{"error":"model 'chat' not found"}`}, want: "download the model"},
		{reply: scripted.Reply{Status: 404, Body: "404 page not found"}, want: "providers.lab.base_url"},
		{reply: scripted.Fail(400, "prompt is too long: 9 tokens > 8"), want: "too long for lab:chat", tooLong: true},
		{reply: scripted.Fail(400, "no such\nparameter"), want: "(HTTP 400): no such parameter."},
		{reply: scripted.Fail(400, "bad signature"), want: "bad signature"},
		{reply: scripted.Reply{Status: 429, Body: `{"error":{"message":"Pay","code":"insufficient_quota"}}`}, want: "out of credit"},
		{reply: scripted.Reply{Status: 429, RetryAfter: 2 * time.Second}, want: "limiting requests", retryable: true},
		{reply: scripted.Fail(529, "Overloaded"), want: "(HTTP 529): Overloaded", retryable: true},
		{reply: scripted.Reply{Status: 502, Body: "<html>Bad gateway</html>"}, want: "(HTTP 502). Try", retryable: true},
		{reply: scripted.Fail(500, strings.Repeat("é", 9000)), want: "é…", retryable: true},
	} {
		model := script(test.reply)
		failed := failure(t, openai.New(serve(t, model)))
		require.Contains(t, failed.Error(), test.want)
		require.Equal(t, test.retryable, failed.Retryable, test.want)
		require.Equal(t, test.tooLong, failed.ContextTooLong, test.want)
		require.Equal(t, test.reply.Status, failed.Status)
		require.Equal(t, test.reply.RetryAfter, failed.RetryAfter)
		require.Len(t, model.Requests(), 1)
	}
}

func TestErrorsHoldNoSecrets(t *testing.T) {
	t.Parallel()
	echo := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, `{"error":"saw %s %s %s for ada with hunter2"}`, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key")+r.Header.Get("X-Goog-Api-Key"), r.URL)
		}
	}
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	each(t, allDialects, func(t *testing.T, dialect newModel) {
		for _, handler := range []http.HandlerFunc{echo(200), echo(400), echo(401), echo(403), echo(500), hangUp} {
			endpoint := serve(t, handler)
			endpoint.BaseURL = strings.Replace(endpoint.BaseURL, "//", "//ada:hunter2@", 1) + "?token=query%2Fsecret"
			message := failure(t, dialect(endpoint)).Error()
			require.Contains(t, message, "lab")
			for _, secret := range []string{testKey, "ada", "hunter2", "YWRhOmh1bnRlcjI", "token=", "secret"} {
				require.NotContains(t, message, secret)
			}
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	endpoint := serve(t, answer(""))
	endpoint.Key = "one\ntwo"
	require.Contains(t, failure(t, openai.New(endpoint)).Message, "line break or control character in it. Fix LAB_KEY")
	require.Equal(t, "The address of lab is not an http:// or https:// URL. Fix providers.lab.base_url.",
		failure(t, openai.New(wire.Endpoint{Provider: "lab", BaseURL: "://ada:hunter2@"})).Message)
}

func TestRedirectsStayOnTheConfiguredServer(t *testing.T) {
	t.Parallel()
	var reached atomic.Bool
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	away := serve(t, http.RedirectHandler(elsewhere.BaseURL, http.StatusTemporaryRedirect))
	require.Contains(t, failure(t, anthropic.New(away)).Message, "redirected")
	require.False(t, reached.Load())

	routes := http.NewServeMux()
	routes.Handle("/old/", http.RedirectHandler("/v1/messages", http.StatusPermanentRedirect))
	routes.Handle("/v1/", script(scripted.Say("Hi")))
	moved := serve(t, routes)
	moved.BaseURL += "/old"
	got, err := anthropic.New(moved).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.Equal(t, "Hi", got.Message.Text())
}
