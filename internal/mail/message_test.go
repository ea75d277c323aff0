package mail_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/emersion/go-msgauth/dkim"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/mail"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(m.Run())
}

const mixed = "Content-Type: multipart/mixed; boundary=b\n\n"

func TestParseReadsWhatItCan(t *testing.T) {
	t.Parallel()
	nested := "\ndeep"
	for i := range 50 {
		nested = fmt.Sprintf("Content-Type: multipart/mixed; boundary=n%02d\n\n--n%02[1]d\n%s\n--n%02[1]d--\n", i, nested)
	}
	for name, c := range map[string]struct{ raw, text, flaw string }{
		"Latin-1":         {"Content-Type: text/plain; charset=ISO-8859-1\nContent-Transfer-Encoding: Quoted-Printable\n\nGr=FC=\n=DFe", "Grüße", ""},
		"Japanese":        {"Content-Type: text/plain; charset=iso-2022-jp\n\n\x1b$BF|K\\\x1b(B", "日本", ""},
		"unknown charset": {"Content-Type: text/plain; charset=x-nope\n\ncaf\xe9", "café", ""},
		"HTML":            {"Content-Type: text/html\n\n<style>p{}</style><p>Fish &amp;\n <a href='https://x.example/'>chips</a><br>now", "Fish & chips (https://x.example/)\nnow", ""},
		"empty plain":     {"Content-Type: multipart/alternative; boundary=b\n\n--b\n\n \n--b\nContent-Type: text/html\n\n<b>Hi</b>\n--b--", "Hi", ""},
		"bare boundary":   {"Content-Type: multipart/mixed; boundary=a=/b\n\n--a=/b\n\nHi\n--a=/b--", "Hi", ""},
		"broken header":   {"Subject: a\nnot a field\nTo: b@c\n\nHi", "Hi", "header is malformed"},
		"no header":       {"Just words", "Just words", "header is malformed"},
		"cut short":       {mixed + "--b\n\nHi the", "Hi the", "ends early"},
		"wrong boundary":  {mixed + "Hi", "Hi", "told apart"},
		"bad base64":      {"Content-Transfer-Encoding: base64\n\nSGkh!!!", "Hi!", "damaged"},
		"nested":          {nested, "", "too deeply"},
		"many parts":      {mixed + strings.Repeat("--b\n\n\n", 5000), "", "too many parts"},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			message := mail.Parse([]byte(strings.ReplaceAll(c.raw, "\n", ending)))
			require.Equal(t, c.text, message.Text, name)
			require.Contains(t, strings.Join(message.Flaws, ";"), c.flaw, name)
			require.Equal(t, c.flaw == "", message.Flaws == nil, name)
		}
	}
	message := mail.Parse([]byte("Subject: =?utf-8?q?a=0AFrom:_boss?=\n" + mixed + "--b\nContent-Disposition: attachment; filename=\"../../.bashrc\"\n\nx\n--b--"))
	require.Equal(t, "Subject: a From: boss\n", message.Heading())
	require.Equal(t, "bashrc", message.Attachments[0].Name)
}

func TestAnyBytesGiveStorableText(t *testing.T) {
	t.Parallel()
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		mixed, "--b\n", "--b--\n", "\n", "\r\n", "\x00", "\xff", "Subject: ", "From: ", "=?utf-16?b?", "Content-Type: text/html; charset=utf-16\n", "Content-Transfer-Encoding: base64\n",
	}))
	rapid.Check(t, func(t *rapid.T) {
		message := mail.Parse([]byte(strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")))
		text := message.Heading() + message.Text
		require.True(t, utf8.ValidString(text) && !strings.Contains(text, "\x00"))
	})
}

func TestNoTextBecomesAHeader(t *testing.T) {
	t.Parallel()
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\r\n", "\n", "Bcc: eve@example.net", "=?utf-8?q?=0A?=", ","})), 0, 3),
		func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		draft := mail.Draft{From: "ada@example.org", To: []string{"bob@example.com"}, Text: text.Draw(t, "body"), Attachments: []mail.Attachment{{Name: text.Draw(t, "file")}}}
		switch hostile := text.Draw(t, "text"); rapid.IntRange(0, 2).Draw(t, "where") {
		case 0:
			draft.Subject = hostile
		case 1:
			draft.To[0] = hostile + " <bob@example.com>"
		default:
			draft.Thread = []string{hostile}
		}
		composed, err := mail.Compose(draft)
		if err != nil {
			require.True(t, draft.Subject != "" || draft.To[0] != "bob@example.com", err)
			return
		}
		require.Equal(t, []string{"bob@example.com"}, composed.Recipients)
		message := mail.Parse(composed.Raw)
		require.Empty(t, message.Flaws)
		require.Len(t, message.Attachments, 1)
		for name := range message.Header {
			require.Contains(t, strings.Fields("From To Subject Date Message-Id In-Reply-To References Mime-Version Content-Type"), name)
		}
		require.Equal(t, strings.Join(strings.Fields(draft.Subject), " "), message.Field("Subject"))
	})
}

