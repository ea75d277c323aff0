package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/activities/guard"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/scripted"
)

// guardedCalls has a call of every tool, and says whether it writes or reaches out.
var guardedCalls = map[string]struct {
	arguments string
	acts      bool
}{
	"read_file":         {`{"path": "a.txt"}`, false},
	"list_files":        {`{"path": "."}`, false},
	"search_files":      {`{"query": "a"}`, false},
	"write_file":        {`{"path": "a.txt", "content": "a"}`, true},
	"edit_file":         {`{"path": "/memory/CORE.md", "old_text": "soon", "new_text": "later"}`, true},
	"web_fetch":         {`{"url": "http://127.0.0.1/"}`, true},
	"web_search":        {`{"query": "a"}`, true},
	"http_request":      {`{"url": "http://127.0.0.1/"}`, true},
	"browser_navigate":  {`{"url": "http://127.0.0.1/"}`, true},
	"mail_search":       {`{}`, false},
	"mail_read":         {`{"id": "home:1:1:INBOX"}`, false},
	"mail_send":         {`{"to": ["bob@example.com"], "subject": "a", "body": "a"}`, true},
	"calendar_events":   {`{}`, false},
	"execute_command":   {`{"command": "touch a"}`, true},
	"activate_skill":    {`{"name": "notes"}`, false},
	"run_skill":         {`{"skill": "notes", "command": "touch a"}`, true},
	"write_skill":       {`{"name": "new", "files": [{"path": "SKILL.md", "content": "---\nname: new\ndescription: New.\n---\n"}]}`, true},
	"request_approval":  {`{"steps": [{"tool": "list_files"}]}`, false},
	"schedule_job":      {`{"when": "in 20m", "reminder": "Stretch."}`, true},
	"read_webhook_body": {`{}`, false},
	"memory_store":      {`{"key": "a", "content": "a"}`, true},
	"memory_forget":     {`{"key": "old"}`, true},
	"memory_recall":     {`{"query": "a"}`, false},
	"show_ui":           {`{"surface": "a", "ops": []}`, false},
	"composio_list":     {`{}`, true},
	"composio_connect":  {`{"toolkit": "gmail"}`, true},
	"composio_execute":  {`{"action": "GMAIL_SEND_EMAIL"}`, true},
	"list_jobs":         {`{}`, false},
	"bash":              {`{"command": "touch a"}`, true},
	"terminal":          {`{"action": "create"}`, true},
	"background":        {`{"action": "start", "command": "touch a"}`, true},
	"remove_job":        {`{"id": "yearly"}`, true},
	"delegate":          {`{"task": "Rest."}`, false},
	"run_space":         {`{"goal": "Rest.", "tasks": [{"id": "a", "task": "Rest."}]}`, false},
	"read_space":        {`{"space": "a"}`, false},
	"ask_user":          {`{"question": "Why?"}`, false},
	"sleep":             {`{"until": "in 1h"}`, false},
	"request_network":   {`{"host": "api.example.com"}`, true},

	"mail_save_attachment": {`{"id": "home:1:1:INBOX", "attachment": 1, "path": "b.txt"}`, true},
}

