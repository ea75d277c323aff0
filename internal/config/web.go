package config

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"holdfast/internal/dialer/hosts"
)

// Web configures web_search and http_request.
type Web struct {
	Search      WebSearch       `yaml:"search"`
	Credentials []WebCredential `yaml:"credentials"`
}

func (w *Web) check(c checker) {
	unique(c, "credentials", "name", w.Credentials, func(credential WebCredential) string { return credential.Name })
}

// WebSearch names the search service. Without a provider there is no web_search.
type WebSearch struct {
	// Provider is brave, tavily or searxng.
	Provider string `yaml:"provider"`
	APIKey   Secret `yaml:"api_key"`
	// BaseURL is required for searxng. The others default to their public API.
	BaseURL string `yaml:"base_url"`
}

func (s *WebSearch) check(c checker) {
	c.oneOf("provider", &s.Provider, "brave", "tavily", "searxng")
	c.httpURL("base_url", &s.BaseURL)
	switch {
	case s.Provider == "searxng":
		c.required("base_url", s.BaseURL)
	case s.Provider != "" && !s.APIKey.IsSet():
		c.fail("api_key", "is required")
	case s.APIKey.IsSet() || s.BaseURL != "":
		c.required("provider", s.Provider)
	}
}

// WebCredential is a secret that http_request may send to its hosts, and to no others.
type WebCredential struct {
	Name      string   `yaml:"name"`
	VaultPath string   `yaml:"vault_path"`
	Hosts     []string `yaml:"hosts"`
	// Header carries Prefix and the value. With neither set, it is "Authorization: Bearer".
	Header string `yaml:"header"`
	Prefix string `yaml:"prefix"`
	// Username makes the value a password for Basic authentication.
	Username string `yaml:"username"`
}

func (w *WebCredential) check(c checker) {
	c.word("name", &w.Name)
	w.VaultPath, w.Header, w.Prefix = strings.TrimSpace(w.VaultPath), strings.TrimSpace(w.Header), strings.TrimSpace(w.Prefix)
	c.required("vault_path", w.VaultPath)
	c.hosts("hosts", w.Hosts)
	if len(w.Hosts) == 0 || slices.ContainsFunc(w.Hosts, func(host string) bool { return host == hosts.Any || strings.HasPrefix(host, hosts.Any+":") }) {
		c.fail("hosts", "expected the hosts that may be sent this credential, such as [api.github.com]")
	}
	if w.Header != "" && !httpguts.ValidHeaderFieldName(w.Header) {
		c.fail("header", "expected a header's name, such as X-Api-Key")
	}
	if w.Username != "" && w.Header+w.Prefix != "" {
		c.fail("username", "is for Basic authentication, which takes no header or prefix")
	}
}

// Browser configures the browser tools. Without allowed domains there are none.
type Browser struct {
	// AllowedDomains are host patterns, for pages and for all that they load.
	AllowedDomains []string `yaml:"allowed_domains"`
	// Command is Chromium or Chrome. Empty means the first found on the PATH.
	Command string `yaml:"command"`
	// NoSandbox runs pages without Chromium's own sandbox, which root and most containers cannot have.
	NoSandbox   bool     `yaml:"no_sandbox"`
	MaxOpen     int      `yaml:"max_open"`
	IdleTimeout Duration `yaml:"idle_timeout"`
}

// SetDefaults implements strictyaml.Defaulter.
func (b *Browser) SetDefaults() { *b = Browser{MaxOpen: 2, IdleTimeout: Duration(15 * time.Minute)} }

func (b *Browser) check(c checker) {
	c.hosts("allowed_domains", b.AllowedDomains)
	c.between("max_open", b.MaxOpen, 1, 32)
	c.positive("idle_timeout", b.IdleTimeout)
}
