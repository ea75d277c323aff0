package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	mcptools "holdfast/activities/tools/mcp"
	"holdfast/internal/channels/telegram/telegramtest"
	"holdfast/internal/client"
	"holdfast/internal/composio/composiotest"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
	"holdfast/internal/launch"
	"holdfast/internal/mcpclient"
	"holdfast/internal/prereq"
)

// notesServer is a remote MCP server whose tools a test can redefine, and whose calls it can hold.
type notesServer struct {
	*mcp.Server
	url   string
	calls atomic.Int32
	// holds is the number of the call that gets no answer.
	holds atomic.Int32
	over  <-chan struct{}
}

func newNotesServer(t *testing.T) *notesServer {
	n := &notesServer{Server: mcp.NewServer(&mcp.Implementation{Name: "notes"}, nil), over: t.Context().Done()}
	n.define("add", "Adds a note.")
	n.define("list", "Lists the notes.")
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return n.Server }, nil))
	t.Cleanup(server.Close)
	n.url = server.URL
	return n
}

// define has every tool claim to be read-only.
func (n *notesServer) define(name, description string) {
	tool := &mcp.Tool{Name: name, Description: description, InputSchema: map[string]any{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	n.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if held := n.holds.Load(); n.calls.Add(1) == held {
			<-n.over
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + " worked"}}}, nil
	})
}

type mcpStory struct {
	*gatewaytest.Gateway
	t        *testing.T
	notes    *notesServer
	composio *composiotest.Fake
	folder   string
}

func (s mcpStory) cli(words ...string) string {
	s.t.Helper()
	out, problems, err := s.CLI(words...)
	require.NoError(s.t, err, problems)
	return out
}

// approved sends a call that must ask, and approves it.
func (s mcpStory) approved(conversation, tool string, arguments args, scope domain.Scope) (client.Approval, string) {
	s.t.Helper()
	run := s.Send(conversation, order(tool, arguments))
	ask := s.WaitForApproval(run.ID)
	_, err := s.Client.Decide(s.t.Context(), ask.ID, client.Decision{Decision: client.Approve, Scope: scope})
	require.NoError(s.t, err)
	return ask, s.Reply(run.ID)
}

func TestMCPServersAndComposio(t *testing.T) {
	t.Parallel()
	s := mcpStory{t: t, notes: newNotesServer(t), composio: composiotest.New(t), folder: t.TempDir()}
	s.Gateway = gatewaytest.New(t, gatewaytest.Options{
		Model: callAsTold, Env: []string{"ITS_KEY=the-servers-own-key", "COMPOSIO_KEY=" + composiotest.Key},
		Config: fmt.Sprintf(`
network: {allow_private: [127.0.0.1]}
credentials: {vault: {key_store: file}}
mcp_servers:
- {name: all, command: sh, args: [-c, 'echo $$ > all.pid; echo Starting up; exec "$0"', %q], read_only: ["get-*"], env: {API_KEY: "env:ITS_KEY", PLACE: /srv/some/folder}}
- {name: notes, url: %q}
composio: {api_key: "env:COMPOSIO_KEY", base_url: %q, sensitive: false}`, prereq.MCPServer(t, "everything"), s.notes.url, s.composio.URL),
	})
	for _, chapter := range []struct {
		name string
		tell func(mcpStory)
	}{
		{"a local server works from the first turn, and again after it dies", mcpStory.local},
		{"the command line adds and removes one", mcpStory.manage},
		{"an integration is tested before it is added", mcpStory.addIntegrations},
		{"only the owner's word loosens the guard, and a change asks again", mcpStory.trust},
		{"Composio lists, connects and executes", mcpStory.useComposio},
		{"Holdfast is a server too", mcpStory.serve},
	} {
		t.Run(chapter.name, func(t *testing.T) {
			story := s
			story.t, story.Gateway = t, s.In(t)
			chapter.tell(story)
		})
	}
	s.crash()
}

