package oauth_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/oauth"
	"holdfast/internal/oauth/oauthtest"
	"holdfast/internal/redact"
	"holdfast/internal/vault"
)

func newAccount(t *testing.T) oauth.Account {
	return oauth.Account{
		Vault: vault.Vault{Home: home.Dir(t.TempDir()), KeyStore: vault.InFile}, Ref: vault.Ref{Scope: "channel:test:one", Key: "oauth"},
		SignInCommand: "holdfast test login", Scrubber: new(redact.Scrubber),
	}
}

func TestAPastedAddressSignsInAndRotatedTokensAreKept(t *testing.T) {
	t.Parallel()
	ctx, provider, account := t.Context(), oauthtest.New(t), newAccount(t)
	_, err := account.Token(ctx)
	require.ErrorContains(t, err, "nobody has signed in; sign in with `holdfast test login`")

	client := provider.Client()
	client.Resource, client.Issuer = "https://notes.example/mcp", provider.URL
	link, err := account.Begin(ctx, client)
	require.NoError(t, err)
	landed := provider.Approve(t, link)
	for pasted, complaint := range map[string]string{
		"": "has no code", link: "has no code",
		strings.Replace(landed, "state=", "state=x", 1):             "another sign-in",
		strings.Replace(landed, "iss=", "iss=x", 1):                 "another provider",
		strings.Replace(landed, "code=", "error=access_denied&", 1): "access_denied",
	} {
		require.ErrorContains(t, account.Finish(ctx, pasted), complaint)
	}
	provider.SetLifetime(1)
	require.NoError(t, account.Finish(ctx, " '"+landed+"#_'\r\n"))
	require.ErrorContains(t, account.Finish(ctx, landed), "no sign-in is under way")

	provider.SetLifetime(3600)
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			token, err := account.Token(ctx)
			assert.NoError(t, err)
			assert.True(t, provider.Accepts(token))
		})
	}
	callers.Wait()
	require.Equal(t, 1, provider.Refreshes())

	token, err := account.Token(ctx)
	require.NoError(t, err)
	provider.Expire()
	token, err = account.Renew(ctx, token)
	require.NoError(t, err)
	require.True(t, provider.Accepts(token))
	require.NotContains(t, account.Scrubber.String(token), token)

	provider.Revoke()
	_, err = account.Renew(ctx, token)
	require.Equal(t, domain.Unauthorized, domain.CodeOf(err))
	require.NoError(t, account.Forget(ctx))
	require.False(t, account.SignedIn())
}

func TestADeviceCodeSignsIn(t *testing.T) {
	t.Parallel()
	provider, account := oauthtest.New(t), newAccount(t)
	device, err := account.BeginDevice(t.Context(), provider.Client())
	require.NoError(t, err)
	provider.ApproveDevice(device.Code)
	require.NoError(t, account.FinishDevice(t.Context()))
	token, err := account.Token(t.Context())
	require.NoError(t, err)
	require.True(t, provider.Accepts(token))
}

func TestSecretsNeverTravelInTheClear(t *testing.T) {
	t.Parallel()
	_, err := newAccount(t).Begin(t.Context(), oauth.Client{ID: "a", AuthURL: "https://id.example/auth", TokenURL: "http://id.example/token"})
	require.ErrorContains(t, err, "needs https")
}
