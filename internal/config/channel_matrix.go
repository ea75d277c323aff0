package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

// Matrix is an account on a Matrix homeserver.
type Matrix struct {
	Enabled    bool   `yaml:"enabled"`
	Homeserver string `yaml:"homeserver"`
	UserID     string `yaml:"user_id"`
	// Password is used only if there is no AccessToken.
	Password    Secret `yaml:"password"`
	AccessToken Secret `yaml:"access_token"`
	DeviceName  string `yaml:"device_name"`
	Chat        `yaml:",inline"`
}

// SetDefaults implements strictyaml.Defaulter.
func (m *Matrix) SetDefaults() { m.Enabled = true }

func (m *Matrix) isOn() bool { return m.Enabled }

func (m *Matrix) check(c checker) {
	m.checkChat(c)
	c.httpURL("homeserver", &m.Homeserver)
}

var matrixUser = regexp.MustCompile(`^@[^:\s]+:\S+$`)

func (m *Matrix) problems() (problems []domain.Problem) {
	report := func(format, value string) {
		problems = append(problems, domain.Problem{Component: "channels.matrix", Message: fmt.Sprintf(format, domain.Clip(value, 80))})
	}
	for _, sender := range slices.Concat(m.AllowedUsers, slices.Sorted(maps.Keys(m.Accounts))) {
		if !matrixUser.MatchString(strings.TrimSpace(sender)) {
			report("%q lets nobody in: give the whole id, as in \"@me:example.com\".", sender)
		}
	}
	for _, room := range m.AllowedRooms {
		if !strings.HasPrefix(room, "!") {
			report("allowed_rooms has %q, which matches no room: an alias can change hands, so give the room's id, which starts with \"!\".", room)
		}
	}
	return problems
}