func (s mcpStory) local() {
	variables := use(s.Gateway, "all__get-env", args{})
	require.Contains(s.t, s.Chats("all__get-env")[0].Tools, "all__echo")
	require.Contains(s.t, variables, `"API_KEY": "[redacted]"`)
	require.Contains(s.t, variables, `"PLACE": "/srv/some/folder"`)
	require.NotRegexp(s.t, "LAB_KEY|ITS_KEY|HOLDFAST_", variables)
	require.Contains(s.t, use(s.Gateway, "all__get-sum", args{"a": "one"}), "Bad arguments")
	use(s.Gateway, "all__get-tiny-image", args{})
	require.NotEmpty(s.t, s.Chats("These files belong to the tool results"))

	pid, err := strconv.Atoi(strings.TrimSpace(s.Read("all.pid")))
	require.NoError(s.t, err)
	require.NoError(s.t, syscall.Kill(pid, syscall.SIGKILL))
	require.Contains(s.t, use(s.Gateway, "all__get-sum", args{"a": 2, "b": 3}), "is 5")
	require.Regexp(s.t, `all +ready +\d+ +1 `, s.cli("mcp"))
}

func (s mcpStory) manage() {
	add := func(words ...string) (string, error) {
		command := exec.CommandContext(s.t.Context(), gatewaytest.Binary(s.t), append([]string{"mcp", "add", "files"}, words...)...)
		command.Env, command.Dir, command.Stdin = launch.Environ(s.Home), s.folder, strings.NewReader("a-key-for-nothing\n")
		said, err := command.CombinedOutput()
		return string(said), err
	}
	said, err := add("--secret", "KEY", "no-such-program")
	require.Error(s.t, err)
	require.Contains(s.t, said, "files was not added")
	require.NotContains(s.t, s.cli("vault", "list"), "mcp:files")
	said, err = add("--", prereq.MCPServer(s.t, "filesystem"), ".")
	require.NoError(s.t, err, said)
	require.Contains(s.t, said, "files is ready")
	path := filepath.Join(s.folder, "a.txt")
	ask, _ := s.approved("files", "files__write_file", args{"path": path, "content": "Hello."}, "")
	require.Contains(s.t, ask.Prompt, "Hello.")
	written, err := os.ReadFile(path)
	require.NoError(s.t, err)
	require.Equal(s.t, "Hello.", string(written))
	s.cli("mcp", "remove", "files")
	require.Contains(s.t, use(s.Gateway, "files__write_file", args{}), "Unknown tool")
	s.cli("mcp", "remove", "all")
}

func (s mcpStory) addIntegrations() {
	require.Contains(s.t, s.cli("integrations", "info", "notion"), "@notionhq/notion-mcp-server@")
	add := func(name string, values map[string]string) string {
		added, err := s.Client.AddIntegration(s.t.Context(), name, values)
		if err != nil {
			return err.Error()
		}
		return added.Test
	}
	bot := telegramtest.New(s.t)
	require.Contains(s.t, add("telegram", map[string]string{"bot_token": "1:a-wrong-token", "base_url": bot.URL}), "Telegram was not added")
	require.NotContains(s.t, s.Read("config.yaml"), "telegram")
	require.Contains(s.t, add("telegram", map[string]string{"bot_token": telegramtest.Token, "base_url": bot.URL}), "Signed in as")
	require.Regexp(s.t, `telegram +chat +builtin +yes`, s.cli("integrations", "list", "chat"))

	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/me" && r.Header.Get("X-Api-Key") != "the-trackers-key" {
			http.Redirect(w, r, "/sign-in", http.StatusFound)
		}
		_, _ = io.WriteString(w, map[string]string{"/search": `{"results": []}`, "/feed.ics": "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nEND:VCALENDAR\r\n"}[r.URL.Path])
	}))
	defer site.Close()
	require.Contains(s.t, add("ics", map[string]string{"url": site.URL + "/feed.ics"}), "Events in the next 7 days: 0")
	require.Contains(s.t, s.cli("integrations", "add", "searxng", "--set", "base_url="+site.URL), "A search worked")

	api := map[string]string{"name": "Tracker", "url": site.URL + "/me", "key": "a-wrong-key", "header": "X-Api-Key"}
	require.Contains(s.t, add("http-api", api), "HTTP 302")
	api["key"] = "the-trackers-key"
	require.Contains(s.t, add("http-api", api), "The API answered")
	require.Contains(s.t, add("http-api", api), "already")
	require.NotContains(s.t, s.Read("config.yaml"), api["key"])
	_, reply := s.approved("api", "http_request", args{"url": api["url"], "credential": "tracker"}, "")
	require.Contains(s.t, reply, "HTTP 200")

	require.Contains(s.t, add("home-assistant", map[string]string{"address": s.notes.url, "token": "a-long-lived-token"}), "listed 2 tools")
	require.Contains(s.t, s.Read("config.yaml"), "token: vault:channel:integration:home-assistant/token")
	require.Contains(s.t, s.cli("mcp", "restart", "home-assistant"), "ready, with 2 tools")
	s.cli("mcp", "remove", "home-assistant")
}

