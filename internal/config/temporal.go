package config

import (
	"net"
	"strconv"
)

// Temporal names an outside Temporal server.
type Temporal struct {
	// Address is host:port; if empty, Holdfast runs its own.
	Address   string `yaml:"address"`
	Namespace string `yaml:"namespace"`
	// APIKey is sent with each call, and only over TLS.
	APIKey Secret      `yaml:"api_key"`
	TLS    TemporalTLS `yaml:"tls"`
}

// TemporalTLS secures the connection. Files are PEM, relative to the home.
type TemporalTLS struct {
	// Enabled is implied by any other key, and by an API key.
	Enabled bool `yaml:"enabled"`
	// CA replaces the system's roots.
	CA string `yaml:"ca"`
	// Cert and Key are the client's, for mutual TLS.
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// ServerName is the name to expect, if it is not the address's.
	ServerName string `yaml:"server_name"`
}

// Secured reports whether the connection uses TLS.
func (t Temporal) Secured() bool { return t.TLS != TemporalTLS{} || t.APIKey.IsSet() }

func (t *Temporal) check(c checker) {
	c.word("namespace", &t.Namespace)
	if (t.TLS.Cert == "") != (t.TLS.Key == "") {
		c.fail("tls", "cert and key go together")
	}
	if t.Address == "" {
		if t.Secured() {
			c.fail("address", "is required with temporal.tls or temporal.api_key")
		}
		return
	}
	_, port, _ := net.SplitHostPort(t.Address) // Without one, the port is empty.
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		c.fail("address", "expected host:port, such as temporal.example.com:7233")
	}
}
