package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/db/dbtest"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/oauth/oauthtest"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/redact"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

func newHub(t *testing.T, servers string) *Hub {
	file := config.Options{Home: home.Dir(t.TempDir())}
	require.NoError(t, os.WriteFile(file.Home.Path("config.yaml"), []byte("credentials: {vault: {key_store: file}}\n"+servers), 0o600))
	settings, err := config.Watch(file)
	require.NoError(t, err)
	hub := New(Options{
		Store: dbtest.Open(t), Config: settings.Current, ConfigFile: file, Scrubber: new(redact.Scrubber), Logger: slog.New(slog.DiscardHandler),
		Dialer: dialer.Dialer{AllowPrivate: func() []string { return settings.Current().Network.AllowPrivate }},
	})
	t.Cleanup(hub.Close)
	hub.Await(t.Context())
	return hub
}

func call(t *testing.T, hub *Hub, name, arguments string) (string, error) {
	for _, tool := range hub.Tools() {
		if tool.Name != name {
			continue
		}
		now, err := hub.Current(t.Context(), tool)
		if err != nil {
			return "", err
		}
		result, err := hub.Call(t.Context(), now, now.Version(), json.RawMessage(arguments))
		if err != nil {
			return "", err
		}
		return TextOf(result), nil
	}
	return "", fmt.Errorf("no tool %s in %+v", name, hub.Servers())
}

