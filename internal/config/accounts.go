package config

import (
	"cmp"
	"maps"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

// Accounts holds the mail and calendar accounts by name.
type Accounts map[string]Account

// Account is a mailbox, a calendar or both. After loading, what its provider implies is filled in.
type Account struct {
	Enabled bool `yaml:"enabled"`
	// User is the only one whose runs may use the account.
	User     string `yaml:"user"`
	Address  string `yaml:"address"`
	Name     string `yaml:"name"`
	Provider string `yaml:"provider"`
	// IMAP, SMTP and CalDAV are URLs. "none" turns off one that the provider implies.
	IMAP   string `yaml:"imap"`
	SMTP   string `yaml:"smtp"`
	CalDAV string `yaml:"caldav"`
	// ICS is the URL of an iCalendar file, which often is all that protects it.
	ICS      Secret        `yaml:"ics"`
	Username string        `yaml:"username"`
	Password Secret        `yaml:"password"`
	OAuth    *AccountOAuth `yaml:"oauth"`
	// CAFile holds the certificates to trust instead of the system's.
	CAFile string `yaml:"ca_file"`
}

// AccountOAuth is the application under which an account signs in.
type AccountOAuth struct {
	ClientID     string   `yaml:"client_id"`
	ClientSecret Secret   `yaml:"client_secret"`
	AuthURL      string   `yaml:"auth_url"`
	TokenURL     string   `yaml:"token_url"`
	DeviceURL    string   `yaml:"device_url"`
	RedirectURL  string   `yaml:"redirect_url"`
	Scopes       []string `yaml:"scopes"`
}

// SetDefaults implements strictyaml.Defaulter.
func (a *Account) SetDefaults() { a.Enabled = true }

func (a *Account) isOn() bool { return a.Enabled }

var accountName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$`)

func (a Accounts) check(c checker) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if !accountName.MatchString(name) || seen[strings.ToLower(name)] {
			c.fail(name, "expected a name of its own, of up to 40 letters, digits, - and _")
		}
		seen[strings.ToLower(name)] = true
	}
}

func (a *Account) check(c checker) {
	if !a.Enabled {
		return
	}
	c.word("user", &a.User)
	if a.Address = strings.TrimSpace(a.Address); a.Address != "" {
		if parsed, err := mail.ParseAddress(a.Address); err != nil || parsed.Address != a.Address {
			c.fail("address", "expected a bare mail address, such as ada@example.org")
		}
	}
	a.User, a.Username = cmp.Or(strings.ToLower(a.User), domain.Owner.ID), cmp.Or(strings.TrimSpace(a.Username), a.Address)
	c.oneOf("provider", &a.Provider, slices.Sorted(maps.Keys(mailProviders))...)
	a.applyProvider()
	c.mailURL("imap", &a.IMAP)
	c.mailURL("smtp", &a.SMTP)
	c.httpURL("caldav", &a.CalDAV)
	if at, err := url.Parse(a.CalDAV); err == nil && at.User != nil {
		c.fail("caldav", "expected an address without a user or password; those go in username and password")
	}
	switch signsIn := a.Password.IsSet() || a.OAuth != nil; {
	case a.IMAP+a.SMTP+a.CalDAV == "" && !a.ICS.IsSet():
		c.fail("imap", "is required, unless provider, smtp, caldav or ics is set")
	case a.SMTP != "" && a.Address == "":
		c.fail("address", "is required for sending mail")
	case a.Password.IsSet() && a.OAuth != nil:
		c.fail("password", "cannot be used together with oauth; keep one")
	case a.Provider == "outlook" && a.Password.IsSet():
		c.fail("password", "is not taken by Outlook; set oauth.client_id instead (--client-id)")
	case a.IMAP != "" && !signsIn:
		c.fail("password", "is required, unless oauth is set")
	case signsIn && a.Username == "":
		c.fail("username", "is required, unless address is set")
	}
}

func (o *AccountOAuth) check(c checker) {
	c.required("client_id", o.ClientID)
	c.required("token_url", o.TokenURL)
	c.required("auth_url", o.AuthURL+o.DeviceURL)
	c.httpURL("auth_url", &o.AuthURL)
	c.httpURL("token_url", &o.TokenURL)
	c.httpURL("device_url", &o.DeviceURL)
	c.words("scopes", o.Scopes)
}

// mailURL takes a bare host for one with TLS, which on the usual ports for that is STARTTLS.
func (c checker) mailURL(protocol string, value *string) {
	if *value = strings.ToLower(strings.TrimSpace(*value)); *value == "" {
		return
	}
	if !strings.Contains(*value, "://") {
		scheme := protocol + "s"
		if _, port, _ := strings.Cut(*value, ":"); port == "143" || port == "587" || port == "25" {
			scheme = protocol
		}
		*value = scheme + "://" + *value
	}
	at, err := url.Parse(*value)
	if err != nil || at.Hostname() == "" || at.User != nil || strings.Trim(at.Path, "/") != "" ||
		!slices.Contains([]string{protocol, protocol + "s", protocol + "+insecure"}, at.Scheme) {
		c.fail(protocol, "expected a host, or %[1]ss://HOST:PORT for TLS, %[1]s://HOST:PORT for STARTTLS or %[1]s+insecure://HOST:PORT for neither", protocol)
	}
}
