// Package oauth signs in to a service from a machine without a browser, and keeps the tokens fresh.
// All its state is in the vault, so one process can begin a sign-in and another finish it.
package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

const (
	// DefaultRedirectURL is a page that fails to load, which leaves the code in the address bar.
	DefaultRedirectURL = "http://127.0.0.1:18790/callback"
	requestTimeout     = 30 * time.Second
)

// Client is an application as its provider knows it. It is stored with the tokens.
type Client struct {
	ID string `json:"id"`
	// Secret is empty for a public client.
	Secret   string `json:"secret,omitempty"`
	AuthURL  string `json:"auth_url,omitempty"`
	TokenURL string `json:"token_url"`
	// DeviceURL is needed only by BeginDevice.
	DeviceURL string `json:"device_url,omitempty"`
	// RedirectURL defaults to DefaultRedirectURL.
	RedirectURL string   `json:"redirect_url,omitempty"`
	Scopes      []string `json:"scopes,omitempty"`
	// Params are added to the sign-in address, such as Google's access_type=offline.
	Params map[string]string `json:"params,omitempty"`
	// Resource, if set, is the one server that the tokens are for (RFC 8707).
	Resource string `json:"resource,omitempty"`
	// Issuer, if set, must match the iss of a redirect that has one (RFC 9207).
	Issuer string `json:"issuer,omitempty"`
}

// Account is one sign-in. It is safe for concurrent use, also by several processes.
// Its errors are domain errors, and Unauthorized means that a person must sign in again.
type Account struct {
	Vault vault.Vault
	// Ref is where the tokens are kept. Use a channel: scope, which no skill can read.
	Ref vault.Ref
	// SignInCommand is what errors tell a person to run, such as "holdfast mcp login notes".
	SignInCommand string
	// HTTP defaults to a plain client. Give the dialer's where an outsider named the endpoints.
	HTTP *http.Client
	// Scrubber, if set, learns every token before it is used.
	Scrubber *redact.Scrubber
}

// record is what the vault holds. A sign-in that is under way leaves the tokens in force.
type record struct {
	Client  Client        `json:"client,omitzero"`
	Token   *oauth2.Token `json:"token,omitempty"`
	Pending *pending      `json:"pending,omitempty"`
}

// SignedIn reports whether tokens are stored. They may have been revoked since.
func (a Account) SignedIn() bool {
	stored, err := a.load()
	return err == nil && stored.Token != nil
}

// Client returns the client that the stored tokens were issued to.
func (a Account) Client() (Client, error) {
	stored, err := a.load()
	return stored.Client, err
}

// Forget removes the tokens, if there are any.
func (a Account) Forget(ctx context.Context) error {
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := a.Vault.Remove(a.Ref); domain.CodeOf(err) != domain.NotFound {
		return err
	}
	return nil
}

func (a Account) load() (stored record, err error) {
	text, err := a.Vault.Get(a.Ref)
	if domain.CodeOf(err) == domain.NotFound {
		return record{}, nil
	}
	if err != nil {
		return record{}, err
	}
	if json.Unmarshal([]byte(text), &stored) != nil {
		return record{}, domain.Errorf(domain.Conflict, "the vault's %s is not a sign-in; remove it with `holdfast vault remove`", a.Ref)
	}
	a.learn(stored)
	return stored, nil
}

func (a Account) learn(stored record) {
	if a.Scrubber != nil && stored.Token != nil {
		a.Scrubber.Add(stored.Client.Secret, stored.Token.AccessToken, stored.Token.RefreshToken)
	}
}

// update changes the record under the account's lock.
func (a Account) update(ctx context.Context, change func(*record) error) error {
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := a.load()
	if err == nil {
		err = change(&stored)
	}
	if err != nil {
		return err
	}
	a.learn(stored)
	text, err := json.Marshal(stored)
	if err == nil {
		_, err = a.Vault.Set(a.Ref, string(text))
	}
	return err
}

func (a Account) signInAgain(cause string) error {
	if a.SignInCommand == "" {
		return domain.Errorf(domain.Unauthorized, "%s; sign in", cause)
	}
	return domain.Errorf(domain.Unauthorized, "%s; sign in with `%s`", cause, a.SignInCommand)
}

// explain never quotes a response's body, which may hold a token.
func (a Account) explain(err error) error {
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	if answered && refusal.ErrorCode != "" && refusal.Response.StatusCode < 500 && refusal.Response.StatusCode != http.StatusTooManyRequests {
		return a.signInAgain("the provider answered " + describe(refusal.ErrorCode, refusal.ErrorDescription))
	}
	if answered {
		return domain.Errorf(domain.Unavailable, "the sign-in provider answered HTTP %d; try again later", refusal.Response.StatusCode)
	}
	return domain.Errorf(domain.Unavailable, "the sign-in provider gave no usable answer: %s", domain.Clip(err.Error(), 300))
}

func describe(code, description string) string {
	if description != "" {
		code += " (" + description + ")"
	}
	return domain.Clip(domain.CleanText(code), 300)
}

func (c Client) config() *oauth2.Config {
	endpoint := oauth2.Endpoint{AuthURL: c.AuthURL, TokenURL: c.TokenURL, DeviceAuthURL: c.DeviceURL}
	if c.Secret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{ClientID: c.ID, ClientSecret: c.Secret, Endpoint: endpoint, RedirectURL: cmp.Or(c.RedirectURL, DefaultRedirectURL), Scopes: c.Scopes}
}

func (c Client) check(start string) error {
	if c.ID == "" {
		return domain.Errorf(domain.Invalid, "signing in needs a client id")
	}
	return cmp.Or(CheckURL(start), CheckURL(c.TokenURL))
}

// CheckURL refuses an address to which a secret would travel in the clear.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return domain.Errorf(domain.Invalid, "the sign-in address %q is not a whole URL", domain.Clip(address, 200))
	}
	local := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback()
	if parsed.Scheme != "https" && (parsed.Scheme != "http" || !local) {
		return domain.Errorf(domain.Invalid, "signing in needs https, which %s does not use", parsed.Host)
	}
	return nil
}
