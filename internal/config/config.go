// Package config reads config.yaml or config.toml and the environment.
//
// Each section has a file of its own. To add one, give Config a field of a new
// struct type. That type, like any type nested in it, may have the methods
// SetDefaults, check and problems, which are found by reflection.
package config

import (
	"strings"
	"time"
	_ "time/tzdata" // Small images have no zone files.
)

// Config is the whole configuration. Treat a loaded one as read-only.
type Config struct {
	// Timezone is an IANA name; empty means the host's.
	Timezone    string              `yaml:"timezone"`
	LogLevel    LogLevel            `yaml:"log_level"`
	Gateway     Gateway             `yaml:"gateway"`
	Providers   map[string]Provider `yaml:"providers"`
	Prices      Prices              `yaml:"prices"`
	Agent       Agent               `yaml:"agent"`
	Agents      Agents              `yaml:"agents"`
	Approvals   Approvals           `yaml:"approvals"`
	Guard       Guard               `yaml:"guard"`
	Autonomy    Autonomy            `yaml:"autonomy"`
	Sandbox     Sandbox             `yaml:"sandbox"`
	Network     Network             `yaml:"network"`
	Web         Web                 `yaml:"web"`
	Browser     Browser             `yaml:"browser"`
	Folders     Folders             `yaml:"folders"`
	Skills      Skills              `yaml:"skills"`
	Credentials Credentials         `yaml:"credentials"`
	Database    Database            `yaml:"database"`
	Temporal    Temporal            `yaml:"temporal"`
	Cluster     Cluster             `yaml:"cluster"`
	Webhooks    Webhooks            `yaml:"webhooks"`
	Tunnel      Tunnel              `yaml:"tunnel"`
	Hooks       Hooks               `yaml:"hooks"`
	Channels    Channels            `yaml:"channels"`
	Heartbeat   Heartbeat           `yaml:"heartbeat"`
	MCPServers  MCPServers          `yaml:"mcp_servers"`
	Accounts    Accounts            `yaml:"accounts"`
	Composio    Composio            `yaml:"composio"`
	Nodes       Nodes               `yaml:"nodes"`
	Memory      Memory              `yaml:"memory"`
	Journal     Journal             `yaml:"journal"`
	Sessions    Sessions            `yaml:"sessions"`
	Carapace    Carapace            `yaml:"carapace"`

	LogFormat LogFormat `yaml:"log_format"`
	// LogStderr copies the log to standard error, where supervisors collect it.
	LogStderr     bool          `yaml:"log_stderr"`
	Observability Observability `yaml:"observability"`

	location *time.Location
}

// Location returns the time zone for schedules and dates.
func (c *Config) Location() *time.Location {
	if c.location != nil {
		return c.location
	}
	if location, err := time.LoadLocation(c.Timezone); err == nil && c.Timezone != "" {
		return location
	}
	return time.Local
}

func (c *Config) check(report checker) {
	c.checkTimezone(report)
	c.checkProviderNames(report)
	c.checkTargets(report)
	c.lendEmailAccount(report)
}

func (c *Config) checkTimezone(report checker) {
	if c.Timezone = strings.TrimSpace(c.Timezone); c.Timezone == "" {
		return
	}
	var err error
	if c.location, err = time.LoadLocation(c.Timezone); err != nil {
		report.fail("timezone", "unknown time zone; expected an IANA name with its capitals, such as Europe/Berlin, America/New_York or UTC")
	}
}
