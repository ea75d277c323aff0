package config

import (
	"regexp"
	"strings"
	"time"

	"holdfast/internal/domain"
)

// Cluster splits Holdfast over several processes. It is read at the start.
type Cluster struct {
	// Role is all, gateway or worker. Empty means all, in one process.
	Role string `yaml:"role"`
	// HostID must be the same after a restart. Empty means the machine's name.
	HostID string `yaml:"host_id"`
	// LostAfter is how long work waits for a silent worker that holds its sandbox, browser or MCP server.
	LostAfter Duration `yaml:"lost_after"`
}

// SetDefaults implements strictyaml.Defaulter.
func (c *Cluster) SetDefaults() { *c = Cluster{LostAfter: Duration(2 * time.Minute)} }

// HostIDRule says in words what IsHostID accepts.
const HostIDRule = "expected up to 80 letters, digits, dots, hyphens and underscores, such as worker-0"

var hostID = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,79}$`)

// IsHostID reports whether a lower-case id can name a task queue and a folder.
func IsHostID(id string) bool { return hostID.MatchString(id) }

func (c *Cluster) check(report checker) {
	report.oneOf("role", &c.Role, domain.ProcessRoles...)
	if c.HostID = strings.ToLower(strings.TrimSpace(c.HostID)); c.HostID != "" && !IsHostID(c.HostID) {
		report.fail("host_id", HostIDRule)
	}
	if wait := c.LostAfter.Std(); wait < 10*time.Second || wait > time.Hour {
		report.fail("lost_after", "expected a length of time from 10s to 1h, such as 2m")
	}
}
