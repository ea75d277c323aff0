// Package accounts turns the configured mail and calendar accounts into servers to talk to, and manages them.
package accounts

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	netmail "net/mail"
	"slices"
	"strings"

	"holdfast/internal/calendar"
	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
	"holdfast/internal/mail"
	"holdfast/internal/redact"
)

// Service finds and manages accounts. It holds no state and no connection.
type Service struct {
	// Source is where the config is saved.
	Source config.Options
	Config func() *config.Config
	// Dialer reaches the hosts to which a calendar server points.
	Dialer dialer.Dialer
	// Scrubber, if set, learns each secret before it is used.
	Scrubber *redact.Scrubber
}

// Account is an account that is switched on.
type Account struct {
	config.Account
	// ID is its name in the config, in lower case.
	ID string

	// key is where the config has it.
	key     string
	service *Service
}

// Inline returns an account whose keys are part of another section of the config. No tool is given it.
func (s *Service) Inline(key string, settings config.Account) Account {
	return Account{Account: settings, key: key, service: s}
}

// All returns the accounts by name.
func (s *Service) All() (all []Account) {
	configured := s.Config().Accounts
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		if configured[name].Enabled {
			all = append(all, Account{Account: configured[name], ID: strings.ToLower(name), key: "accounts." + name, service: s})
		}
	}
	return all
}

// For returns the accounts that a run may use and that can do what is wanted. They are private, as memory is.
func (s *Service) For(run domain.Run, can func(Account) bool) []Account {
	return slices.DeleteFunc(s.All(), func(a Account) bool { return run.Options.NoPrivateMemory || a.User != run.By().ID || !can(a) })
}

// Pick narrows accounts to the one with a name or address. An empty name keeps them all.
func Pick(among []Account, name string) ([]Account, error) {
	name = strings.TrimSpace(name)
	var names []string
	for _, account := range among {
		if name != "" && (strings.EqualFold(name, account.ID) || strings.EqualFold(name, account.Address)) {
			return []Account{account}, nil
		}
		names = append(names, account.ID)
	}
	switch {
	case len(among) == 0:
		return nil, domain.Errorf(domain.NotFound, "There is no account for this. Add one with `holdfast accounts add`.")
	case name != "":
		return nil, domain.Errorf(domain.NotFound, "There is no account %q for this. The accounts are: %s.", domain.Clip(name, 80), strings.Join(names, ", "))
	}
	return among, nil
}

// Get returns an account by name.
func (s *Service) Get(name string) (Account, error) {
	found, err := Pick(s.All(), cmp.Or(strings.TrimSpace(name), "?"))
	if err != nil {
		return Account{}, err
	}
	return found[0], nil
}

// ReadsMail reports whether the account has an IMAP server.
func (a Account) ReadsMail() bool { return a.IMAP != "" }

// SendsMail reports whether the account has an SMTP server.
func (a Account) SendsMail() bool { return a.SMTP != "" }

// HasCalendar reports whether the account has events.
func (a Account) HasCalendar() bool { return a.CalDAV != "" || a.ICS.IsSet() }

// Labels returns the provenance of what the accounts hold, such as "mail": strangers write it, and it is private.
func Labels(what string, from []Account) (labels []domain.Label) {
	for _, account := range from {
		source := fmt.Sprintf("the %s of the account %q", what, account.ID)
		labels = append(labels, domain.Label{Kind: domain.Untrusted, Source: source}, domain.Label{Kind: domain.Sensitive, Source: source})
	}
	return labels
}

// Sender is the From line of the account's mail.
func (a Account) Sender() string {
	return (&netmail.Address{Name: a.Name, Address: a.Address}).String()
}

// Server returns the account's sign-in at its IMAP or SMTP URL.
func (a Account) Server(url string) (mail.Server, error) {
	roots, err := a.roots()
	server := mail.Server{URL: url, Username: a.Username, OAuth: a.OAuth != nil, Fix: a.fix(), Roots: roots}
	if a.Password.IsSet() || a.OAuth != nil {
		server.Secret = a.secret
	}
	return server, err
}

// Mailbox connects to the IMAP server.
func (a Account) Mailbox(ctx context.Context) (*mail.Mailbox, error) {
	server, err := a.Server(a.IMAP)
	if err != nil {
		return nil, err
	}
	return mail.Connect(ctx, server)
}

// Send is mail.Send from the account.
func (a Account) Send(ctx context.Context, message mail.Composed) error {
	server, err := a.Server(a.SMTP)
	if err != nil {
		return err
	}
	return mail.Send(ctx, server, message)
}

// Calendars returns the readers of the account's events, under "caldav" and "ics".
func (a Account) Calendars() map[string]func(context.Context, calendar.Window) (calendar.Agenda, error) {
	readers := map[string]func(context.Context, calendar.Window) (calendar.Agenda, error){}
	if a.CalDAV != "" {
		readers["caldav"] = a.calDAVEvents
	}
	if a.ICS.IsSet() {
		readers["ics"] = func(ctx context.Context, window calendar.Window) (calendar.Agenda, error) {
			address, err := a.resolve("ics", a.ICS)
			if err != nil {
				return calendar.Agenda{}, err
			}
			return a.events(ctx, calendar.Source{URL: address}, window)
		}
	}
	return readers
}

// calDAVEvents tries a second token, since a provider can withdraw one before its time.
func (a Account) calDAVEvents(ctx context.Context, window calendar.Window) (calendar.Agenda, error) {
	var secret string
	source := calendar.Source{URL: a.CalDAV, CalDAV: true, Fix: a.fix(), Authorization: func(ctx context.Context) (_ string, err error) {
		secret, err = a.secret(ctx, secret)
		return a.authorization(secret), err
	}}
	agenda, err := a.events(ctx, source, window)
	if a.OAuth != nil && secret != "" && domain.CodeOf(err) == domain.Unauthorized {
		return a.events(ctx, source, window)
	}
	return agenda, err
}

func (a Account) events(ctx context.Context, source calendar.Source, window calendar.Window) (calendar.Agenda, error) {
	at, err := calendar.Address(source.URL)
	if err != nil {
		return calendar.Agenda{}, err
	}
	roots, err := a.roots()
	if err != nil {
		return calendar.Agenda{}, err
	}
	chosen := net.JoinHostPort(at.Hostname(), cmp.Or(at.Port(), map[string]string{"http": "80", "https": "443"}[at.Scheme]))
	transport := &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, MaxResponseHeaderBytes: 256 << 10,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			// The owner's own choice may be a private address. Where that server points is an outsider's choice.
			if strings.EqualFold(address, chosen) {
				return new(net.Dialer).DialContext(ctx, network, address)
			}
			return a.service.Dialer.DialContext(ctx, network, address)
		},
	}
	defer transport.CloseIdleConnections()
	source.Transport = transport
	return source.Events(ctx, window)
}
