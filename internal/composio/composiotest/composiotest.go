// Package composiotest stands in for Composio, after its published OpenAPI document. It has one toolkit, gmail.
package composiotest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	// Key is the only API key that the fake takes.
	Key = "composio-test-key-0123456789"
	// AccountToken is the connected account's own, which the API shows and a model must not see.
	AccountToken = "gmail-access-token-0123456789"
)

type object = map[string]any

// Fake is a running stand-in.
type Fake struct {
	URL string

	mu         sync.Mutex
	configured bool
	status     string
	executed   []string
}

// New starts a fake on which nothing is connected. GMAIL_DELETE_MESSAGE is carried out and then answered with a 502.
func New(t testing.TB) *Fake {
	f := new(Fake)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, answer := f.answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

// Authorize does what a person does with the link.
func (f *Fake) Authorize() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status = "ACTIVE"
}

// Executed lists each action that was carried out, with its arguments.
func (f *Fake) Executed() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.executed)
}

func failure(status int, message string) (int, object) {
	return status, object{"error": object{"message": message, "code": status, "status": status}}
}

func list(present bool, item object) (int, object) {
	items := []object{}
	if present {
		items = append(items, item)
	}
	return http.StatusOK, object{"items": items, "next_cursor": nil, "total_pages": 1, "current_page": 1, "total_items": len(items)}
}

func (f *Fake) answer(r *http.Request) (int, object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var body struct {
		Toolkit      struct{ Slug string }
		AuthConfigID string `json:"auth_config_id"`
		UserID       string `json:"user_id"`
		Arguments    json.RawMessage
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	asksFor := func(filter string) bool { return slices.Contains([]string{"", "gmail"}, r.URL.Query().Get(filter)) }
	gmail, route := object{"slug": "gmail"}, r.Method+" "+strings.TrimPrefix(r.URL.Path, "/api/v3")
	action, executes := strings.CutPrefix(route, "POST /tools/execute/")
	switch {
	case r.Header.Get("x-api-key") != Key:
		return failure(http.StatusUnauthorized, "Invalid API key")
	case route == "GET /tools":
		return list(asksFor("toolkit_slug"), object{
			"slug": "GMAIL_SEND_EMAIL", "description": "Sends a mail.", "toolkit": gmail,
			"input_parameters": object{"type": "object", "properties": object{"recipient_email": object{"type": "string"}}},
		})
	case route == "GET /auth_configs":
		return list(f.configured && asksFor("toolkit_slug"), object{"id": "ac_1", "status": "ENABLED", "toolkit": gmail})
	case route == "POST /auth_configs" && body.Toolkit.Slug == "gmail" && !f.configured:
		f.configured = true
		return http.StatusCreated, object{"toolkit": gmail, "auth_config": object{"id": "ac_1", "auth_scheme": "OAUTH2", "is_composio_managed": true}}
	case route == "POST /connected_accounts/link" && body.AuthConfigID == "ac_1" && body.UserID == "default":
		f.status = "INITIATED"
		return http.StatusCreated, object{"link_token": "lt_1", "redirect_url": f.URL + "/link/lt_1", "connected_account_id": "ca_1"}
	case route == "GET /connected_accounts":
		return list(f.status != "" && asksFor("toolkit_slugs") && r.URL.Query().Get("user_ids") == "default",
			object{"id": "ca_1", "toolkit": gmail, "status": f.status, "data": object{"access_token": AccountToken}})
	case executes && (f.status != "ACTIVE" || body.UserID != "default"):
		return failure(http.StatusBadRequest, "No connected account found")
	case executes:
		if f.executed = append(f.executed, action+" "+string(body.Arguments)); action == "GMAIL_DELETE_MESSAGE" {
			return failure(http.StatusBadGateway, "Upstream timed out")
		}
		return http.StatusOK, object{"successful": true, "error": nil, "data": object{"id": "m_1"}}
	}
	return failure(http.StatusNotFound, "Not found")
}
