package config

// Composio is the account through which the composio_ tools reach other services.
type Composio struct {
	Enabled bool   `yaml:"enabled"`
	APIKey  Secret `yaml:"api_key"`
	// EntityID is the user of the Composio project whose connections are used.
	EntityID string       `yaml:"entity_id"`
	BaseURL  string       `yaml:"base_url"`
	ReadOnly ToolPatterns `yaml:"read_only"`
	// Sensitive labels the results of actions so, as well as untrusted.
	Sensitive bool `yaml:"sensitive"`
}

// SetDefaults implements strictyaml.Defaulter.
func (s *Composio) SetDefaults() {
	*s = Composio{Enabled: true, EntityID: "default", BaseURL: "https://backend.composio.dev", Sensitive: true}
}

// Usable reports whether the tools are on offer.
func (s Composio) Usable() bool { return s.Enabled && s.APIKey.IsSet() }

func (s *Composio) isOn() bool { return s.Enabled }

func (s *Composio) check(c checker) {
	c.required("entity_id", s.EntityID)
	c.required("base_url", s.BaseURL)
	c.httpURL("base_url", &s.BaseURL)
}
