package config

import "holdfast/internal/domain"

// Matrix is an account on a Matrix homeserver.
type Matrix struct {
	Enabled     bool   `yaml:"enabled"`
	Homeserver  string `yaml:"homeserver"`
	UserID      string `yaml:"user_id"`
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

func (*Matrix) problems() []domain.Problem {
	return notInThisVersion("channels.matrix", "the account does not answer")
}