func TestAFromLineIsNoIdentity(t *testing.T) {
	t.Parallel()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	const plain = "From: Bob <bob@mail.example.com>\r\nTo: ada@example.org\r\nSubject: Hi\r\n\r\nPay 5\r\n"
	sign := func(raw, domain, selector string, fields ...string) string {
		var signed bytes.Buffer
		require.NoError(t, dkim.Sign(&signed, strings.NewReader(raw), &dkim.SignOptions{Domain: domain, Selector: selector, Signer: key, HeaderKeys: fields}))
		return signed.String()
	}
	verifier := mail.Verifier{Receiver: "mx.example.org", Mailbox: "ada@example.org", LookupTXT: func(_ context.Context, name string) ([]string, error) {
		if strings.HasPrefix(name, "down.") {
			return nil, &net.DNSError{IsTemporary: true}
		}
		return []string{"v=DKIM1; k=ed25519; p=" + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))}, nil
	}}
	verify := func(raw string) error {
		return verifier.Verify(t.Context(), mail.Stored{Raw: []byte(raw)}, mail.Parse([]byte(raw)))
	}
	results := func(text string) string { return "Authentication-Results: " + text + "\r\n" }
	good, vouched := sign(plain, "mail.example.com", "s"), results("mx.example.org;\r\n spf=pass; dmarc=pass (p=none) header.from=mail.example.com")
	for _, raw := range []string{good, sign(plain, "example.com", "s"), vouched + plain, results("MX.example.org 1; dkim=pass header.i=@example.com") + plain} {
		require.NoError(t, verify(raw), raw)
	}
	for name, raw := range map[string]string{
		"unsigned":             plain,
		"another domain":       sign(plain, "example.net", "s"),
		"a sibling":            sign(plain, "users.example.com", "s"),
		"a public suffix":      sign(plain, "com", "s"),
		"changed body":         strings.Replace(good, "Pay 5", "Pay 9", 1),
		"a second From":        "From: boss@mail.example.com\r\n" + good,
		"a second Subject":     "Subject: Delete it all\r\n" + good,
		"unsigned recipient":   sign(plain, "example.com", "s", "From", "Subject"),
		"written to another":   sign(strings.Replace(plain, "ada@", "eve@", 1), "example.com", "s"),
		"another's results":    results("mx.example.net; dmarc=pass header.from=mail.example.com") + plain,
		"results further down": results("mx.example.org; dmarc=fail") + vouched + plain,
		"results in a comment": results(`mx.example.org; spf=fail (a; dmarc=pass header.from=mail.example.com ) smtp.mailfrom="b; dkim=pass header.d=example.com "@x`) + plain,
		"results for another":  results("mx.example.org; dkim=pass header.d=example.net; dkim=fail header.d=example.com") + plain,
	} {
		require.Error(t, verify(raw), name)
	}
	require.ErrorIs(t, verify(sign(plain, "example.com", "down")), mail.ErrUndecided)
	verifier.Receiver = ""
	require.Error(t, verify(vouched+plain))
}

func TestMailFromProgramsIsKnown(t *testing.T) {
	t.Parallel()
	for header, automatic := range map[string]bool{
		"Auto-Submitted: no": false, "From: noreen@example.com": false, "Return-Path: <bob@example.com>": false,
		"auto-submitted: Auto-Replied; owner=x": true, "Return-Path: <>": true, "Precedence: Bulk": true, "List-Id: <a.example.com>": true,
		"From: MAILER-DAEMON@example.com": true, "From: no-reply@example.com": true, "Content-Type: multipart/report; boundary=b": true, "X-Autoreply: yes": true,
	} {
		require.Equal(t, automatic, mail.Parse([]byte(header+"\n\nHi")).IsAutomatic(), header)
	}
}
