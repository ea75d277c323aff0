package config

import (
	"strings"

	"holdfast/internal/strictyaml"
)

// Email is a mailbox at which the agent can be written to.
type Email struct {
	Enabled bool `yaml:"enabled"`
	// Account names an entry of accounts. Loading copies that into the keys below, which mean what they do there.
	Account  string `yaml:"account"`
	Address  string `yaml:"address"`
	Name     string `yaml:"name"`
	Provider string `yaml:"provider"`
	IMAP     string `yaml:"imap"`
	SMTP     string `yaml:"smtp"`
	Username string `yaml:"username"`
	Password Secret `yaml:"password"`
	CAFile   string `yaml:"ca_file"`

	Folder string `yaml:"folder"`
	// AuthservID is the name under which the mailbox's own server writes Authentication-Results.
	AuthservID string         `yaml:"authserv_id"`
	Triggers   []EmailTrigger `yaml:"triggers"`
	Chat       `yaml:",inline"`
}

// EmailTrigger starts an unattended run for each mail that fits.
type EmailTrigger struct {
	Name string `yaml:"name"`
	// From lists addresses and @domains, which must be proven. Subject is text that the subject holds.
	From         []string `yaml:"from"`
	Subject      string   `yaml:"subject"`
	Instructions string   `yaml:"instructions"`
	Model        string   `yaml:"model"`
	// Tools is empty for none, and ["*"] for all.
	Tools          []string `yaml:"tools"`
	ApprovalTarget *Target  `yaml:"approval_target"`
	Deliver        *Target  `yaml:"deliver"`
}

// SetDefaults implements strictyaml.Defaulter.
func (e *Email) SetDefaults() { e.Enabled, e.Folder = true, "INBOX" }

func (e *Email) isOn() bool { return e.Enabled }

// Mailbox returns the section's own keys as an account.
func (e *Email) Mailbox() Account {
	return Account{
		Enabled: true, Address: e.Address, Name: e.Name, Provider: e.Provider, IMAP: e.IMAP, SMTP: e.SMTP, CalDAV: "none",
		Username: e.Username, Password: e.Password, CAFile: e.CAFile,
	}
}

func (e *Email) setMailbox(a Account) {
	e.Address, e.Name, e.Provider, e.IMAP, e.SMTP, e.Username, e.Password, e.CAFile = a.Address, a.Name, a.Provider, a.IMAP, a.SMTP, a.Username, a.Password, a.CAFile
}

// lendEmailAccount makes a change to the account a change to the channel, which then reconnects.
func (c *Config) lendEmailAccount(report checker) {
	email := c.Channels.Email
	if email == nil || !email.Enabled || email.Account == "" {
		return
	}
	if email.Address+email.IMAP+email.SMTP != "" || email.Password.IsSet() {
		report.fail("channels.email.account", "cannot be set together with an address, server or password; keep one")
	}
	for name, account := range c.Accounts {
		if strings.EqualFold(name, strings.TrimSpace(email.Account)) && account.Enabled && account.Address != "" {
			email.setMailbox(account)
			return
		}
	}
	report.fail("channels.email.account", "expected the name of an entry of accounts that is enabled and has an address")
}

func (e *Email) check(c checker) {
	e.checkChat(c)
	c.word("authserv_id", &e.AuthservID)
	unique(c, "triggers", "name", e.Triggers, func(trigger EmailTrigger) string { return trigger.Name })
	for i, sender := range e.AllowedUsers {
		if strings.Index(sender, "@") < 1 || strings.ContainsAny(sender, "<>") {
			c.fail(strictyaml.Index("allowed_users", i), "expected a bare mail address, such as ada@example.org")
		}
	}
	if !e.Enabled || e.Account != "" {
		return
	}
	before, mailbox := len(*c.errs), e.Mailbox()
	if c.required("address", e.Address); len(*c.errs) == before {
		mailbox.check(c)
	}
	if e.setMailbox(mailbox); len(*c.errs) == before {
		c.required("imap", e.IMAP)
		if len(e.AllowedUsers)+len(e.Accounts) > 0 {
			c.required("smtp", e.SMTP)
		}
	}
}

func (t *EmailTrigger) check(c checker) {
	c.word("name", &t.Name)
	c.required("instructions", t.Instructions)
	c.words("from", t.From)
	c.words("tools", t.Tools)
	for i, sender := range t.From {
		if t.From[i] = strings.ToLower(sender); !strings.Contains(sender, "@") || strings.ContainsAny(sender, "*<>") {
			c.fail(strictyaml.Index("from", i), "expected an address such as ada@example.org, or a domain such as @example.org")
		}
	}
}
