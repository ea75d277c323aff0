package config

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"holdfast/internal/domain"
)

var (
	slackMember      = regexp.MustCompile(`^[UW][A-Z0-9]+$`)
	digitsOnly       = regexp.MustCompile(`^\d+$`)
	phoneOrMail      = regexp.MustCompile(`^\+\d+$|@`)
	phonePunctuation = strings.NewReplacer(" ", "", "-", "", "(", "", ")", "", ".", "")
)

// respell rewrites each listed sender as the service spells it.
func (c *Chat) respell(spell func(string) string) {
	for i, sender := range c.AllowedUsers {
		c.AllowedUsers[i] = spell(sender)
	}
	if c.Accounts != nil {
		accounts := map[string]string{}
		for sender, user := range c.Accounts {
			accounts[spell(strings.TrimSpace(sender))] = user
		}
		c.Accounts = accounts
	}
}

// misfits reports the allowed senders that cannot be an id on the service.
func (c *Chat) misfits(channel string, id *regexp.Regexp, instead string) (problems []domain.Problem) {
	for _, sender := range c.AllowedUsers {
		if !id.MatchString(sender) {
			problems = append(problems, domain.Problem{
				Component: "channels." + channel, Message: fmt.Sprintf("allowed_users has %q, which lets nobody in: give %s.", domain.Clip(sender, 40), instead),
			})
		}
	}
	return problems
}

// Slack is an app in a Slack workspace.
type Slack struct {
	Enabled  bool   `yaml:"enabled"`
	BotToken Secret `yaml:"bot_token"`
	AppToken Secret `yaml:"app_token"`
	BaseURL  string `yaml:"base_url"`
	Chat     `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter.
func (s *Slack) SetDefaults() { s.Enabled = true }

func (s *Slack) isOn() bool { return s.Enabled }

func (s *Slack) check(c checker) {
	s.checkChat(c)
	c.httpURL("base_url", &s.BaseURL)
}

func (s *Slack) problems() []domain.Problem {
	return s.misfits("slack", slackMember, "the member ID from the person's profile, such as U012AB3CD")
}

// Discord is a bot on Discord.
type Discord struct {
	Enabled  bool   `yaml:"enabled"`
	BotToken Secret `yaml:"bot_token"`
	BaseURL  string `yaml:"base_url"`
	Chat     `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter.
func (d *Discord) SetDefaults() { d.Enabled = true }

func (d *Discord) isOn() bool { return d.Enabled }

func (d *Discord) check(c checker) {
	d.checkChat(c)
	c.httpURL("base_url", &d.BaseURL)
}

func (d *Discord) problems() []domain.Problem {
	return d.misfits("discord", digitsOnly, "the account's number, which Copy User ID shows in developer mode")
}

// WhatsApp is a business number on WhatsApp's Cloud API.
type WhatsApp struct {
	Enabled       bool   `yaml:"enabled"`
	PhoneNumberID string `yaml:"phone_number_id"`
	AccessToken   Secret `yaml:"access_token"`
	AppSecret     Secret `yaml:"app_secret"`
	VerifyToken   Secret `yaml:"verify_token"`
	// Template, if set, asks someone who has not written for 24 hours to do so.
	Template         string `yaml:"template"`
	TemplateLanguage string `yaml:"template_language"`
	BaseURL          string `yaml:"base_url"`
	Chat             `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter.
func (w *WhatsApp) SetDefaults() { w.Enabled, w.TemplateLanguage = true, "en_US" }

func (w *WhatsApp) isOn() bool { return w.Enabled }

func (w *WhatsApp) check(c checker) {
	w.respell(WhatsAppID)
	w.checkChat(c)
	c.httpURL("base_url", &w.BaseURL)
	if w.PhoneNumberID != "" && !digitsOnly.MatchString(w.PhoneNumberID) {
		c.fail("phone_number_id", "expected the digits of the Phone number ID on the app's API Setup page, which is not the phone number")
	}
}

func (w *WhatsApp) problems() []domain.Problem {
	return w.misfits("whatsapp", digitsOnly, "the phone number with its country code")
}

// WhatsAppID writes a phone number as WhatsApp does: digits only.
func WhatsAppID(number string) string {
	return strings.TrimPrefix(phonePunctuation.Replace(number), "+")
}

// IMessage is the Messages app of the Mac that Holdfast runs on.
type IMessage struct {
	Enabled bool `yaml:"enabled"`
	// Database is empty for the user's own.
	Database  string `yaml:"database"`
	Osascript string `yaml:"osascript"`
	// Name is what a group calls the agent, after an @.
	Name         string   `yaml:"name"`
	PollInterval Duration `yaml:"poll_interval"`
	Chat         `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter. Pairing is off, since it would answer all who write to the Mac's account.
func (m *IMessage) SetDefaults() {
	m.Enabled, m.Osascript, m.Name, m.PollInterval, m.Pairing = true, "/usr/bin/osascript", "holdfast", Duration(time.Second), new(bool)
}

func (m *IMessage) isOn() bool { return m.Enabled }

func (m *IMessage) check(c checker) {
	m.respell(IMessageID)
	m.checkChat(c)
	c.required("name", m.Name)
	c.positive("poll_interval", m.PollInterval)
}

func (m *IMessage) problems() []domain.Problem {
	return m.misfits("imessage", phoneOrMail, "a mail address, or a phone number with + and its country code")
}

// IMessageID writes a phone number or mail address as Messages does.
func IMessageID(address string) string {
	if strings.Contains(address, "@") {
		return strings.ToLower(address)
	}
	return phonePunctuation.Replace(address)
}
