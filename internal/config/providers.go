package config

import (
	"maps"
	"slices"
	"strings"
)

// Provider is a model service. For a name in the catalogue, fields left empty
// keep the catalogue's values.
type Provider struct {
	// Dialect is "openai", "anthropic", "ollama", "responses", "gemini" or "bedrock".
	Dialect string `yaml:"dialect"`
	BaseURL string `yaml:"base_url"`
	APIKey  Secret `yaml:"api_key"`
	// ContextWindow is in tokens; 0 means the model's own.
	ContextWindow int `yaml:"context_window"`
}

func (p *Provider) check(c checker) {
	c.oneOf("dialect", &p.Dialect, "openai", "anthropic", "ollama", "responses", "gemini", "bedrock")
	c.httpURL("base_url", &p.BaseURL)
	c.between("context_window", p.ContextWindow, 0, 100_000_000)
}

// checkProviderNames puts the names in lower case, where they are defined and where they are used.
func (c *Config) checkProviderNames(report checker) {
	providers := make(map[string]Provider, len(c.Providers))
	for _, written := range slices.Sorted(maps.Keys(c.Providers)) {
		name := strings.ToLower(written)
		if _, repeated := providers[name]; repeated {
			report.fail("providers."+name, "is defined twice, in different letter case; keep one")
		}
		if name == "" || strings.ContainsAny(name, ": \t") {
			report.fail("providers", "expected names without a colon or a space, each with its keys indented below it")
			continue
		}
		providers[name] = c.Providers[written]
	}
	c.Providers = providers
	for _, model := range []*string{&c.Agent.Model, &c.Agent.ClassifierModel} {
		prefix, rest, found := strings.Cut(*model, ":")
		if _, ours := providers[strings.ToLower(prefix)]; found && ours {
			*model = strings.ToLower(prefix) + ":" + rest
		}
	}
}
