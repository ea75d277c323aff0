package mail_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/mail"
	"holdfast/internal/mail/mailtest"
)

func signedIn(servers *mailtest.Servers, url, password string) mail.Server {
	return mail.Server{
		URL: url, Username: mailtest.Address, Roots: servers.Roots, Secret: func(context.Context, string) (string, error) { return password, nil },
	}
}

func TestRealServers(t *testing.T) {
	t.Parallel()
	servers, ctx := mailtest.Start(t), t.Context()
	noon := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	servers.Deliver(noon.Add(-time.Hour), "From: bob@example.com\nSubject: Invoice\n\nPay \"now\" (please)")
	servers.Deliver(noon, "From: eve@example.net\nSubject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\n\nHello there")
	send := func(url string, draft mail.Draft) error {
		draft.From = mailtest.Address
		message, err := mail.Compose(draft)
		require.NoError(t, err)
		return mail.Send(ctx, signedIn(servers, url, mailtest.Password), message)
	}

	t.Run("searching and reading mark nothing", func(t *testing.T) {
		mailbox, err := mail.Connect(ctx, signedIn(servers, servers.IMAP, mailtest.Password))
		require.NoError(t, err)
		defer mailbox.Close()
		inbox, err := mailbox.Open(ctx, mail.Inbox)
		require.NoError(t, err)
		for query, want := range map[mail.Query][]uint32{
			{}: {1, 2}, {Unread: true}: {1, 2}, {From: "BOB"}: {1}, {Subject: "grüße"}: {2}, {Words: "there hello"}: {2}, {Words: `"now" (please)`}: {1},
			{Since: noon}: {2}, {Before: noon}: {1}, {After: 1}: {2}, {After: 2}: nil, {Subject: "x\r\nA1 DELETE Sent"}: nil,
		} {
			found, err := mailbox.Search(ctx, query)
			require.NoError(t, err)
			require.Equal(t, want, found, "%+v", query)
		}
		ref := mail.Ref{Folder: mail.Inbox, Validity: inbox.Validity, UID: 2}
		stored, err := mailbox.Get(ctx, ref, mail.MaxMessageBytes)
		require.NoError(t, err)
		require.Equal(t, "Hello there", mail.Parse(stored.Raw).Text)
		stored, err = mailbox.Get(ctx, ref, 10)
		require.NoError(t, err)
		require.True(t, stored.Cut && len(stored.Raw) == 10)
		_, unread := servers.Count(mail.Inbox)
		require.Equal(t, 2, unread)

		ref.Validity++
		_, err = mailbox.Get(ctx, ref, 10)
		require.ErrorContains(t, err, "renumbered")
		_, err = mailbox.Open(ctx, "Snet")
		require.ErrorContains(t, err, "The folders are: Sent, INBOX")
	})

	t.Run("what is sent reads the same to another parser", func(t *testing.T) {
		draft := mail.Draft{
			To: []string{`"Zoë, of course" <zoe@example.com>`}, Bcc: []string{"hidden@example.com"}, Subject: "Grüße =?utf-8?q?=0ABcc:_x?=",
			Text: "One\n.\nMAIL FROM:<x>\n" + strings.Repeat("é", 2000), Thread: []string{"a@x", "bad>\r\nBcc: x", "b@x"},
			Attachments: []mail.Attachment{{Name: "Bericht \"März\".bin", Data: []byte{0, 1, 255, '\n'}}},
		}
		require.NoError(t, send(servers.SMTPS, draft))
		sent := servers.Sent()[0]
		require.Equal(t, []string{"zoe@example.com", "hidden@example.com"}, sent.Recipients)
		require.NotContains(t, sent.Raw, "hidden@")
		require.NotContains(t, sent.Header, "bcc")
		require.Equal(t, draft.Subject, sent.Header["subject"])
		require.Equal(t, "<a@x> <b@x>", sent.Header["references"])
		require.Equal(t, draft.Text, sent.Text)
		require.Equal(t, map[string][]byte{draft.Attachments[0].Name: draft.Attachments[0].Data}, sent.Files)
	})

	t.Run("a failure says whether anything was sent", func(t *testing.T) {
		before := len(servers.Sent())
		err := send(servers.SMTP, mail.Draft{To: []string{"bob@example.com", "nobody@example.com"}})
		require.ErrorContains(t, err, "refused the recipient nobody@example.com: 550")
		servers.FailSends(1)
		err = send(servers.SMTP, mail.Draft{To: []string{"bob@example.com"}})
		require.Equal(t, domain.Unavailable, domain.CodeOf(err))
		require.NotErrorIs(t, err, mail.ErrUnconfirmed)
		require.Len(t, servers.Sent(), before)
		require.ErrorIs(t, send(servers.SMTP, mail.Draft{To: []string{"vanish@example.com"}}), mail.ErrUnconfirmed)
	})

	t.Run("signing in", func(t *testing.T) {
		servers.AcceptTokens(func(token string) bool { return token == "after-stale" })
		for _, url := range []string{servers.IMAP, servers.IMAPS, servers.SMTP, servers.SMTPS} {
			err := check(ctx, signedIn(servers, url, "wrong-password"))
			require.Equal(t, domain.Unauthorized, domain.CodeOf(err), "%s: %v", url, err)
			require.NotContains(t, err.Error(), "wrong-password")

			server := signedIn(servers, url, mailtest.Password)
			server.Roots = nil
			require.ErrorContains(t, check(ctx, server), "certificate", url)

			server.Roots, server.OAuth = servers.Roots, true
			server.Secret = func(_ context.Context, refused string) (string, error) {
				return map[string]string{"": "stale", "stale": "after-stale"}[refused], nil
			}
			require.NoError(t, check(ctx, server), url)
		}
		client, err := imapclient.DialInsecure(strings.TrimPrefix(servers.IMAP, "imap://"), nil)
		require.NoError(t, err)
		defer func() { _ = client.Close() }()
		server := mail.Server{Username: mailtest.Address, OAuth: true}
		require.ErrorContains(t, client.Authenticate(server.Mechanism("OAUTHBEARER", "stale")), "AUTHENTICATIONFAILED")
		require.NoError(t, client.Authenticate(server.Mechanism("OAUTHBEARER", "after-stale")))
	})
}

func check(ctx context.Context, server mail.Server) error {
	if strings.HasPrefix(server.URL, "smtp") {
		return mail.CheckSMTP(ctx, server)
	}
	mailbox, err := mail.Connect(ctx, server)
	if err == nil {
		mailbox.Close()
	}
	return err
}

func TestAHungServerIsGivenUp(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"imap", "imaps", "imap+insecure", "smtp", "smtps", "smtp+insecure"} {
		err := check(t.Context(), mail.Server{URL: scheme + "://" + mailtest.Silent(t), Patience: 200 * time.Millisecond})
		require.Equal(t, domain.Unavailable, domain.CodeOf(err), scheme)
		require.Regexp(t, "did not answer within 200ms|i/o timeout", err.Error(), scheme)
	}
}
