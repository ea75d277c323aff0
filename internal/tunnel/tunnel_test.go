package tunnel_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast/internal/config"
	"holdfast/internal/redact"
	"holdfast/internal/tunnel"
)

const token = "made-up-tunnel-token-0123"

// standIn puts a program on the PATH that records how it was called, and returns a reader of that record.
func standIn(t *testing.T, name, script string) func() string {
	folder := t.TempDir()
	record := filepath.Join(folder, "record")
	script = "#!/bin/sh\nrecord='" + record + "'\necho \"$* | $TUNNEL_TOKEN$NGROK_AUTHTOKEN$OPENAI_API_KEY\" >> \"$record\"\n" + script
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(script), 0o700))
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	return func() string {
		text, _ := os.ReadFile(record)
		return string(text)
	}
}

func run(t *testing.T, settings config.Tunnel, tick time.Duration) *tunnel.Tunnel {
	scrubber := new(redact.Scrubber)
	scrubber.Add(token)
	running := tunnel.New(tunnel.Options{
		Settings: settings, Target: "127.0.0.1:4000", GatewayPort: 4001, Output: io.Discard, Scrubber: scrubber, Logger: slog.New(slog.DiscardHandler), Tick: tick,
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		running.Run(ctx)
	}()
	t.Cleanup(func() {
		cancel()
		<-ended
	})
	<-running.Settled()
	return running
}

func TestEachProgramsAddressIsFound(t *testing.T) {
	named := config.Tunnel{Provider: "cloudflare", PublicURL: "https://hooks.example.com", Cloudflare: config.CloudflareTunnel{Token: config.NewSecret(token)}}
	for name, c := range map[string]struct {
		settings                            config.Tunnel
		program, prints, called, url, fault string
	}{
		"quick tunnel": {
			settings: config.Tunnel{Provider: "cloudflare"}, program: "cloudflared", called: "tunnel --no-autoupdate --url http://127.0.0.1:4000 | \n",
			prints: "INF subject to the terms (https://www.cloudflare.com/website-terms/)\nERR Post \"https://api.trycloudflare.com/tunnel\": EOF\n" +
				"INF |  https://some-made-up-words.trycloudflare.com   |",
			url: "https://some-made-up-words.trycloudflare.com",
		},
		"named tunnel": {
			settings: named, program: "cloudflared", called: "tunnel --no-autoupdate run --url http://127.0.0.1:4000 | " + token + "\n",
			prints: "INF Registered tunnel connection connIndex=0 protocol=quic", url: "https://hooks.example.com",
		},
		"named tunnel that bypasses the listener": {
			settings: named, program: "cloudflared", fault: "change it to http://127.0.0.1:4000",
			prints: `INF Updated to new configuration config="{\"ingress\":[{\"service\":\"http://localhost:4001\"}]}" version=2`,
		},
		"funnel": {
			settings: config.Tunnel{Provider: "tailscale", Tailscale: config.TailscaleTunnel{Funnel: true}}, program: "tailscale", called: "funnel http://127.0.0.1:4000 | \n",
			prints: "To enable, visit:\n\n   https://login.tailscale.com/f/funnel?node=n1\nSuccess.\nAvailable on the internet:\n\nhttps://box.tail12.ts.net/\n|-- proxy http://127.0.0.1:4000",
			url:    "https://box.tail12.ts.net",
		},
		"ngrok": {
			settings: config.Tunnel{Provider: "ngrok", Ngrok: config.NgrokTunnel{AuthToken: config.NewSecret(token), Domain: "mine.ngrok.app"}}, program: "ngrok",
			called: "http 127.0.0.1:4000 --log stdout --log-format logfmt --inspect=false --domain=mine.ngrok.app | " + token + "\n",
			prints: `lvl=info msg="started tunnel" obj=tunnels name=command_line addr=http://127.0.0.1:4000 url=https://mine.ngrok.app`, url: "https://mine.ngrok.app",
		},
		"custom": {
			settings: config.Tunnel{Provider: "custom", Custom: config.CustomTunnel{StartCommand: "mine --to '{host}:{port}'", URLPattern: "example.net"}}, program: "mine",
			prints: "docs at https://example.org\nhttp://localhost:4000 -> https://abc.example.net.", url: "https://abc.example.net",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OPENAI_API_KEY", "not for a vendor's program")
			calls := standIn(t, c.program, "cat >&2 <<'END'\n"+c.prints+"\nEND\nexec sleep 600")
			state := run(t, c.settings, time.Minute).State()
			require.Equal(t, c.url, state.URL)
			require.Contains(t, state.Problem, c.fault)
			if c.called != "" {
				require.Equal(t, c.called, calls())
			}
		})
	}
}

func TestAFailureIsExplainedWithoutTheToken(t *testing.T) {
	standIn(t, "ngrok", `echo "ERR_NGROK_107 the authtoken $NGROK_AUTHTOKEN is invalid"; exit 1`)
	problem := run(t, config.Tunnel{Provider: "ngrok", Ngrok: config.NgrokTunnel{AuthToken: config.NewSecret(token)}}, time.Minute).State().Problem
	require.Contains(t, problem, "ERR_NGROK_107")
	require.NotContains(t, problem, token)
	require.ErrorContains(t, tunnel.Check(config.Tunnel{Provider: "custom", Custom: config.CustomTunnel{StartCommand: "no-such-tunnel"}}), "not on the PATH")
}

func TestAProgramThatEndsFallsSilentOrTurnsUnhealthyIsStartedAgain(t *testing.T) {
	unwell := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(unwell.Close)
	for script, healthURL := range map[string]string{"exit 0": "", "exec sleep 600": "", "echo https://a.example.net; exec sleep 600": unwell.URL} {
		t.Run(script, func(t *testing.T) {
			calls := standIn(t, "mine", script)
			run(t, config.Tunnel{Provider: "custom", Custom: config.CustomTunnel{StartCommand: "mine", HealthURL: healthURL}}, 3*time.Millisecond)
			require.EventuallyWithT(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, strings.Count(calls(), "\n"), 2) }, time.Minute, 10*time.Millisecond)
		})
	}
}
