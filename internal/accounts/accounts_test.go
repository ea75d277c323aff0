package accounts_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/accounts"
	"holdfast/internal/client"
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
		"address: Ada@iCloud.com, password: x":                       "imaps://imap.mail.me.com smtp://smtp.mail.me.com:587 https://caldav.icloud.com/",
		"address: a@example.org, provider: Gmail, password: x":       "imaps://imap.gmail.com smtps://smtp.gmail.com",
		"address: a@fastmail.com, password: x, smtp: None":           "imaps://imap.fastmail.com  https://caldav.fastmail.com/",
		"address: a@gmail.com, password: x, imap: 'Own.example:143'": "imap://own.example:143",
		"address: a@outlook.com, oauth: {client_id: x}":              "imaps://outlook.office365.com smtp://smtp-mail.outlook.com:587",
		"address: a@b.org, provider: outlook, oauth: {client_id: x}": "imaps://outlook.office365.com smtp://smtp.office365.com:587",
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
		"accounts: {a: {address: a@hotmail.com, password: x}}":                          "not taken by Outlook",
		"channels: {email: {account: gone}}":                                            "channels.email.account",
		"channels: {email: {address: a@gmail.com, password: x, allowed_users: ['@x']}}": "a bare mail address",
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestARefusedReplacementLeavesTheAccountAsItWas(t *testing.T) {
	t.Parallel()
	service, err := load(t, "credentials: {vault: {key_store: file}}\naccounts: {Home: {enabled: false}}\n")
	require.NoError(t, err)
	service.Config = func() *config.Config {
		settings, err := config.Load(service.Source)
		require.NoError(t, err)
		return settings
	}
	set := func(server, password string) error {
		_, err := service.Set(t.Context(), "home", client.NewAccount{Address: "a@example.org", IMAP: server, Password: password})
		return err
	}
	require.NoError(t, set("old.example", "the-old-password"))
	require.ErrorContains(t, set("https://new.example", "new"), "imaps://HOST:PORT")
	require.ErrorContains(t, set("new.example", " "), "the password is blank")
	_, err = service.Set(t.Context(), "my mail", client.NewAccount{Address: "a@example.org", IMAP: "new.example", Password: "new"})
	require.ErrorContains(t, err, "letters, digits, - and _")
	key := service.Source.Home.State("vault.key")
	require.NoError(t, os.Rename(key, key+".away"))
	require.ErrorContains(t, set("new.example", "new"), "Nothing was changed")
	require.NoError(t, os.Rename(key+".away", key))

	account := service.All()[0]
	password, err := account.Password.Resolve()
	require.NoError(t, err)
	require.Equal(t, "imaps://old.example the-old-password", account.IMAP+" "+password)
}

func TestSigningInWithACode(t *testing.T) {
	t.Parallel()
	provider := oauthtest.New(t)
	calendars := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !provider.Accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprint(w, "<multistatus><response><href>/</href><propstat><prop><resourcetype><calendar/></resourcetype></prop></propstat></response></multistatus>")
	}))
	defer calendars.Close()
	service, err := load(t, fmt.Sprintf("credentials: {vault: {key_store: file}}\naccounts: {a: {address: a@example.org, caldav: %q, oauth: {client_id: holdfast, device_url: %q, token_url: %q}}}",
		calendars.URL, provider.Client().DeviceURL, provider.Client().TokenURL))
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

	provider.Expire()
	require.Equal(t, []client.AccountCheck{{Service: "caldav", OK: true, Detail: "Events in the next 7 days: 0."}}, account.Test(t.Context()).Checks)
	require.Equal(t, 1, provider.Refreshes(), "a token that was withdrawn early is replaced")
}
