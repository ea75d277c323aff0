package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/prereq"
	"holdfast/internal/scripted"
	"holdfast/internal/vault"
)

const gitHubToken = "github_pat_made-up-0123456789"

// fakeGitHub has the REST API's "Create an issue comment". It never answers a comment on issue 8.
type fakeGitHub struct {
	mu       sync.Mutex
	comments []string
}

func (f *fakeGitHub) posted() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.comments
}

func (f *fakeGitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	body := gjson.GetBytes(raw, "body")
	status, answer := http.StatusCreated, args{"id": 1, "body": body.String(), "user": args{"login": "triage-agent"}}
	switch {
	case r.UserAgent() == "":
		status, answer = http.StatusForbidden, args{"message": "A User-Agent header is required"}
	case r.Header.Get("Authorization") != "Bearer "+gitHubToken:
		status, answer = http.StatusUnauthorized, args{"message": "Bad credentials"}
	case body.Type != gjson.String:
		status, answer = http.StatusUnprocessableEntity, args{"message": "Validation Failed"}
	default:
		f.mu.Lock()
		f.comments = append(f.comments, body.String())
		f.mu.Unlock()
	}
	if r.PathValue("number") == "8" {
		<-r.Context().Done()
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func TestAGitHubIssueGetsOneComment(t *testing.T) {
	t.Parallel()
	github, mux := new(fakeGitHub), http.NewServeMux()
	mux.Handle("POST /repos/ada/shop/issues/{number}/comments", github)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	comment := "Thanks for the report. " + strings.Repeat("It needs a closer look. ", 200) + "Which version do you run?"
	gw := gatewaytest.Prepare(t, gatewaytest.Options{
		Env: []string{"HOOK_SECRET=" + hookSecret},
		Model: func(request scripted.Request) scripted.Reply {
			number := "7"
			if strings.Contains(request.LastUser(), "Second issue") {
				number = "8"
			}
			return callThenQuote(scripted.Call("http_request", args{
				"method": "POST", "url": server.URL + "/repos/ada/shop/issues/" + number + "/comments", "credential": "github",
				"headers": args{"Accept": "application/vnd.github+json"}, "body": fmt.Sprintf(`{"body": %q}`, comment),
			}))(request)
		},
		Config: fmt.Sprintf(`
network: {allow_private: [%[1]q]}
web: {credentials: [{name: github, vault_path: global/github-token, hosts: [%[1]q]}]}
webhooks:
  sources:
    - name: github
      auth: github
      secret: env:HOOK_SECRET
      tools: [http_request]
      instructions: Answer with one comment.
      conversation: "{{repository.full_name}}-{{issue.number}}"
      filter:
        include: [{events: [issues.opened, issue_comment.created]}]`, host),
	})
	_, err := vault.Vault{Home: gw.Home, KeyStore: vault.InFile}.Set(vault.Ref{Scope: vault.Global, Key: "github-token"}, gitHubToken)
	require.NoError(t, err)
	gw.Start()
	deliver := func(id string, number int, title, comment string) domain.RunID {
		event, payload := "issues", args{"action": "opened", "issue": args{"number": number, "title": title}, "repository": args{"full_name": "Ada/Shop"}}
		if comment != "" {
			event, payload["action"], payload["comment"] = "issue_comment", "created", args{"body": comment}
		}
		body, _ := json.Marshal(payload)
		run, err := postEvent(t.Context(), http.DefaultClient, gw.URL+"/webhooks/github", hookSecret, id, event, string(body))
		require.NoError(t, err)
		return run
	}

	run := deliver("1", 7, "It crashes", "")
	ask := gw.WaitForApproval(run)
	for _, shown := range []string{comment, "POST " + server.URL + "/repos/ada/shop/issues/7/comments", "application/vnd.github+json", "global/github-token"} {
		require.Contains(t, ask.Prompt, shown)
	}
	gw.Restart()
	require.Empty(t, github.posted())
	gw.Approve(ask.ID)
	require.Contains(t, gw.Reply(run), "HTTP 201 Created")
	require.Equal(t, run, deliver("1", 7, "It crashes", ""), "a redelivery")
	require.Empty(t, deliver("2", 7, "It crashes", comment), "the echo")
	require.Equal(t, []string{comment}, github.posted())

	// Somebody else's comment does start a run, and a denial posts nothing.
	run = deliver("3", 7, "It crashes", "Version 2.")
	_, err = gw.Client.Decide(t.Context(), gw.WaitForApproval(run).ID, client.Decision{Decision: client.Deny})
	require.NoError(t, err)
	gw.Reply(run)

	// A crash between GitHub's taking a comment and its answer.
	run = deliver("4", 8, "Second issue", "")
	gw.Approve(gw.WaitForApproval(run).ID)
	gw.Eventually("the second comment arrives", func() bool { return len(github.posted()) == 2 })
	require.Empty(t, deliver("5", 8, "Second issue", comment), "an echo that comes before the answer")
	gw.Restart()
	require.Contains(t, gw.Reply(run), "Outcome unknown")
	require.Len(t, github.posted(), 2)
	for _, request := range gw.Model.Requests() {
		require.NotContains(t, string(request.Body), gitHubToken)
	}
}

func TestTheWebAndTheBrowser(t *testing.T) {
	t.Parallel()
	prereq.Chromium(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<html><h1>Tea</h1><input name=kind><button onclick="this.textContent = 'Bought'">Buy</button>`)
	}))
	t.Cleanup(site.Close)
	gw := gatewaytest.New(t, gatewaytest.Options{
		Files: map[string]string{"workspace/list.txt": "milk\n", "workspace/.env": "PIN=4711\n"},
		Config: fmt.Sprintf(`
agent: {require_approval: [write_file]}
network: {allow_private: [%[1]q]}
browser: {allowed_domains: [%[1]q], no_sandbox: true}`, site.Listener.Addr()),
		Model: func(request scripted.Request) scripted.Reply {
			line, _, _ := strings.Cut(request.LastUser(), "\n")
			if tool, arguments, _ := strings.Cut(line, " "); json.Valid([]byte(arguments)) {
				return callThenQuote(scripted.Call(tool, arguments))(request)
			}
			return scripted.Say("Seen.")
		},
	})
	approved := func(conversation, message string, shown ...string) string {
		t.Helper()
		run := gw.Send(conversation, message).ID
		ask := gw.WaitForApproval(run)
		for _, text := range shown {
			require.Contains(t, ask.Prompt, text)
		}
		gw.Approve(ask.ID)
		return gw.Reply(run)
	}
	address := fmt.Sprintf(` {"url": %q}`, site.URL)

	approved("files", `edit_file {"path": "list.txt", "old_text": "milk", "new_text": "tea"}`, "-milk\n+tea", "require_approval")
	require.Equal(t, "tea\n", gw.Read("workspace/list.txt"))
	require.Contains(t, gw.Ask("files", "web_fetch"+address), "# Tea")
	require.Contains(t, gw.Ask("files", `edit_file {"path": ".env", "old_text": "PIN=1", "new_text": ""}`), "does not occur")
	approved("files", "web_fetch"+address, "untrusted-and-sensitive")

	require.Contains(t, gw.Ask("main", "browser_navigate"+address), `[2: button "Buy"]`)
	require.Contains(t, approved("main", `browser_type {"ref": 1, "text": "green"}`, `type into the text "kind"`), `= "green"`)
	require.Contains(t, approved("main", `browser_click {"ref": 2}`, `click the button "Buy"`), "Bought")
	require.Contains(t, gw.Ask("main", "browser_read {}"), "Bought")
	require.Equal(t, "Seen.", gw.Ask("main", "browser_screenshot {}"))
	require.Contains(t, string(gw.Chats("belong to the tool results")[0].Body), "data:image/jpeg;base64,/9j/")

	// The page that an approval was for does not outlive a crash, and the profile does not outlive its conversation.
	run := gw.Send("main", `browser_click {"ref": 2}`).ID
	ask := gw.WaitForApproval(run)
	gw.Restart()
	gw.Approve(ask.ID)
	require.Contains(t, gw.Reply(run), "No page is open")
	require.Contains(t, gw.Ask("main", "browser_navigate"+address), `"Buy"`)
	_, problems, err := gw.CLI("conversations", "delete", "main")
	require.NoError(t, err, problems)
	left, err := os.ReadDir(gw.Home.BrowserProfiles())
	require.NoError(t, err)
	require.Empty(t, left)
}
