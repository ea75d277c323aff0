package config

import (
	"fmt"
	"strconv"
	"time"

	"holdfast/internal/domain"
)

// Telegram is a bot on Telegram.
type Telegram struct {
	Enabled  bool   `yaml:"enabled"`
	BotToken Secret `yaml:"bot_token"`
	BaseURL  string `yaml:"base_url"`
	// PollTimeout is how long one request for updates stays open.
	PollTimeout Duration `yaml:"poll_timeout"`
	Chat        `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter.
func (t *Telegram) SetDefaults() { t.Enabled, t.PollTimeout = true, Duration(15*time.Second) }

func (t *Telegram) isOn() bool { return t.Enabled }

func (t *Telegram) check(c checker) {
	t.checkChat(c)
	c.httpURL("base_url", &t.BaseURL)
	if t.PollTimeout.Std() < time.Second || t.PollTimeout.Std() > time.Minute {
		c.fail("poll_timeout", "expected a length of time from 1s to 1m")
	}
}

func (t *Telegram) problems() (problems []domain.Problem) {
	for _, sender := range t.AllowedUsers {
		if _, err := strconv.ParseInt(sender, 10, 64); err != nil {
			problems = append(problems, domain.Problem{Component: "channels.telegram", Message: fmt.Sprintf(
				"allowed_users has %q, which lets nobody in: a username can change hands, so give the account's number. With pairing: true the bot tells it to whoever writes.", domain.Clip(sender, 40))})
		}
	}
	return problems
}
