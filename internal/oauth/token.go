package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"holdfast/internal/domain"
	"holdfast/internal/filelock"
)

const (
	// refreshAhead keeps a token from expiring between being handed out and being used.
	refreshAhead = 30 * time.Second
	lockPatience = 3 * requestTimeout
)

// Token returns an access token, after refreshing it if it is about to expire.
func (a Account) Token(ctx context.Context) (string, error) { return a.Renew(ctx, "") }

// Renew is Token for a caller whose token a server has just refused.
func (a Account) Renew(ctx context.Context, refused string) (access string, err error) {
	usable := func(token *oauth2.Token) bool {
		return token != nil && token.AccessToken != refused && (token.Expiry.IsZero() || time.Until(token.Expiry) > refreshAhead)
	}
	stored, err := a.load()
	if err != nil {
		return "", err
	}
	if usable(stored.Token) {
		return stored.Token.AccessToken, nil
	}
	// A provider that rotates refresh tokens takes a second use of one for theft, hence the lock.
	err = a.update(ctx, func(stored *record) error {
		switch {
		case stored.Token == nil:
			return a.signInAgain("nobody has signed in")
		case usable(stored.Token):
		case stored.Token.RefreshToken == "":
			return a.signInAgain("the sign-in has expired")
		default:
			// Giving up half-way would lose the rotated token.
			source := stored.Client.config().TokenSource(a.through(context.WithoutCancel(ctx), stored.Client), &oauth2.Token{RefreshToken: stored.Token.RefreshToken})
			fresh, err := source.Token()
			if err != nil {
				return a.explain(err)
			}
			stored.Token = fresh
		}
		access = stored.Token.AccessToken
		return nil
	})
	return access, err
}

func (a Account) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(a.Vault.Home.State("oauth"), 0o700); err != nil {
		return nil, fmt.Errorf("lock the sign-in: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if unlock, err = filelock.File(ctx, a.Vault.Home.State("oauth", domain.Hash(a.Ref.String())+".lock")); err != nil {
		return nil, domain.Errorf(domain.Unavailable, "the sign-in could not be locked (%v); try again", err)
	}
	return unlock, nil
}

// through gives x/oauth2 its HTTP client, which follows no redirect since that would take the secrets along.
func (a Account) through(ctx context.Context, client Client) context.Context {
	transport := http.DefaultTransport
	if a.HTTP != nil && a.HTTP.Transport != nil {
		transport = a.HTTP.Transport
	}
	if client.Resource != "" {
		transport = withResource{transport, client.Resource}
	}
	return context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: transport, Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
}

// withResource adds the resource to every form, which x/oauth2 has no way to do for a refresh.
type withResource struct {
	next     http.RoundTripper
	resource string
}

func (w withResource) RoundTrip(request *http.Request) (*http.Response, error) {
	form, err := io.ReadAll(request.Body)
	if err = errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	text := string(form) + "&resource=" + url.QueryEscape(w.resource)
	request = request.Clone(request.Context())
	request.Body, request.GetBody, request.ContentLength = io.NopCloser(strings.NewReader(text)), nil, int64(len(text))
	return w.next.RoundTrip(request)
}