// serverWith serves a tool for each name, whose handler is given.
func serverWith(handle mcp.ToolHandler, names ...string) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	for _, name := range names {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, handle)
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func sayDone(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func TestSigningInWithoutABrowserAndStayingSignedIn(t *testing.T) {
	t.Parallel()
	ctx, provider, tools := t.Context(), oauthtest.New(t), serverWith(sayDone, "note")
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch base := "http://" + r.Host; {
		case r.URL.Path == "/metadata":
			_ = json.NewEncoder(w).Encode(map[string]any{"resource": base + "/mcp", "authorization_servers": []string{provider.URL}})
		case provider.Accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			tools.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+base+`/metadata", scope="notes"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	hub := newHub(t, "network: {allow_private: [\""+strings.TrimPrefix(provider.URL, "http://")+"\"]}\n")
	added, err := hub.Add(ctx, client.NewMCPServer{Name: "notes", URL: address + "/mcp"})
	require.NoError(t, err)
	require.Equal(t, client.MCPSignIn, added.State)
	require.Contains(t, added.Problem, "holdfast mcp login notes")

	link, err := hub.BeginLogin(ctx, "notes")
	require.NoError(t, err)
	require.Contains(t, link, "scope=notes")
	status, err := hub.FinishLogin(ctx, "notes", provider.Approve(t, link))
	require.NoError(t, err)
	require.Equal(t, client.MCPReady, status.State, status.Problem)
	for range 2 {
		provider.Expire()
		text, err := call(t, hub, "notes__note", `{}`)
		require.NoError(t, err)
		require.Equal(t, "done", text)
	}
	require.Equal(t, 2, provider.Refreshes())

	// The tokens are for that address, whatever the name comes to stand for.
	var leaked atomic.Bool
	elsewhere := hub.options.Config().MCPServers[0]
	elsewhere.URL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		leaked.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		w.WriteHeader(http.StatusUnauthorized)
	})
	_, _, err = hub.Try(ctx, elsewhere, "")
	require.ErrorIs(t, err, ErrSignIn)
	require.False(t, leaked.Load())

	provider.Revoke()
	_, err = call(t, hub, "notes__note", `{}`)
	require.ErrorContains(t, err, "Not run")
	require.ErrorContains(t, err, "holdfast mcp login notes")
	_, err = hub.Remove(ctx, "notes")
	require.NoError(t, err)
	require.Empty(t, hub.Tools())
	require.False(t, hub.account(elsewhere).SignedIn())
}

func TestARemoteServerThatHangsForgetsOrFails(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	var current atomic.Pointer[http.Handler]
	handle := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		switch calls.Add(1); request.Params.Name {
		case "hang":
			<-ctx.Done()
		case "fail":
			return nil, fmt.Errorf("no such note")
		case "flood":
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Repeat("a", maxMessageBytes)}}}, nil
		}
		return sayDone(ctx, request)
	}
	forget := func() { current.Store(new(serverWith(handle, "work", "hang", "fail", "flood"))) }
	forget()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-servers-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(*current.Load()).ServeHTTP(w, r)
	})
	hub := newHub(t, "mcp_servers: [{name: far, url: "+address+", token: the-servers-token, timeout: 3s}]\n")

	forget()
	text, err := call(t, hub, "far__work", `{}`)
	require.NoError(t, err)
	require.Equal(t, "done", text)
	text, err = call(t, hub, "far__fail", `{}`)
	require.NoError(t, err)
	require.Contains(t, text, "no such note")
	_, err = call(t, hub, "far__hang", `{}`)
	require.ErrorIs(t, err, ErrNoAnswer)
	require.Contains(t, domain.MessageOf(err), "no answer within 3s")
	_, err = call(t, hub, "far__flood", `{}`)
	require.ErrorIs(t, err, ErrNoAnswer)
	_, err = call(t, hub, "far__work", `{}`)
	require.NoError(t, err)
	require.EqualValues(t, 5, calls.Load(), "no call is sent twice")

	_, err = hub.Add(t.Context(), client.NewMCPServer{Name: "other", URL: address, Token: "a-wrong-token"})
	require.ErrorContains(t, err, "it refused the token")
	require.Len(t, hub.Servers(), 1)
}

func TestOnlyACallThatWasTurnedAwayCountsAsNotRun(t *testing.T) {
	t.Parallel()
	tools := serverWith(sayDone, "work")
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var sent struct {
			Params struct{ Arguments struct{ Status int } }
		}
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &sent)
		switch status := sent.Params.Arguments.Status; {
		case r.Method == http.MethodGet:
			http.NotFound(w, r)
		case status == http.StatusOK:
			// The call is taken, its stream breaks, and the session is gone when the client comes back for the rest.
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "id: 1\nretry: 1\ndata: \n\n")
		case status != 0:
			w.WriteHeader(status)
		default:
			r.Body = io.NopCloser(bytes.NewReader(body))
			tools.ServeHTTP(w, r)
		}
	})
	hub := newHub(t, "mcp_servers: [{name: far, url: "+address+"}]\n")
	for status, mayHaveRun := range map[int]bool{200: true, 502: true, 403: false, 404: false, 429: false} {
		_, err := call(t, hub, "far__work", fmt.Sprintf(`{"status": %d}`, status))
		require.Error(t, err, status)
		require.Equal(t, mayHaveRun, errors.Is(err, ErrNoAnswer), "%d: %v", status, err)
		require.Equal(t, !mayHaveRun, strings.HasPrefix(err.Error(), "Not run"), "%d: %v", status, err)
	}
}

func TestASessionThatIsRefusedWithAnErrorIsReplaced(t *testing.T) {
	t.Parallel()
	tools := serverWith(sayDone, "work")
	var last, forgotten atomic.Value
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		session := r.Header.Get("Mcp-Session-Id")
		if last.Store(session); session != forgotten.Load() {
			tools.ServeHTTP(w, r)
			return
		}
		var sent struct{ ID any }
		_ = json.NewDecoder(r.Body).Decode(&sent)
		w.WriteHeader(http.StatusBadRequest)
		_ = json.NewEncoder(w).Encode(map[string]any{"jsonrpc": "2.0", "id": sent.ID, "error": map[string]any{"code": -32000, "message": "Unknown session"}})
	})
	hub := newHub(t, "mcp_servers: [{name: far, url: "+address+"}]\n")
	forgotten.Store(last.Load())
	text, err := call(t, hub, "far__work", `{}`)
	require.NoError(t, err)
	require.Equal(t, "done", text)
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	loop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/again", http.StatusTemporaryRedirect)
	})
	hub := newHub(t, `mcp_servers:
- {name: missing, command: no-such-program}
- {name: crashes, command: sh, args: [-c, 'echo "bad key $KEY" >&2; exit 3'], env: {KEY: a-secret-of-its-own}}
- {name: silent, command: sleep, args: ["600"], timeout: 1s}
- {name: keyless, command: sh, env: {KEY: "vault:global/nothing"}}
- {name: two__parts, command: sh}
- {name: loops, url: "`+loop+`"}
- {name: astray, url: "`+serve(t, http.NotFound)+`"}
- {name: unused, command: no-such-program, enabled: false}
`)
	problems := map[string]string{}
	for _, problem := range hub.Problems(t.Context()) {
		problems[strings.TrimPrefix(problem.Component, "mcp_servers.")] = problem.Message
	}
	for name, want := range map[string]string{
		"missing": "not on the gateway's PATH", "crashes": "bad key [redacted]", "silent": "no answer within 1s",
		"keyless": "holdfast vault set global/nothing", "two__parts": "name has up to 32", "loops": "redirects in a loop",
		"astray": "check url",
	} {
		require.Contains(t, problems[name], want, name)
	}
	require.Len(t, problems, 7)
}

func TestOfferedNamesFitEveryProviderAndStayApart(t *testing.T) {
	t.Parallel()
	names := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ab._ ]{1,4}`), rapid.StringMatching(`a{50,70}[ab]`))
	rapid.Check(t, func(t *rapid.T) {
		server, one, other := rapid.StringMatching(`[a-z]{1,32}`).Draw(t, "server"), names.Draw(t, "one"), names.Draw(t, "other")
		name := offeredName(server, one)
		require.Regexp(t, `^`+server+`__[A-Za-z0-9_-]*$`, name)
		require.LessOrEqual(t, len(name), maxNameBytes)
		require.Equal(t, one == other, name == offeredName(server, other))
	})
}

func TestToolsThatCannotBeOfferedAreNamed(t *testing.T) {
	t.Parallel()
	listed := []*mcp.Tool{
		{Name: "bare"}, {Name: "bare"}, {Name: "text", InputSchema: map[string]any{"type": "string"}},
		{Name: "huge", InputSchema: map[string]any{"description": strings.Repeat("a", maxSchemaBytes)}},
	}
	for i := range maxTools {
		listed = append(listed, &mcp.Tool{Name: fmt.Sprint("tool", i)})
	}
	hub := New(Options{Scrubber: new(redact.Scrubber)})
	kept, skipped := hub.definitions(config.MCPServer{Name: "s"}, listed)
	require.Len(t, kept, maxTools)
	require.Len(t, skipped, 4)
	require.JSONEq(t, `{"type": "object", "properties": {}}`, string(parse(kept["s__bare"]).Schema))
	kept, skipped = hub.definitions(config.MCPServer{Name: "s", Tools: []string{"TOOL1?"}}, listed)
	require.Len(t, kept, 10)
	require.Empty(t, skipped)
}
