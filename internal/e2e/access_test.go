package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/gatewaytest"
)

// private is in all that the neighbour has written, and in nothing that the callers send.
const private = "neighbours-own"

// neighbour is a user with one of everything, which no caller may see or touch.
type neighbour struct {
	gatewaytest.Member
	// ids are by the first part of the routes that take them.
	ids map[string]string
}

func newNeighbour(h household) neighbour {
	t, ctx := h.t, h.t.Context()
	n := neighbour{Member: h.Join("neighbour", "--can-exec-commands")}
	ask := func(conversation, tool string, arguments args) (domain.RunID, string) {
		run := n.Send(conversation, order(tool, arguments))
		return run.ID, n.WaitForApproval(run.ID).ID
	}
	started, approval := ask(private, "background", args{"action": "start", "command": "sleep 10m # " + private})
	require.Contains(t, n.Finish(n.Send(private, "/approve always").ID).Error, "Only an admin")
	n.Ask(private, "/approve "+approval+" for 2h")
	n.Reply(started)
	use(n.Gateway, "memory_store", args{"key": "hobby", "content": "Their hobby is " + private})
	waiting, approval := ask("notes", "write_file", args{"path": "a.txt", "content": private})

	_, err := n.Client.CreateJob(ctx, client.JobFields{Schedule: new("@yearly"), Reminder: new(private), Deliver: new("webhook:any")}, "")
	require.Equal(t, domain.Forbidden, domain.CodeOf(err))
	job, err := n.Client.CreateJob(ctx, client.JobFields{Schedule: new("@yearly"), Reminder: new(private)}, "")
	require.NoError(t, err)
	_, err = n.Client.RunJob(ctx, job.ID, "")
	require.NoError(t, err)
	status, answer := h.HTTP(http.MethodPut, "/api/v1/vault/principal:neighbour/key", `{"value": "a value that nobody else uses"}`, "Authorization", "Bearer "+n.Token)
	require.Equal(t, http.StatusOK, status, answer)

	n.ids = map[string]string{"runs": string(waiting), "approvals": approval, "jobs": job.ID, "vault": "principal:neighbour"}
	for _, kind := range []string{"grants", "background", "deliveries", "tokens"} {
		h.Eventually("the neighbour's "+kind, func() bool {
			list, err := client.Call[client.List[struct{ ID string }]](ctx, n.Client, client.Request{Path: "/" + kind})
			require.NoError(t, err)
			for _, item := range list.Items {
				n.ids[kind] = item.ID
			}
			return len(list.Items) > 0
		})
	}
	return n
}

// requireUntouched checks that all the callers' attempts have changed nothing.
func (n neighbour) requireUntouched(t *testing.T) {
	for path, want := range map[string]string{
		"/runs/" + n.ids["runs"]: `"state":"awaiting_approval"`, "/approvals/" + n.ids["approvals"]: `"state":"pending"`,
		"/jobs/" + n.ids["jobs"]: `"state":"active"`, "/background/" + n.ids["background"]: `"status":"running"`,
		"/grants": n.ids["grants"], "/deliveries": n.ids["deliveries"], "/messages?conversation=" + private: private,
		"/memory/search?q=hobby": private,
	} {
		_, answer := n.HTTP(http.MethodGet, "/api/v1"+path, "", "Authorization", "Bearer "+n.Token)
		require.Contains(t, answer, want, path)
	}
}

type caller struct {
	role  string
	token string
}

func (c caller) admitted(audience string) bool {
	return c.role == "admin" || audience == "everyone" || audience == "adults" && c.role == "user"
}

func TestEveryRouteAndMethodAgainstEveryCaller(t *testing.T) {
	t.Parallel()
	h := newHousehold(t, "agent: {require_approval: [write_file, background]}")
	n := newNeighbour(h)
	callers := []caller{{role: "anonymous"}}
	for _, role := range []string{"child", "user", "admin"} {
		callers = append(callers, caller{role, h.Join("a-"+role, "--role", role).Token})
	}
	for _, c := range callers {
		c.tryREST(h, n)
		c.tryOtherRoutes(h, n)
		c.tryMethods(h, n)
	}
	n.requireUntouched(t)
	// The same parameters do find these things for their owner.
	socket, _ := caller{"user", n.Token}.connect(h, "openclaw")
	require.Contains(t, socket.call("chat.history", n.params()[0]), private)
	require.Contains(t, socket.call("cron.get", n.params()[0]), private)
	require.Contains(t, socket.call("exec.approval.get", n.params()[1]), n.ids["approvals"])
	h.users("remove", n.ID)
}

