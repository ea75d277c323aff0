// Package oauthtest is a strict authorization server for tests. It follows
// RFCs 6749, 7591, 7636, 8414, 8628 and 8707, and rotates refresh tokens.
package oauthtest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"holdfast/internal/oauth"
)

// Provider is a running server.
type Provider struct {
	URL string

	mu sync.Mutex
	// grants maps each unused code and refresh token to the request that led to it.
	grants    map[string]url.Values
	access    map[string]bool
	lifetime  int
	refreshes int
}

// New starts a provider whose tokens last an hour.
func New(t testing.TB) *Provider {
	p := &Provider{grants: map[string]url.Values{}, access: map[string]bool{}, lifetime: 3600}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Client is a public client of the provider.
func (p *Provider) Client() oauth.Client {
	return oauth.Client{ID: "holdfast", AuthURL: p.URL + "/authorize", TokenURL: p.URL + "/token", DeviceURL: p.URL + "/device"}
}

// Approve does what a person does with a sign-in link, and returns what their address bar then shows.
func (p *Provider) Approve(t testing.TB, link string) string {
	parsed, err := url.Parse(link)
	require.NoError(t, err)
	asked, code := parsed.Query(), rand.Text()
	require.Equal(t, "S256", asked.Get("code_challenge_method"))
	p.locked(func() { p.grants[code] = asked })
	return asked.Get("redirect_uri") + "?" + url.Values{"code": {code}, "state": {asked.Get("state")}, "iss": {p.URL}}.Encode()
}

// ApproveDevice does what a person does with a device's code.
func (p *Provider) ApproveDevice(code string) {
	p.locked(func() { p.grants["device-"+code] = url.Values{} })
}

// Accepts reports whether an access token is in force.
func (p *Provider) Accepts(token string) (valid bool) {
	p.locked(func() { valid = p.access[token] })
	return valid
}

// SetLifetime sets how many seconds new access tokens claim to last.
func (p *Provider) SetLifetime(seconds int) { p.locked(func() { p.lifetime = seconds }) }

// Expire ends every access token early.
func (p *Provider) Expire() { p.locked(func() { clear(p.access) }) }

// Revoke ends every token.
func (p *Provider) Revoke() { p.locked(func() { clear(p.access); clear(p.grants) }) }

// Refreshes counts the refresh requests so far.
func (p *Provider) Refreshes() (count int) {
	p.locked(func() { count = p.refreshes })
	return count
}

func (p *Provider) locked(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work()
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	status, answer := http.StatusOK, map[string]any{}
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		answer = map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token", "registration_endpoint": p.URL + "/register",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		}
	case "/register":
		_ = json.NewDecoder(r.Body).Decode(&answer)
		status, answer["client_id"] = http.StatusCreated, "registered"
	case "/device":
		code := rand.Text()[:8]
		answer = map[string]any{"device_code": "device-" + code, "user_code": code, "verification_uri": p.URL + "/activate", "expires_in": 600, "interval": 1}
	case "/token":
		p.locked(func() { status, answer = p.token(r) })
	default:
		status = http.StatusNotFound
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

func (p *Provider) token(r *http.Request) (int, map[string]any) {
	key := r.FormValue("code") + r.FormValue("refresh_token") + r.FormValue("device_code")
	asked, known := p.grants[key]
	delete(p.grants, key)
	switch r.FormValue("grant_type") {
	case "authorization_code":
		known = known && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == asked.Get("code_challenge") && r.FormValue("redirect_uri") == asked.Get("redirect_uri")
	case "refresh_token":
		p.refreshes++
	default:
		if !known {
			return http.StatusBadRequest, map[string]any{"error": "authorization_pending"}
		}
	}
	if !known || r.FormValue("resource") != asked.Get("resource") {
		return http.StatusBadRequest, map[string]any{"error": "invalid_grant"}
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	p.access[access], p.grants[refresh] = true, asked
	return http.StatusOK, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": p.lifetime}
}