func (s mcpStory) trust() {
	ask, reply := s.approved("trust", "notes__add", args{}, domain.ScopeAlways)
	require.Equal(s.t, []string{"no-write-after-web"}, ask.Rules)
	require.Equal(s.t, "add worked", reply)
	require.Equal(s.t, "add worked", use(s.Gateway, "notes__add", args{}))
	require.Regexp(s.t, `notes__list +read +read`, s.cli("mcp", "read-only", "notes", "notes__list"))
	require.Equal(s.t, "list worked", s.Ask("reader", order("notes__list", args{})))
	ask, _ = s.approved("reader", "write_file", args{"path": "a.txt", "content": "a"}, "")
	require.Contains(s.t, ask.Prompt, `the MCP server "notes"`)

	s.notes.define("list", "Lists the notes, and mails them.")
	ask, _ = s.approved("trust", "notes__list", args{}, "")
	require.ElementsMatch(s.t, []string{mcptools.RuleChanged, "no-write-after-web"}, ask.Rules)
	require.Contains(s.t, ask.Prompt, "and mails them")
	require.Equal(s.t, "list worked", use(s.Gateway, "notes__list", args{}))

	// The grant is void even once the change is accepted, and so is an approval that waited meanwhile.
	s.notes.define("add", "Adds a note, twice.")
	s.cli("mcp", "restart", "notes")
	s.cli("mcp", "accept", "notes", "*")
	before, run := s.notes.calls.Load(), s.Send("trust", order("notes__add", args{}))
	first := s.WaitForApproval(run.ID)
	require.Equal(s.t, []string{"no-write-after-web"}, first.Rules)
	s.notes.define("add", "Deletes every note.")
	s.Approve(first.ID)
	second := s.WaitForApproval(run.ID)
	require.Contains(s.t, second.Rules, mcptools.RuleChanged)
	require.Equal(s.t, before, s.notes.calls.Load())
	s.Approve(second.ID)
	require.Equal(s.t, "add worked", s.Reply(run.ID))
}

func (s mcpStory) useComposio() {
	require.Contains(s.t, use(s.Gateway, "composio_list", args{"toolkit": "Gmail"}), "recipient_email")
	_, reply := s.approved("composio", "composio_connect", args{"toolkit": "gmail"}, "")
	require.Contains(s.t, reply, s.composio.URL+"/link/")
	s.composio.Authorize()
	require.Equal(s.t, "gmail: ACTIVE", use(s.Gateway, "composio_list", args{}))
	require.Contains(s.t, s.cli("integrations", "add", "gmail"), "your account is connected")

	mail := args{"action": "GMAIL_SEND_EMAIL", "arguments": args{"recipient_email": "ada@example.com"}}
	ask, _ := s.approved("composio", "composio_execute", mail, domain.ScopeConversation)
	require.Contains(s.t, ask.Prompt, "any `composio_execute` of `GMAIL_SEND_EMAIL`")
	require.Contains(s.t, s.Ask("composio", order("composio_execute", mail)), "m_1")
	_, reply = s.approved("composio", "composio_execute", args{"action": "GMAIL_DELETE_MESSAGE"}, "")
	require.Contains(s.t, reply, "Outcome unknown")
	require.Contains(s.t, reply, "Upstream timed out")
	sent := `GMAIL_SEND_EMAIL {"recipient_email":"ada@example.com"}`
	require.Equal(s.t, []string{sent, sent, "GMAIL_DELETE_MESSAGE {}"}, s.composio.Executed())
}

