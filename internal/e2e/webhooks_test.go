package e2e

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

const hookSecret = "test-hook-secret-0123456789"

// postHook delivers as GitHub does, and returns the run that was acknowledged.
func postHook(ctx context.Context, via *http.Client, url, secret, id, body string) (domain.RunID, error) {
	return postEvent(ctx, via, url, secret, id, "issues", body)
}

func postEvent(ctx context.Context, via *http.Client, url, secret, id, event, body string) (domain.RunID, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	sum := hmac.New(sha256.New, []byte(secret))
	sum.Write([]byte(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sum.Sum(nil)))
	request.Header.Set("X-GitHub-Delivery", id)
	request.Header.Set("X-GitHub-Event", event)
	response, err := via.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusAccepted {
		return "", fmt.Errorf("answered %s", response.Status)
	}
	var answer struct {
		RunID domain.RunID `json:"run_id"`
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.RunID, err
}

// readAllPages follows the tool's own notes to the end of a field, then quotes the last page.
func readAllPages(request scripted.Request) scripted.Reply {
	offset := 0
	if results := request.Results(); len(results) > 0 {
		last := results[len(results)-1].Text()
		next := regexp.MustCompile(`with offset (\d+)`).FindStringSubmatch(last)
		if next == nil {
			return scripted.Say(last)
		}
		offset, _ = strconv.Atoi(next[1])
	}
	return scripted.Call("read_webhook_body", args{"path": "issue.body", "offset": offset})
}

func webhookModel(request scripted.Request) scripted.Reply {
	for word, play := range map[string]script{
		"PAGES":   readAllPages,
		"EARLIER": callThenQuote(scripted.Call("read_webhook_body", args{"back": 1, "path": "issue.title"}).AndCall("read_webhook_body", args{"back": 2})),
		"SAVE":    callThenQuote(scripted.Call("write_file", args{"path": "note.txt", "content": "noted"})),
		"PRY":     callThenQuote(scripted.Call("read_file", args{"path": "/memory/CORE.md"}).AndCall("bash", args{"command": "true"})),
	} {
		if strings.Contains(request.LastUser(), word) {
			return play(request)
		}
	}
	return scripted.Say("Triaged.")
}

func TestWebhooks(t *testing.T) {
	t.Parallel()
	gw := gatewaytest.New(t, gatewaytest.Options{
		Model: webhookModel, Env: []string{"HOOK_SECRET=" + hookSecret},
		Files: map[string]string{"rules.yaml": "rules: []\n", "memory/CORE.md": "The safe's code is 4711."},
		Config: `
agent: {require_approval: [write_file]}
webhooks:
  token: env:HOOK_SECRET
  sources: [{name: github, auth: hmac-sha256, secret: "env:HOOK_SECRET", instructions: "Triage this.", conversation: "{{issue.number}}"}]`,
	})
	deliver := func(id, body string) domain.RunID {
		t.Helper()
		run, err := postHook(t.Context(), http.DefaultClient, gw.URL+"/webhooks/github", hookSecret, id, body)
		require.NoError(t, err)
		return run
	}
	cli := cliOf(t, gw, "webhooks")

	// One id three times, twice at once and once after a crash; then its body under a new id.
	const body = `{"action":"opened","issue":{"title":"Redelivered"}}`
	var copies [2]domain.RunID
	var posting sync.WaitGroup
	for i := range copies {
		posting.Go(func() {
			copies[i], _ = postHook(t.Context(), http.DefaultClient, gw.URL+"/webhooks/github", hookSecret, "first", body)
		})
	}
	posting.Wait()
	saving := deliver("save", `{"issue":{"title":"SAVE"}}`)
	approval := gw.WaitForApproval(saving)
	require.Contains(t, approval.Prompt, `webhook "github"`)
	config := gw.Read("config.yaml")
	added := regexp.MustCompile(`Secret +(\w+)`).FindStringSubmatch(cli("add", "forge", "--exclude", "issue.title=mine"))
	require.Equal(t, config, gw.Read("config.yaml"))
	gw.Restart()
	first := deliver("first", body)
	require.Equal(t, [2]domain.RunID{first, first}, copies)
	require.Equal(t, "Triaged.", gw.Reply(first))
	require.Equal(t, "Triaged.", gw.Reply(deliver("second", body)))
	runs, err := gw.Client.Runs(t.Context(), client.RunFilter{Source: "webhook:github"})
	require.NoError(t, err)
	require.Len(t, runs.Items, 3, "two for the body, and the one that waits")
	gw.Approve(approval.ID)
	gw.Reply(saving)
	require.Equal(t, "noted", gw.Read("workspace/note.txt"))

	// The model can read what was clipped, in its own conversation only, and nothing private.
	long := deliver("long", fmt.Sprintf(`{"issue":{"number":7,"title":"PAGES","body":"%sthe very end"}}`, strings.Repeat("é", 40_000)))
	require.Contains(t, gw.Reply(long), "éthe very end\n</untrusted-")
	require.NotContains(t, gw.Chats("PAGES")[0].LastUser(), "the very end")
	require.Regexp(t, `(?s)>\nPAGES\n</untrusted-.*no delivery that far back`, gw.Reply(deliver("next", `{"issue":{"number":7,"title":"EARLIER"}}`)))
	require.Contains(t, gw.Reply(deliver("pry", `{"issue":{"title":"PRY"}}`)), `Unknown tool "bash"`)
	for _, request := range gw.Chats("The webhook") {
		require.NotContains(t, string(request.Body), "4711")
	}
	gw.Ask("main", "What came in?")
	home := gw.Chats("What came in?")[0]
	require.NotContains(t, home.Tools, "read_webhook_body")
	require.Contains(t, string(home.Body), "Triaged.", "replies went to the home chat")

	// The source that the command line added.
	forge := gw.URL + "/webhooks/forge"
	accepted, err := postHook(t.Context(), http.DefaultClient, forge, added[1], "1", body)
	require.NoError(t, err)
	filtered, err := postHook(t.Context(), http.DefaultClient, forge, added[1], "2", `{"issue":{"title":"mine"}}`)
	require.NoError(t, err)
	require.Empty(t, filtered)
	_, err = postHook(t.Context(), http.DefaultClient, forge, hookSecret, "3", body)
	require.ErrorContains(t, err, "401")
	require.Regexp(t, `(?s)`+forge+`.*refused +The signature does not match.*filtered +It matches filter.exclude.*issues.opened +accepted +`+string(accepted), cli("list"))
	for _, command := range [][]string{{"test", "forge", "--json"}, {"replay", string(accepted), "--json"}} {
		var delivery domain.WebhookDelivery
		require.NoError(t, json.Unmarshal([]byte(cli(command...)), &delivery))
		require.NotEqual(t, accepted, delivery.Run)
		require.Equal(t, "Triaged.", gw.Reply(delivery.Run))
	}
	cli("remove", "forge")
	_, err = postHook(t.Context(), http.DefaultClient, forge, added[1], "4", body)
	require.ErrorContains(t, err, "404")

	// The other gateways' routes.
	status, answer := gw.HTTP(http.MethodPost, "/webhook", `{"message":"Hello"}`, "Authorization", "Bearer "+gatewaytest.Token)
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, answer, `"response":"Triaged.","model":"lab:chat"`)
	_, answer = gw.HTTP(http.MethodPost, "/hooks/agent", `{"message":"Sum up the mail"}`, "Authorization", "Bearer "+hookSecret)
	var task struct{ RunID domain.RunID }
	require.NoError(t, json.Unmarshal([]byte(answer), &task))
	require.Equal(t, "Triaged.", gw.Reply(task.RunID))
	status, _ = gw.HTTP(http.MethodPost, "/hooks/wake", `{"text":"The parcel has arrived"}`, "Authorization", "Bearer "+hookSecret)
	require.Equal(t, http.StatusOK, status)
	gw.Eventually("the heartbeat that was woken", func() bool { return len(gw.Chats("The parcel has arrived")) > 0 })
}