var (
	// keptForAdmins holds the routes' own declarations to what the manual promises.
	keptForAdmins = regexp.MustCompile(`^/api/v1/(users|agents/|mcp|integrations|config|rules/file|skills/|webhook|hooks|hosts|nodes|folders|sandbox|journal|policies|vault/unlock|sign-in-links)`)
	// overseen are the routes by which an admin manages other users' things.
	overseen       = regexp.MustCompile(`^/api/v1/(vault|tokens|devices)`)
	settingsMethod = regexp.MustCompile(`^(config|logs)\.`)
	pathParameter  = regexp.MustCompile(`\{\w+\}`)
	validBodies    = map[string]string{"decide-approval": `{"decision": "approve"}`, "set-secret": `{"value": "another value"}`, "fork-run": `{"at": 1}`}
)

func (c caller) tryREST(h household, n neighbour) {
	var spec struct {
		Paths map[string]map[string]struct {
			OperationID string
			Access      string `json:"x-access"`
		}
	}
	_, document := h.HTTP(http.MethodGet, "/openapi.json", "")
	require.NoError(h.t, json.Unmarshal([]byte(document), &spec))
	require.Greater(h.t, len(spec.Paths), 40)
	for pattern, operations := range spec.Paths {
		for method, op := range operations {
			theirs, hasID := n.ids[strings.Split(pattern, "/")[3]]
			hasID = hasID && strings.Contains(pattern, "{")
			oversees := c.role == "admin" && overseen.MatchString(pattern)
			if !hasID || oversees {
				theirs = "nothing"
			}
			path := pathParameter.ReplaceAllString(strings.Replace(pattern, "{key}", "key", 1), theirs)
			body, special := validBodies[op.OperationID]
			if !special && method != "get" {
				body = "{}"
			}
			status, answer := h.HTTP(strings.ToUpper(method), path+"?conversation=notes&q=hobby", body, "Authorization", "Bearer "+c.token, "Content-Type", "application/json")
			about := fmt.Sprintf("%s: %s %s: %s", c.role, method, path, answer)
			assert.Contains(h.t, []string{"everyone", "adults", "admins"}, op.Access, "list %s in api/rest/access.go", op.OperationID)
			assert.False(h.t, keptForAdmins.MatchString(pattern) && op.Access != "admins", about)
			assert.NotContains(h.t, answer, private, about)
			switch {
			case c.role == "anonymous":
				assert.Equal(h.t, http.StatusUnauthorized, status, about)
			// A sign-in link is the owner's own.
			case !c.admitted(op.Access), op.OperationID == "create-sign-in-link":
				assert.Equal(h.t, http.StatusForbidden, status, about)
			case hasID && !oversees:
				assert.Contains(h.t, []int{http.StatusNotFound, http.StatusForbidden}, status, about)
			default:
				assert.True(h.t, status < 500 && status != http.StatusUnauthorized && status != http.StatusForbidden, about)
				for _, id := range n.ids {
					assert.False(h.t, !oversees && strings.Contains(answer, id), about)
				}
			}
		}
	}
}