func TestTheGuardCoversEveryTool(t *testing.T) {
	t.Parallel()
	names := slices.Sorted(maps.Keys(guardedCalls))
	asking := func(tools ...string) string {
		return "agent: {require_approval: [" + strings.Join(tools, ", ") + "]}\n" +
			`web: {search: {provider: searxng, base_url: "http://127.0.0.1"}}` + "\n" + `browser: {allowed_domains: [127.0.0.1], command: "true", no_sandbox: true}` + "\n" +
			`accounts: {home: {address: ada@example.org, password: never-used, imap: 127.0.0.1, smtp: 127.0.0.1, caldav: "http://127.0.0.1"}}` + "\n" +
			`composio: {api_key: never-used-since-each-call-is-denied, base_url: "http://composio.invalid"}` + "\n" +
			`webhooks: {sources: [{name: any, auth: hmac-sha256, secret: "env:HOOK_SECRET", instructions: Go on., tools: [` + strings.Join(names, ", ") + "]}]}\n" +
			`channels: {cron: {jobs: [{id: yearly, schedule: "0 9 1 1 *", instructions: Say hello., enabled: false}]}}`
	}
	g := gatewaytest.New(t, gatewaytest.Options{
		Config: asking(names...), Env: []string{"HOOK_SECRET=" + hookSecret},
		Files: map[string]string{"memory/CORE.md": "- **old**: Gone soon.\n", "rules.yaml": "rules: []\n", "skills/notes/SKILL.md": "---\nname: notes\ndescription: Takes notes.\n---\nWrite.\n"},
		Model: func(request scripted.Request) scripted.Reply {
			tool := strings.TrimPrefix(regexp.MustCompile(`CALL \w+`).FindString(request.LastUser()), "CALL ")
			if call, found := guardedCalls[tool]; found && request.Step() == 0 {
				return scripted.Call(tool, call.arguments)
			}
			return scripted.Say("Done.")
		},
	})
	g.Ask("main", "Which tools are there?")
	inChat := g.Chats("Which tools")[0].Tools

	for tool, call := range guardedCalls {
		var run domain.RunID
		var err error
		if slices.Contains(inChat, tool) {
			run = g.Send(tool, "CALL "+tool).ID
		} else if tool == "show_ui" {
			var sent client.Run
			sent, err = client.Call[client.Run](t.Context(), g.Client, client.Request{
				Method: http.MethodPost, Path: "/runs", Header: map[string]string{"X-Holdfast-Console": "1"}, Body: client.NewRun{Conversation: tool, Message: "CALL " + tool},
			})
			require.NoError(t, err)
			run = sent.ID
		} else {
			run, err = postHook(t.Context(), http.DefaultClient, g.URL+"/webhooks/any", hookSecret, tool, `{"text": "CALL `+tool+`"}`)
			require.NoError(t, err)
		}
		_, err = g.Client.Decide(t.Context(), g.WaitForApproval(run).ID, client.Decision{Decision: client.Deny})
		require.NoError(t, err)
		g.Reply(run)
		require.Empty(t, g.Steps(run, domain.StepEffectClaimed), tool)
		classified, err := domain.DataOf[domain.Classified](g.Steps(run, domain.StepClassified)[0])
		require.NoError(t, err)
		require.Equal(t, call.acts, classified.Classification.Writes || classified.Classification.Outbound, tool)
		if tool == "request_approval" || !slices.Contains(inChat, tool) {
			continue
		}
		explained, err := g.Client.Explain(t.Context(), domain.Scenario{
			Labels: []domain.LabelKind{domain.Untrusted, domain.Sensitive},
			Calls:  []domain.TrialCall{{Tool: tool, Arguments: json.RawMessage(call.arguments)}},
		})
		require.NoError(t, err)
		onFloor := slices.ContainsFunc(explained.Calls[0].Findings, func(finding domain.Finding) bool { return finding.Rule == guard.RuleFloor })
		require.Equal(t, call.acts, onFloor, tool)
	}

	// The complaint about an unknown name lists the whole registry, whichever runs each tool is offered to.
	g.Configure(asking("zzzzzzzzzzzz"))
	var complaint []string
	g.Eventually("the unknown tool is reported", func() bool {
		_, status := g.HTTP(http.MethodGet, "/api/v1/status", "", "Authorization", "Bearer "+gatewaytest.Token)
		complaint = regexp.MustCompile(`would never ask: expected one of ([^"]+)`).FindStringSubmatch(status)
		return complaint != nil
	})
	// These need an open page, which TestTheWebAndTheBrowser has.
	names = append(names, "browser_read", "browser_click", "browser_type", "browser_screenshot")
	// No model is offered a client's question; TestAClientsQuestionIsAnApproval has that.
	// The owner is never offered set_profile, so TestAHouseholdSharesOneGateway takes it through the guard.
	// send_message needs a channel, and TestAJobAsksOnTelegram has one.
	names = append(names, "send_message")
	// These need a paired node, which TestANodeOnAnotherMachine has.
	names = append(names, "node_list", "node_run", "node_read", "node_write")
	// Only a space's tasks are offered write_space; TestATeamWorksToAPlan has that.
	require.ElementsMatch(t, append(names, domain.ClientQuestionTool, "set_profile", "write_space"), strings.Split(complaint[1], ", "), "give each new tool an entry in guardedCalls")
}
