package config

import (
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"holdfast/internal/strictyaml"
)

const (
	maxMCPServers = 64
	maxMCPTimeout = Duration(30 * time.Minute)
)

// MCPServers lists the programs and addresses that offer tools over the Model Context Protocol.
type MCPServers []MCPServer

// MCPServer is one of them. It has a Command or a URL.
type MCPServer struct {
	Name    string            `yaml:"name"`
	Enabled bool              `yaml:"enabled"`
	Command string            `yaml:"command"`
	Args    []string          `yaml:"args"`
	Env     map[string]Secret `yaml:"env"`

	URL string `yaml:"url"`
	// Token is sent as a bearer token. Without one, OAuth is used once someone has signed in.
	Token   Secret            `yaml:"token"`
	Headers map[string]Secret `yaml:"headers"`
	OAuth   MCPOAuth          `yaml:"oauth"`

	// Tools picks the tools on offer, and none means all.
	Tools    ToolPatterns `yaml:"tools"`
	ReadOnly ToolPatterns `yaml:"read_only"`
	// RequireApproval makes every call ask.
	RequireApproval bool `yaml:"require_approval"`
	// Sensitive labels the results so, as well as untrusted.
	Sensitive bool `yaml:"sensitive"`
	// Timeout bounds the start, and each request.
	Timeout Duration `yaml:"timeout"`
}

// MCPOAuth is for a provider that does not register clients by itself.
type MCPOAuth struct {
	ClientID     string   `yaml:"client_id"`
	ClientSecret Secret   `yaml:"client_secret"`
	Scopes       []string `yaml:"scopes"`
	RedirectURL  string   `yaml:"redirect_url"`
}

// ToolPatterns are names of a service's own tools, or patterns such as list_*.
type ToolPatterns []string

// Cover reports whether a name matches, in any letter case.
func (p ToolPatterns) Cover(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matched
	})
}

func (p ToolPatterns) check(c checker) {
	c.words("", p)
	for i, pattern := range p {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			c.fail(strictyaml.Index("", i), "expected a tool's name, or a pattern such as list_*")
		}
	}
}

// SetDefaults implements strictyaml.Defaulter.
func (s *MCPServer) SetDefaults() { s.Enabled, s.Timeout = true, Duration(time.Minute) }

func (s *MCPServer) isOn() bool { return s.Enabled }

func (s *MCPServer) check(c checker) {
	s.Name, s.Command = strings.TrimSpace(s.Name), strings.TrimSpace(s.Command)
	c.httpURL("url", &s.URL)
	c.httpURL("oauth.redirect_url", &s.OAuth.RedirectURL)
	address, err := url.Parse(s.URL)
	switch {
	case (s.Command == "") == (s.URL == ""):
		c.fail("command", "give either command or url")
	case err == nil && address.User != nil:
		c.fail("url", "must not hold a password; use token or headers")
	case s.URL != "" && len(s.Args)+len(s.Env) > 0:
		c.fail("url", "args and env are for a command; an address takes token or headers")
	case s.Command != "" && (s.Token.IsSet() || len(s.Headers) > 0 || s.OAuth.ClientID != ""):
		c.fail("command", "token, headers and oauth are for a url; a command takes its secrets in env")
	}
	if s.Timeout <= 0 || s.Timeout > maxMCPTimeout {
		c.fail("timeout", "expected a length of time above zero and up to %s", maxMCPTimeout)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if !variableName.MatchString(name) {
			c.fail(strictyaml.Join("env", name), "is not a variable's name")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if !httpguts.ValidHeaderFieldName(name) {
			c.fail(strictyaml.Join("headers", name), "is not a header's name")
		}
	}
}

func (s MCPServers) check(c checker) {
	if len(s) > maxMCPServers {
		c.fail(strictyaml.Index("", maxMCPServers), "is one too many; the limit is %d servers", maxMCPServers)
	}
	unique(c, "", "name", s, func(server MCPServer) string { return server.Name })
}

// Find returns the server with a name, in any letter case.
func (s MCPServers) Find(name string) (MCPServer, bool) {
	if i := slices.IndexFunc(s, func(server MCPServer) bool { return strings.EqualFold(server.Name, name) }); i >= 0 {
		return s[i], true
	}
	return MCPServer{}, false
}

var secretName = regexp.MustCompile(`(?i)key|token|secret|pass|credential|auth|cookie|session|headers|dsn|webhook|(^|_)pat$`)

// isPlainVariable is true of a server's setting such as a folder, which would otherwise be scrubbed from its results.
func isPlainVariable(path string, value Secret) bool {
	server, name, found := strings.Cut(path, "].env.")
	scheme, _ := splitReference(textOf(value))
	return found && strings.HasPrefix(server, "mcp_servers[") && scheme == "" && !secretName.MatchString(name)
}
