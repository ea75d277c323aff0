package client

import (
	"context"
	"net/http"
	"net/url"
)

// Account is a mail or calendar account, without its secrets.
type Account struct {
	Name     string `json:"name"`
	User     string `json:"user"`
	Address  string `json:"address,omitempty"`
	Provider string `json:"provider,omitempty"`
	IMAP     string `json:"imap,omitempty"`
	SMTP     string `json:"smtp,omitempty"`
	CalDAV   string `json:"caldav,omitempty"`
	HasICS   bool   `json:"has_ics"`
	Auth     string `json:"auth" enum:"none,password,oauth"`
	// NeedsSignIn is true of an OAuth account that has no tokens.
	NeedsSignIn bool `json:"needs_sign_in"`
}

// NewAccount has the keys of an account in the config. Its secrets are values, which go to the vault.
type NewAccount struct {
	User     string        `json:"user,omitempty"`
	Address  string        `json:"address,omitempty"`
	Name     string        `json:"name,omitempty"`
	Provider string        `json:"provider,omitempty"`
	IMAP     string        `json:"imap,omitempty"`
	SMTP     string        `json:"smtp,omitempty"`
	CalDAV   string        `json:"caldav,omitempty"`
	ICS      string        `json:"ics,omitempty"`
	Username string        `json:"username,omitempty"`
	Password string        `json:"password,omitempty"`
	OAuth    *AccountOAuth `json:"oauth,omitempty"`
	CAFile   string        `json:"ca_file,omitempty"`
}

// AccountOAuth is the application under which an account signs in.
type AccountOAuth struct {
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret,omitempty"`
	AuthURL      string   `json:"auth_url,omitempty"`
	TokenURL     string   `json:"token_url,omitempty"`
	DeviceURL    string   `json:"device_url,omitempty"`
	RedirectURL  string   `json:"redirect_url,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
}

// AccountTest says how each of an account's servers answered.
type AccountTest struct {
	OK     bool           `json:"ok"`
	Checks []AccountCheck `json:"checks"`
}

// AccountCheck is one server's part of a test.
type AccountCheck struct {
	Service string `json:"service" enum:"imap,smtp,caldav,ics"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
}

// AccountSignIn is an OAuth sign-in that waits for a person.
type AccountSignIn struct {
	URL  string `json:"url" doc:"To be opened in any browser"`
	Code string `json:"code,omitempty" doc:"To be typed there. Without one, finish with the address at which the browser ends up."`
}

// AccountRedirect finishes a sign-in.
type AccountRedirect struct {
	Redirect string `json:"redirect,omitempty" doc:"The address at which the browser ended up. Leave it out if the sign-in has a code."`
}

// AccountSignedIn says whether a sign-in is complete.
type AccountSignedIn struct {
	Done bool `json:"done" doc:"False while the code has not been typed yet; ask again"`
}

func accountPath(name string) string { return "/accounts/" + url.PathEscape(name) }

// Accounts lists the mail and calendar accounts by name.
func (c *Client) Accounts(ctx context.Context) (List[Account], error) {
	return Call[List[Account]](ctx, c, Request{Path: "/accounts"})
}

// SetAccount adds an account, or replaces the one of that name.
func (c *Client) SetAccount(ctx context.Context, name string, account NewAccount) (Account, error) {
	return Call[Account](ctx, c, Request{Method: http.MethodPut, Path: accountPath(name), Body: account})
}

// RemoveAccount turns an account off and deletes its secrets.
func (c *Client) RemoveAccount(ctx context.Context, name string) (Account, error) {
	return Call[Account](ctx, c, Request{Method: http.MethodDelete, Path: accountPath(name)})
}

// TestAccount signs in to each of an account's servers.
func (c *Client) TestAccount(ctx context.Context, name string) (AccountTest, error) {
	return Call[AccountTest](ctx, c, Request{Method: http.MethodPost, Path: accountPath(name) + "/test"})
}

// BeginAccountSignIn starts an OAuth sign-in.
func (c *Client) BeginAccountSignIn(ctx context.Context, name string) (AccountSignIn, error) {
	return Call[AccountSignIn](ctx, c, Request{Method: http.MethodPost, Path: accountPath(name) + "/sign-in"})
}

// FinishAccountSignIn ends a sign-in with the pasted address, or with "" waits a while for its code to be typed.
func (c *Client) FinishAccountSignIn(ctx context.Context, name, redirect string) (AccountSignedIn, error) {
	return Call[AccountSignedIn](ctx, c, Request{Method: http.MethodPost, Path: accountPath(name) + "/sign-in/finish", Body: AccountRedirect{redirect}})
}
