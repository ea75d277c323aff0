package accounts_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/accounts"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/oauth/oauthtest"
)

func load(t *testing.T, text string) (*accounts.Service, error) {
	source := config.Options{Home: home.Dir(t.TempDir())}
	require.NoError(t, os.WriteFile(source.Home.Path("config.yaml"), []byte(text), 0o600))
	settings, err := config.Load(source)
	return &accounts.Service{Source: source, Config: func() *config.Config { return settings }}, err
}

func TestAnAccountIsOnlyItsUsers(t *testing.T) {
	t.Parallel()
	service, err := load(t, "accounts: {mine: {address: a@gmail.com, password: x}, hers: {address: b@gmail.com, password: x, user: Bea}, old: {enabled: false}}")
	require.NoError(t, err)
	usable := func(run domain.Run) (names []string) {
		for _, account := range service.For(run, accounts.Account.ReadsMail) {
			names = append(names, account.ID)
		}
		return names
	}
	require.Equal(t, []string{"mine"}, usable(domain.Run{Owner: "owner", Author: "owner"}))
	require.Equal(t, []string{"hers"}, usable(domain.Run{Owner: "bea", Author: "bea", AuthorNow: domain.User{ID: "bea", Role: domain.AdminRole}}))
	require.Empty(t, usable(domain.Run{Owner: "owner", Author: "owner", Options: domain.RunOptions{NoPrivateMemory: true}}))
}

func TestAnAccountsServers(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"address: Ada@iCloud.com, password: x":                        "imaps://imap.mail.me.com smtp://smtp.mail.me.com:587 https://caldav.icloud.com/",
		"address: a@example.org, provider: Gmail, password: x":        "imaps://imap.gmail.com smtps://smtp.gmail.com",
		"address: a@fastmail.com, password: x, smtp: None":            "imaps://imap.fastmail.com  https://caldav.fastmail.com/",
		"address: a@gmail.com, password: x, imap: 'Own.example:143'":  "imap://own.example:143",
		"address: a@outlook.com, oauth: {client_id: x}, smtp: 'none'": "imaps://outlook.office365.com",
	} {
		service, err := load(t, "accounts: {a: {"+keys+"}}")
		require.NoError(t, err, keys)
		account := service.All()[0]
		require.Equal(t, want, strings.TrimSpace(account.IMAP+" "+account.SMTP+" "+account.CalDAV))
	}
	for text, want := range map[string]string{
		"accounts: {a: {address: a@example.org, password: x}}":                          "accounts.a.imap",
		"accounts: {a: {address: a@example.org, imap: h}}":                              "accounts.a.password",
		"accounts: {a: {address: a@example.org, password: x, imap: 'https://h'}}":       "imaps://HOST:PORT",
		"accounts: {a: {address: a@example.org, imap: h, oauth: {client_id: x}}}":       "accounts.a.oauth.token_url",
		"accounts: {'a:b': {ics: 'https://h/a.ics'}}":                                   "a name of its own",
		"channels: {email: {account: gone}}":                                            "channels.email.account",
		"channels: {email: {address: a@gmail.com, password: x, allowed_users: ['@x']}}": "a bare mail address",
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestSigningInWithACode(t *testing.T) {
	t.Parallel()
	provider := oauthtest.New(t)
	service, err := load(t, fmt.Sprintf("credentials: {vault: {key_store: file}}\naccounts: {a: {address: a@example.org, imap: 127.0.0.1, oauth: {client_id: holdfast, device_url: %q, token_url: %q}}}",
		provider.Client().DeviceURL, provider.Client().TokenURL))
	require.NoError(t, err)
	require.Contains(t, service.Problems(t.Context())[0].Message, "holdfast accounts login a")
	account := service.All()[0]
	begun, err := account.BeginSignIn(t.Context())
	require.NoError(t, err)
	provider.ApproveDevice(begun.Code)
	done, err := account.FinishSignIn(t.Context(), "")
	require.NoError(t, err)
	require.True(t, done)
	require.Empty(t, service.Problems(t.Context()))
}
