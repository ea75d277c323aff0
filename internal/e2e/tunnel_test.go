package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
)

func TestATunnelExposesOnlyWebhooksAndIsNeverTrustedAsLocal(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.Prepare(t, gatewaytest.Options{Files: gatewaytest.NoRules()})
	gw.Write("tunnel.sh", `cd "$(dirname "$0")"; trap 'touch ended; exit' TERM; echo "http://$1" > entrance; echo "up at https://agent.example.net"; sleep 600 & wait`)
	configure := func(expose string) {
		gw.Configure(`
gateway: {auth: {mode: none}}
sandbox: {tier: rlimits}
webhooks: {sources: [{name: ci, auth: none, instructions: Look.}]}
tunnel: {provider: custom, expose: ` + expose + `, custom: {start_command: "sh '` + gw.Home.Path("tunnel.sh") + `' {host}:{port}"}}`)
	}
	start := func() (entrance string) {
		gw.Start()
		gw.Eventually("the tunnel is up", func() bool {
			status, err := gw.Client.Status(t.Context())
			return err == nil && status.Tunnel.URL == "https://agent.example.net"
		})
		text, err := os.ReadFile(gw.Home.Path("entrance"))
		require.NoError(t, err)
		return strings.TrimSpace(string(text))
	}
	ask := func(method, url, host, token string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(`{"message": "hi"}`))
		require.NoError(t, err)
		if request.Host = host; token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		body, _ := io.ReadAll(response.Body)
		require.NoError(t, response.Body.Close())
		return response.StatusCode, string(body)
	}
	answers := func(want int, method, url, host, token string) {
		t.Helper()
		got, body := ask(method, url, host, token)
		require.Equal(t, want, got, "%s: %s", url, body)
	}

	configure("webhooks")
	entrance := start()
	answers(http.StatusOK, "GET", gw.URL+"/api/v1/runs", "", "")
	answers(http.StatusAccepted, "POST", entrance+"/webhooks/ci", "agent.example.net", "")
	answers(http.StatusUnauthorized, "POST", entrance+"/webhook", "", "")
	for _, path := range []string{"/", "/ws", "/health", "/api/v1/runs", "/temporal/", "/webhooks/../api/v1/runs", "/webhooks/%2e%2e/api/v1/runs"} {
		answers(http.StatusNotFound, "GET", entrance+path, "", gatewaytest.Token)
	}
	_, body := ask("POST", entrance+"/channels/whatsapp/webhook", "agent.example.net", "")
	require.NotContains(t, body, "Only webhooks")
	for _, command := range []string{"status", "webhooks"} {
		out, problems, err := gw.CLI(command)
		require.NoError(t, err, problems)
		require.Contains(t, out, "https://agent.example.net/webhooks/ci")
	}
	out, problems, err := gw.CLI("doctor")
	require.NoError(t, err, out+problems)
	require.Contains(t, out, "lab:chat answers")
	status, findings := gw.HTTP("POST", "/api/v1/doctor", "", "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(t, http.StatusOK, status, findings)
	require.Regexp(t, `(?s)lab:chat answers.*https://agent.example.net`, findings)
	out, _, _ = gw.CLI("logs", "tunnel")
	require.Contains(t, out, "up at")

	gw.Crash()
	gw.Eventually("the tunnel's program ends with a killed gateway", func() bool {
		_, err := os.Stat(gw.Home.Path("ended"))
		return err == nil
	})
	configure("everything")
	entrance = start()
	answers(http.StatusUnauthorized, "GET", entrance+"/api/v1/runs", "", "")
	answers(http.StatusOK, "GET", entrance+"/api/v1/runs", "agent.example.net", gatewaytest.Token)

	gw.Crash()
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	configure("webhooks, port: " + taken.URL[strings.LastIndex(taken.URL, ":")+1:])
	gw.Start()
	degraded, err := gw.Client.Status(t.Context())
	require.NoError(t, err)
	require.Contains(t, degraded.Tunnel.Problem, "tunnel.port")
	require.Empty(t, degraded.Tunnel.URL)
}