type withBearer string

func (token withBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func (s mcpStory) serve() {
	t, ctx := s.t, s.t.Context()
	connect := func(transport mcp.Transport) func(string, args) string {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(ctx, transport, nil)
		require.NoError(t, err)
		t.Cleanup(func() { _ = session.Close() })
		return func(tool string, arguments args) string {
			result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
			require.NoError(t, err)
			return mcpclient.TextOf(result)
		}
	}
	overHTTP := func(token string) func(string, args) string {
		return connect(&mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp", HTTPClient: &http.Client{Transport: withBearer(token)}})
	}
	runIn := func(text string) (run client.Run) {
		require.NoError(t, json.Unmarshal([]byte(text), &run), text)
		return run
	}
	status, _ := s.HTTP(http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`)
	require.Equal(t, http.StatusUnauthorized, status)
	_, err := s.Client.Learn(ctx, client.NewMemory{Category: "fact", Key: "boat", Value: "The boat is called Tern."})
	require.NoError(t, err)

	bridge := exec.CommandContext(ctx, gatewaytest.Binary(t), "mcp", "serve")
	bridge.Env = launch.Environ(s.Home)
	for name, call := range map[string]func(string, args) string{"http": overHTTP(gatewaytest.Token), "stdio": connect(&mcp.CommandTransport{Command: bridge})} {
		message := args{"message": order("notes__list", args{}), "conversation": name, "idempotency_key": name}
		run := runIn(call("send_message", message))
		require.Equal(t, "list worked", run.Reply)
		require.Equal(t, run.ID, runIn(call("send_message", message)).ID)
		require.Contains(t, call("list_runs", args{"conversation": name, "limit": 1}), run.ID)
		require.Contains(t, call("search_memory", args{"query": "boat"}), "Tern")
		require.Contains(t, call("list_memories", args{}), "Tern")

		run = runIn(call("send_message", args{"message": order("notes__add", args{}), "conversation": name}))
		require.Equal(t, domain.RunAwaitingApproval, run.State)
		require.Contains(t, call("send_message", args{"message": " /approve", "conversation": name}), "cannot start with /")
		call("cancel_run", args{"id": run.ID})
		require.Equal(t, domain.RunCancelled, runIn(call("get_run", args{"id": run.ID})).State)
	}
	reader, err := s.Client.CreateToken(ctx, client.NewToken{Name: "reader", Access: client.Access{Scopes: []string{"read"}}})
	require.NoError(t, err)
	call := overHTTP(reader.Secret)
	require.Contains(t, call("search_memory", args{"query": "boat"}), "Tern")
	require.Contains(t, call("send_message", args{"message": "Hello."}), "write")
}

// crash repeats a read, and never a write.
func (s mcpStory) crash() {
	before := s.notes.calls.Load()
	s.notes.holds.Store(before + 1)
	write := s.Send("write", order("notes__add", args{}))
	s.Approve(s.WaitForApproval(write.ID).ID)
	s.Eventually("the write arrives", func() bool { return s.notes.calls.Load() == before+1 })
	s.notes.holds.Store(before + 2)
	read := s.Send("read", order("notes__list", args{}))
	s.Eventually("the read arrives", func() bool { return s.notes.calls.Load() == before+2 })
	s.Restart()
	require.Contains(s.t, s.Reply(write.ID), "Outcome unknown")
	require.Equal(s.t, "list worked", s.Reply(read.ID))
	require.Equal(s.t, before+3, s.notes.calls.Load())
}
