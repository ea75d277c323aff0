package config

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"strings"

	"holdfast/internal/strictyaml"
)

// Channels are the ways in other than the gateway's own port. One that is not
// configured is nil. A chat service's section inlines Chat and has isOn.
type Channels struct {
	Telegram *Telegram `yaml:"telegram"`
	Email    *Email    `yaml:"email"`
	Matrix   *Matrix   `yaml:"matrix"`
	Slack    *Slack    `yaml:"slack"`
	Discord  *Discord  `yaml:"discord"`
	WhatsApp *WhatsApp `yaml:"whatsapp"`
	IMessage *IMessage `yaml:"imessage"`

	Transcription *Transcription `yaml:"transcription"`
	Cron          Cron           `yaml:"cron"`
}

// Chat holds the keys that every chat service has. Its zero value lets nobody in.
type Chat struct {
	AllowedUsers []string `yaml:"allowed_users"`
	// Accounts allows senders too, and says which user each is.
	Accounts map[string]string `yaml:"accounts"`
	// AllowedRooms, unless empty, lists the only groups in which the agent answers.
	AllowedRooms []string `yaml:"allowed_rooms"`
	// Pairing gives strangers a code. Unset, it is on while no sender is listed.
	Pairing *bool `yaml:"pairing"`
	// RequireMention, DMAllowed and Stream are on unless set.
	RequireMention *bool `yaml:"require_mention"`
	DMAllowed      *bool `yaml:"dm_allowed"`
	Stream         *bool `yaml:"stream"`
}

func (c *Chat) chat() *Chat { return c }

// checkChat is for each section's own check to call.
func (c *Chat) checkChat(report checker) {
	report.words("allowed_users", c.AllowedUsers)
	report.words("allowed_rooms", c.AllowedRooms)
	for _, sender := range c.AllowedUsers {
		if sender == "*" {
			report.fail("allowed_users", "has no wildcard; list each sender, or set pairing: true")
		}
	}
	for sender, user := range c.Accounts {
		c.Accounts[sender] = strings.ToLower(strings.TrimSpace(user))
		report.required(strictyaml.Join("accounts", sender), user)
	}
}

// ChatSection is a chat service's part of the config.
type ChatSection struct {
	Chat
	Enabled bool
	// Whole points to the service's own struct.
	Whole any
}

// Fingerprint changes whenever one of the section's keys does, or the value of a secret.
func (s ChatSection) Fingerprint() [sha256.Size]byte {
	keys, _ := json.Marshal(s.Whole)
	for _, value := range s.SecretValues() {
		keys = append(append(keys, 0), value...)
	}
	return sha256.Sum256(keys)
}

// SecretValues has a value for each of the section's secrets, which is empty if it does not resolve.
func (s ChatSection) SecretValues() (values []string) {
	walkValue(reflect.ValueOf(s.Whole), "", false, func(_ string, pointer any) bool {
		if secret, ok := pointer.(*Secret); ok {
			value, _ := secret.Resolve()
			values = append(values, value)
		}
		return true
	})
	return values
}

// Chats returns the chat services that are configured, enabled or not, by name.
func (c *Channels) Chats() map[string]ChatSection {
	sections := map[string]ChatSection{}
	for _, field := range strictyaml.Fields(reflect.ValueOf(c).Elem()) {
		section, ok := field.Value.Interface().(interface {
			switchable
			chat() *Chat
		})
		if ok && !field.Value.IsNil() {
			sections[field.Key] = ChatSection{Chat: *section.chat(), Enabled: section.isOn(), Whole: section}
		}
	}
	return sections
}

// Transcription is an endpoint that turns voice notes into text, with OpenAI's /audio/transcriptions.
type Transcription struct {
	BaseURL string `yaml:"base_url"`
	APIKey  Secret `yaml:"api_key"`
	Model   string `yaml:"model"`
}

// SetDefaults implements strictyaml.Defaulter.
func (t *Transcription) SetDefaults() { t.Model = "whisper-1" }

func (t *Transcription) check(c checker) {
	c.required("base_url", t.BaseURL)
	c.httpURL("base_url", &t.BaseURL)
}

// ChatSecrets lists the keys of a chat service's section that hold secrets, and reports whether there is such a service.
func ChatSecrets(name string) (keys []string, found bool) {
	for _, field := range strictyaml.Fields(reflect.ValueOf(new(Channels)).Elem()) {
		if _, isChat := field.Value.Interface().(interface{ chat() *Chat }); !isChat || field.Key != name {
			continue
		}
		walkValue(reflect.New(field.Value.Type().Elem()), "", false, func(path string, pointer any) bool {
			if _, isSecret := pointer.(*Secret); isSecret {
				keys = append(keys, path)
			}
			return true
		})
		return keys, true
	}
	return nil, false
}
