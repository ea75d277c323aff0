package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

func TestANewcomerMovesInBeforeTheFirstStart(t *testing.T) {
	t.Parallel()
	openClaw := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = socket.Write(r.Context(), websocket.MessageText, []byte(`{"event":"connect.challenge"}`))
			_ = socket.Close(websocket.StatusNormalClosure, "")
		}
	}))
	defer openClaw.Close()
	from := t.TempDir()
	for name, content := range map[string]string{
		"openclaw.json":                      "{gateway: {port: " + strings.TrimPrefix(openClaw.URL, "http://127.0.0.1:") + "}} // JSON5",
		"workspace/SOUL.md":                  "Speak like a lighthouse keeper.",
		"cron/jobs.json":                     `{"jobs":[{"id":"a","name":"morning","schedule":{"kind":"cron","expr":"0 7 1 1 *"},"payload":{"kind":"agentTurn","message":"Brief me."}}]}`,
		"agents/main/sessions/sessions.json": `{"agent:main:main":{"sessionId":"s"}}`,
		"agents/main/sessions/s.jsonl":       `{"id":"1","timestamp":"2026-02-18T12:00:00.000Z","message":{"role":"user","content":"My cat is Miso."}}` + "\n" + `{"id":"2","parentId":"1","message":{"role":"assistant","content":"Noted."}}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(from, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(from, name), []byte(content), 0o600))
	}
	gw := gatewaytest.Prepare(t, gatewaytest.Options{Files: gatewaytest.NoRules(), Model: func(request scripted.Request) scripted.Reply {
		if request.Step() > 0 {
			return scripted.Say("Saved.")
		}
		return scripted.Call("write_file", map[string]string{"path": "cat.txt", "content": "Miso"})
	}})
	cli := cliOf(t, gw)
	require.Regexp(t, `(?s)waiting +conversation +main.*holdfast serve`, cli("import", "openclaw", "--from", from))

	gw.Start()
	require.Regexp(t, `morning.*paused|paused.*morning`, cli("cron", "list"))
	run := gw.Send("main", "Write down my cat's name.")
	gw.Approve(gw.WaitForApproval(run.ID).ID) // With no rules, only the history's labels can ask.
	require.Equal(t, "Saved.", gw.Reply(run.ID))
	asked := gw.Chats("Write down")[0]
	require.Regexp(t, `^My cat is Miso\.\s+\[Sent \w+ 2026-02-1`, asked.Messages[0].Text())
	require.Contains(t, asked.System, "lighthouse keeper")

	require.Regexp(t, `unchanged +job +morning\nunchanged +conversation +main`, cli("import", "openclaw", "--from", from))
	status, answer := gw.HTTP("POST", "/api/v1/imports/resume", "", "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(t, 409, status)
	require.Contains(t, answer, "OpenClaw still answers")
	require.Regexp(t, `resumed +job +morning`, cli("import", "resume", "--force"))
	require.Contains(t, cli("import", "resume"), "No import has left anything paused")
	cli("journal", "verify")
	status, answer = gw.HTTP("POST", "/api/v1/imports", `{"source":"openclaw","from":"`+t.TempDir()+`"}`, "Authorization", "Bearer "+gatewaytest.Token, "Content-Type", "application/json")
	require.Equal(t, 404, status, answer)
}
