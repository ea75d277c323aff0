package api_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/api"
	"holdfast/api/auth"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

func says(text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
}

func gateway(ready bool, problems ...domain.Problem) http.Handler {
	return api.New(api.Options{
		Auth: auth.New(auth.Options{OwnerToken: "secret"}),
		Config: func() *config.Config {
			return &config.Config{Gateway: config.Gateway{AllowedHosts: []string{"Agent.example.com:443"}}}
		},
		REST: says("rest"), Gateway: says("socket"), TemporalUI: says("temporal"),
		Routes:  map[string]http.Handler{"/webhooks/{source}": says("hook")},
		Health:  func(context.Context) (bool, []domain.Problem) { return ready, problems },
		Version: "1.2.3", Clients: func() int { return 0 },
	})
}

func get(handler http.Handler, url string, header http.Header) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	request.Header = header
	handler.ServeHTTP(response, request)
	return response
}

func TestRequestsReachTheirPart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		url    string
		header http.Header
		status int
		says   string
	}{
		{"http://localhost/", nil, 200, "holdfast chat"},
		{"http://localhost/", http.Header{"Upgrade": {"websocket"}}, 200, "socket"},
		{"http://[::1]:18789/ws", nil, 200, "socket"},
		{"http://192.0.2.7:18789/api/v1/runs", nil, 200, "rest"},
		{"http://agent.EXAMPLE.com.:8443/openapi.json", nil, 200, "rest"},
		{"http://localhost/temporal/x", nil, 401, "holdfast open"},
		{"http://localhost/temporal/x", http.Header{"Authorization": {"Bearer secret"}}, 200, "temporal"},
		{"http://localhost:1/api/v1/runs", http.Header{"Origin": {"http://localhost:1"}}, 200, "rest"},
		{"http://localhost:1/api/v1/runs", http.Header{"Origin": {"http://localhost:2"}}, 403, "may not use this gateway"},
		{"http://localhost/ws", http.Header{"Origin": {"null"}}, 403, "may not use this gateway"},
		{"http://localhost/nothing", nil, 404, "/openapi.json"},
		{"http://other.example.com/webhooks/github", nil, 200, "hook"},
		{"http://other.example.com/health", nil, 200, `{"ok":true,`},
		{"http://other.example.com/", nil, 403, "gateway.allowed_hosts"},
		{"http://localhost.example.com/api/v1/runs", nil, 403, "gateway.allowed_hosts"},
		{"http://other.example.com/webhooks/../api/v1/runs", nil, 403, "gateway.allowed_hosts"},
	} {
		response := get(gateway(true), c.url, c.header)
		require.Equal(t, c.status, response.Code, c.url)
		require.Contains(t, response.Body.String(), c.says, c.url)
	}
}

func TestHealthNamesWhatIsDegradedAndNoMore(t *testing.T) {
	t.Parallel()
	problem := domain.Problem{Component: "model", Message: "private detail"}
	require.JSONEq(t, `{"ok":true,"degraded":["model"],"status":"ok","protocol":3}`, get(gateway(true, problem, problem), "/health", nil).Body.String())
	starting := get(gateway(false), "/health", nil)
	require.Equal(t, http.StatusServiceUnavailable, starting.Code)
	require.JSONEq(t, `{"ok":false,"status":"unavailable","protocol":3}`, starting.Body.String())
}

func TestHealthGivesItsParticularsOnlyToAnAdmin(t *testing.T) {
	t.Parallel()
	for token, more := range map[string]string{"secret": `,"version":"1.2.3","ws_clients":0`, "wrong": ""} {
		response := get(gateway(true), "/health", http.Header{"Authorization": {"Bearer " + token}})
		require.Equal(t, http.StatusOK, response.Code)
		require.JSONEq(t, `{"ok":true,"status":"ok","protocol":3`+more+`}`, response.Body.String())
	}
}
