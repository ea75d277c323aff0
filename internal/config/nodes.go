package config

import (
	"net"
	"strings"
	"time"
)

// The bounds of the nodes' times. A node keeps its records for much longer than a call can wait.
const (
	maxNodeWait         = Duration(7 * day)
	minCertificateLasts = Duration(10 * time.Second)
	maxCertificateLasts = Duration(90 * day)
)

// Nodes governs the port that other machines connect to.
type Nodes struct {
	// Enabled is false unless set, since it opens a port.
	Enabled bool   `yaml:"enabled"`
	Bind    string `yaml:"bind"`
	Port    int    `yaml:"port"`
	// Address is the host, or host:port, that a new node is told to connect to. Empty means Bind, or else this machine's name.
	Address string `yaml:"address"`
	// Wait is how long a call waits for its node.
	Wait                Duration `yaml:"wait"`
	CertificateLifetime Duration `yaml:"certificate_lifetime"`
}

// SetDefaults implements strictyaml.Defaulter.
func (n *Nodes) SetDefaults() {
	*n = Nodes{Bind: "0.0.0.0", Port: 18790, Wait: Duration(time.Hour), CertificateLifetime: Duration(day)}
}

func (n *Nodes) check(c checker) {
	if n.Bind = strings.TrimSpace(n.Bind); net.ParseIP(n.Bind) == nil {
		c.fail("bind", "expected an IP address of this machine, or 0.0.0.0 for all of them")
	}
	c.between("port", n.Port, 1, 65535)
	if c.word("address", &n.Address); strings.Contains(n.Address, "/") {
		c.fail("address", "expected a host or host:port, such as gateway.example.org")
	}
	if n.Wait < Duration(time.Second) || n.Wait > maxNodeWait {
		c.fail("wait", "expected a time from 1s to %s", maxNodeWait)
	}
	if n.CertificateLifetime < minCertificateLasts || n.CertificateLifetime > maxCertificateLasts {
		c.fail("certificate_lifetime", "expected a time from %s to %s", minCertificateLasts, maxCertificateLasts)
	}
}
