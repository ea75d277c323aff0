// Package mail speaks IMAP and SMTP, and reads and writes messages. Its errors are domain errors that
// name the server and never hold a secret.
package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/emersion/go-sasl"

	"holdfast/internal/domain"
)

const (
	// DefaultPatience is how long a server has for signing in, and then for each request.
	DefaultPatience = 30 * time.Second
	// MaxMessageBytes is how much of a message is read.
	MaxMessageBytes = 36 << 20
	// maxAnswerBytes bounds what a server may send for one request.
	maxAnswerBytes = MaxMessageBytes + 4<<20
)

// Server is an IMAP or SMTP server, and who signs in to it.
type Server struct {
	// URL is imaps:// or smtps:// for TLS, imap:// or smtp:// for a mandatory STARTTLS,
	// and imap+insecure:// or smtp+insecure:// for neither.
	URL      string
	Username string
	// Secret returns the password, or with OAuth an access token other than the refused one. If it is nil, SMTP does not sign in.
	Secret func(ctx context.Context, refused string) (string, error)
	OAuth  bool
	// Fix tells the user what to do when the server refuses the secret.
	Fix string
	// Roots replace the system's certificate authorities, if set.
	Roots *x509.CertPool
	// Patience replaces DefaultPatience, if set.
	Patience time.Duration
}

var defaultPorts = map[string]string{"imaps": "993", "imap": "143", "imap+insecure": "143", "smtps": "465", "smtp": "587", "smtp+insecure": "25"}

// link is a connection whose every exchange is bounded in time and size.
type link struct {
	net.Conn
	server  Server
	address string
	tls     *tls.Config
	// implicit is TLS from the first byte, and upgrade is STARTTLS.
	implicit, upgrade bool
	unread            atomic.Int64
}

func (s Server) dial(ctx context.Context) (*link, error) {
	at, err := url.Parse(s.URL)
	if err != nil || defaultPorts[at.Scheme] == "" {
		return nil, domain.Errorf(domain.Invalid, "The account has no such server.")
	}
	s.Patience = cmp.Or(s.Patience, DefaultPatience)
	l := &link{
		server: s, address: net.JoinHostPort(at.Hostname(), cmp.Or(at.Port(), defaultPorts[at.Scheme])),
		tls:      &tls.Config{ServerName: at.Hostname(), RootCAs: s.Roots, MinVersion: tls.VersionTLS12},
		implicit: at.Scheme == "imaps" || at.Scheme == "smtps", upgrade: at.Scheme == "imap" || at.Scheme == "smtp",
	}
	// The owner chose this address, so it may be a private one.
	if l.Conn, err = (&net.Dialer{Timeout: s.Patience}).DialContext(ctx, "tcp", l.address); err != nil {
		return nil, domain.Errorf(domain.Unavailable, "The mail server %s could not be reached: %v.", l.address, err)
	}
	return l, nil
}

func (l *link) Read(p []byte) (int, error) {
	if l.unread.Load() <= 0 {
		return 0, errors.New("its answer is too long")
	}
	n, err := l.Conn.Read(p)
	l.unread.Add(-int64(n))
	return n, err
}

// transport is what the protocol's greeting arrives on.
func (l *link) transport() net.Conn {
	if l.implicit {
		return tls.Client(l, l.tls)
	}
	return l
}

// exchange runs talk, and cuts the connection if that outlasts the limit or the context.
func (l *link) exchange(ctx context.Context, limit time.Duration, talk func() error) error {
	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(timed, func() { _ = l.Close() })()
	l.unread.Store(maxAnswerBytes)
	err := talk()
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case domain.CodeOf(err) != domain.Internal:
		return err
	case timed.Err() != nil && ctx.Err() == nil:
		return domain.Errorf(domain.Unavailable, "The mail server %s did not answer within %s.", l.address, limit)
	case badCertificate:
		return domain.Errorf(domain.Unavailable, "The mail server %s is not trusted: %v. For a private authority, set the account's ca_file.", l.address, err)
	}
	return domain.Errorf(domain.Unavailable, "The mail server %s failed: %s.", l.address, brief(err.Error()))
}

func (l *link) refused(secret, reason string) error {
	if secret != "" {
		reason = strings.ReplaceAll(reason, secret, "[redacted]")
	}
	return domain.Errorf(domain.Unauthorized, "The mail server %s refused the sign-in of %s: %s. %s", l.address, l.server.Username, brief(reason), l.server.Fix)
}

func brief(text string) string { return domain.Clip(strings.TrimRight(OneLine(text), "."), 300) }

// mechanism picks a way to sign in among those that the server offers, or returns nil.
func (s Server) mechanism(secret string, offered func(string) bool) sasl.Client {
	switch {
	case s.OAuth && offered("XOAUTH2"):
		return bearer{"XOAUTH2", "user=" + s.Username + "\x01auth=Bearer " + secret + "\x01\x01", ""}
	case s.OAuth && offered(sasl.OAuthBearer):
		user := strings.NewReplacer("=", "=3D", ",", "=2C").Replace(s.Username)
		return bearer{sasl.OAuthBearer, "n,a=" + user + ",\x01auth=Bearer " + secret + "\x01\x01", "\x01"}
	case !s.OAuth && offered(sasl.Plain):
		return sasl.NewPlainClient("", s.Username, secret)
	case !s.OAuth && offered(sasl.Login):
		return sasl.NewLoginClient(s.Username, secret)
	}
	return nil
}

// bearer signs in with an access token. A challenge means failure, which the server confirms once it is acknowledged.
type bearer struct{ name, first, acknowledgement string }

func (b bearer) Start() (string, []byte, error) { return b.name, []byte(b.first), nil }

func (b bearer) Next([]byte) ([]byte, error) { return append([]byte{}, b.acknowledgement...), nil }

// withSecret tries a second token, since a provider can withdraw one before its time.
func (s Server) withSecret(ctx context.Context, signIn func(secret string) error) error {
	if s.Secret == nil {
		return signIn("")
	}
	secret, err := s.Secret(ctx, "")
	if err != nil {
		return err
	}
	if err := signIn(secret); !s.OAuth || domain.CodeOf(err) != domain.Unauthorized {
		return err
	}
	if secret, err = s.Secret(ctx, secret); err != nil {
		return err
	}
	return signIn(secret)
}
