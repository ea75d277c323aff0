package importer

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
)

func TestARunningOpenClawIsFoundWhereverItsPortIsWritten(t *testing.T) {
	t.Parallel()
	serve := func(handler http.HandlerFunc) (port string) {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return strings.TrimPrefix(server.URL, "http://127.0.0.1:")
	}
	other := serve(http.NotFound)
	running := serve(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.Write(r.Context(), websocket.MessageText, []byte(`{"event":"connect.challenge"}`))
			_ = socket.Close(websocket.StatusNormalClosure, "")
		}
	})
	at := func(port string) string { return "{gateway: {port: " + port + "}}" }
	for name, files := range map[string]map[string]string{
		"the config":      {"openclaw.json": at(running)},
		"its former name": {"clawdbot.json": at(running)},
		"after a comment": {"openclaw.json": "// " + at(other) + "\n" + at(running)},
		"an include":      {"openclaw.json": "// " + at(other) + "\n{$include: './part.json5'}", "part.json5": at(running)},
		"a variable":      {"openclaw.json": at(other), ".env": "OPENCLAW_GATEWAY_PORT=" + running},
		"stopped":         {"openclaw.json": at(other)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files["workspace/HEARTBEAT.md"] = "- Check the mail.\n"
			target := newTarget(t)
			imported(t, target, "openclaw", folderWith(t, files))
			if err := CheckSourceStopped(t.Context(), target.Home); name == "stopped" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "still answers at 127.0.0.1:"+running)
			}
		})
	}
}