func (c caller) tryOtherRoutes(h household, n neighbour) {
	const ok, none, no = http.StatusOK, http.StatusNotFound, http.StatusUnauthorized
	// The statuses are for anonymous, child, user and admin.
	for _, route := range []struct {
		method, path, body string
		want               [4]int
	}{
		{"GET", "/health", "", [4]int{ok, ok, ok, ok}},
		{"GET", "/temporal/", "", [4]int{no, no, no, ok}},
		{"GET", "/v1/models", "", [4]int{no, ok, ok, ok}},
		{"GET", "/mcp", "", [4]int{no, http.StatusMethodNotAllowed, http.StatusMethodNotAllowed, http.StatusMethodNotAllowed}},
		{"GET", "/v1/responses/resp_" + n.ids["runs"], "", [4]int{no, none, none, none}},
		{"POST", "/v1/responses", `{"input": "Go on.", "previous_response_id": "resp_` + n.ids["runs"] + `"}`, [4]int{no, none, none, none}},
		{"POST", "/v1/chat/completions", `{"user": "mine", "messages": [{"role": "user", "content": "list_files {}"}]}`, [4]int{no, ok, ok, ok}},
		{"POST", "/tools/invoke", `{"tool": "list_files"}`, [4]int{no, ok, ok, ok}},
		{"POST", "/webhook", `{"message": "list_files {}"}`, [4]int{no, ok, ok, ok}},
	} {
		status, answer := h.HTTP(route.method, route.path, route.body, "Authorization", "Bearer "+c.token, "Content-Type", "application/json")
		want := route.want[map[string]int{"child": 1, "user": 2, "admin": 3}[c.role]]
		if want == no && c.token != "" && status == http.StatusForbidden {
			want = status
		}
		assert.Equal(h.t, want, status, "%s: %s %s: %s", c.role, route.method, route.path, answer)
		assert.NotContains(h.t, answer, private)
		assert.NotContains(h.t, answer, "diary.txt")
	}
}

// tryMethods calls every method of both WebSocket dialects with the neighbour's names and ids.
func (c caller) tryMethods(h household, n neighbour) {
	for _, dialect := range []string{"openclaw", "skynet"} {
		socket, methods := c.connect(h, dialect)
		for _, method := range methods {
			for _, params := range n.params() {
				answer := socket.call(method, params)
				if c.role != "admin" {
					assert.NotContains(h.t, answer, "PRIVATE", "%s: %s", c.role, method)
					assert.False(h.t, settingsMethod.MatchString(method) && strings.Contains(answer, `"ok":true`), "%s: %s", c.role, method)
				}
			}
		}
		for _, frame := range socket.heard {
			assert.NotContains(h.t, frame, private, "%s: %s", c.role, dialect)
		}
	}
}

// params name the neighbour's things under each key that some method reads.
func (n neighbour) params() []args {
	return []args{
		{"sessionKey": "agent:main:notes", "key": "agent:main:notes", "session_key": "notes", "query": "hobby", "id": n.ids["jobs"], "job_id": n.ids["jobs"]},
		{"runId": n.ids["runs"], "id": n.ids["approvals"], "decision": "allow-once", "timeoutMs": 1},
		{"id": n.ids["background"], "job_id": n.ids["background"], "user_id": n.ID, "query": "hobby"},
	}
}

// connect returns no methods to an anonymous caller, having seen them refused.
func (c caller) connect(h household, dialect string) (*skynetClient, []string) {
	params := args{"auth": args{"mode": "token", "token": c.token}}
	if dialect == "openclaw" {
		params = args{
			"minProtocol": 3, "maxProtocol": 4, "role": "operator", "auth": args{"token": c.token},
			"scopes": []string{"operator.admin", "operator.read", "operator.write", "operator.approvals"},
			"client": args{"id": "cli", "version": "1", "platform": "linux", "mode": "cli"},
		}
	}
	socket := dialSkynet(h.t, h.Gateway)
	var hello struct {
		OK      bool
		Payload struct{ Features struct{ Methods []string } }
	}
	greeting := socket.call("connect", params)
	require.NoError(h.t, json.Unmarshal([]byte(greeting), &hello))
	require.Equal(h.t, c.role != "anonymous", hello.OK, "%s: %s: %s", c.role, dialect, greeting)
	methods := hello.Payload.Features.Methods
	if dialect == "skynet" && hello.OK {
		// This dialect's greeting lists none.
		table, err := os.ReadFile("../../api/skynet/methods.go")
		require.NoError(h.t, err)
		for _, entry := range regexp.MustCompile(`"([a-z_.]+)": +handle\(`).FindAllSubmatch(table, -1) {
			methods = append(methods, string(entry[1]))
		}
	}
	require.Equal(h.t, hello.OK, len(methods) > 20, greeting)
	return socket, methods
}
