package catalog

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/bedrock"
	"holdfast/internal/llm/gemini"
	"holdfast/internal/llm/ollama"
	"holdfast/internal/llm/openai"
	"holdfast/internal/llm/wire"
)

// fallbackKeyVariable holds a key for the provider of agent.model, and for no other.
const fallbackKeyVariable = "CARAPACE_LLM_API_KEY"

const defaultDialect = "openai"

var dialects = map[string]func(wire.Endpoint) llm.Model{
	"anthropic": anthropic.New,
	"openai":    openai.New,
	"responses": openai.NewResponses,
	"ollama":    ollama.New,
	"gemini":    gemini.New,
	"bedrock":   bedrock.New,
}

// provider is a catalogue entry with the config laid over it.
type provider struct {
	name, dialect string
	otherNames    []string
	// baseURL may hold ${VARIABLES}. path is added to an address that has none.
	baseURL, path string
	// keys are the variables that may hold the key; the first one set is used.
	keys []string
	// selfHosted says that a key is optional, and is no sign that the server runs.
	selfHosted bool
	// resells says that it serves other makers' models, as MAKER/MODEL.
	resells bool
	// alsoOllamaModel says that Ollama has a model of the same name.
	alsoOllamaModel bool
	// chat and small are the default models, if any.
	chat, small string
	// family matches the names of the provider's own models.
	family  *regexp.Regexp
	aliases map[string]string

	settings   config.Provider
	configured bool
}

// providers holds the catalogue's entries, then the config's own by name.
type providers []provider

func providersOf(cfg *config.Config) providers {
	all := providers(slices.Clone(catalogue))
	for _, name := range slices.Sorted(maps.Keys(cfg.Providers)) {
		p := all.named(name)
		if p == nil {
			all = append(all, provider{name: name, selfHosted: true})
			p = &all[len(all)-1]
		}
		p.configure(name, cfg.Providers[name])
	}
	if address := customAddress(cfg.Agent); address != "" {
		all.named(customName).configure(customName, config.Provider{BaseURL: address})
	}
	return all
}

// configure fills in the settings that an entry under another of its names has left open.
func (p *provider) configure(name string, settings config.Provider) {
	if !p.configured && name != p.name {
		// Errors and prices use the name that the owner does.
		p.otherNames = append(slices.DeleteFunc(slices.Clone(p.otherNames), func(other string) bool { return other == name }), p.name)
		p.name = name
	}
	if !p.settings.APIKey.IsSet() {
		p.settings.APIKey = settings.APIKey
	}
	p.settings.BaseURL = cmp.Or(p.settings.BaseURL, settings.BaseURL)
	p.settings.ContextWindow = cmp.Or(p.settings.ContextWindow, settings.ContextWindow)
	p.dialect, p.configured = cmp.Or(settings.Dialect, p.dialect), true
}

func (all providers) named(name string) *provider {
	return all.first(func(p *provider) bool {
		return strings.EqualFold(p.name, name) || slices.Contains(p.otherNames, strings.ToLower(name))
	})
}

func (all providers) first(matches func(*provider) bool) *provider {
	for i := range all {
		if matches(&all[i]) {
			return &all[i]
		}
	}
	return nil
}

// sole returns the only provider that matches, or nil.
func (all providers) sole(matches func(*provider) bool) *provider {
	found := all.first(matches)
	if all.first(func(p *provider) bool { return p != found && matches(p) }) != nil {
		return nil
	}
	return found
}

// present reports whether the owner has set the provider up in any way.
func (p *provider) present() bool { return p.configured || !p.selfHosted && p.keyVariable() != "" }

// keyVariable returns the first of the provider's variables that is set, or "".
func (p *provider) keyVariable() string {
	if i := slices.IndexFunc(p.keys, func(name string) bool { return variable(name) != "" }); i >= 0 {
		return p.keys[i]
	}
	return ""
}

// address returns the base URL, and the variables that it still needs.
func (p *provider) address() (address string, missing []string) {
	if address = p.settings.BaseURL; address == "" {
		address = os.Expand(p.baseURL, func(name string) string {
			if variable(name) == "" {
				missing = append(missing, name)
			}
			return variable(name)
		})
	}
	if parsed, err := url.Parse(address); err == nil && p.path != "" && strings.Trim(parsed.Path, "/") == "" {
		parsed.Path = p.path
		address = parsed.String()
	}
	return address, missing
}

func (p *provider) inConfig() bool { return p.configured }

// owns reports whether name is one of the provider's own models or aliases.
func (p *provider) owns(name string) bool {
	name = strings.ToLower(name)
	return p.aliases[name] != "" || p.family != nil && p.family.MatchString(name)
}

func (p *provider) model(name string) choice {
	return choice{provider: p, id: cmp.Or(p.aliases[strings.ToLower(name)], name)}
}

// open returns the chosen model. isMain says that its provider is agent.model's.
func (c choice) open(isMain bool) (llm.Model, error) {
	p := c.provider
	setting := "providers." + p.name
	address, missing := p.address()
	endpoint := wire.Endpoint{
		Provider:      p.name,
		Model:         c.id,
		BaseURL:       address,
		KeySource:     setting + ".api_key",
		ContextWindow: p.settings.ContextWindow,
	}
	speak, known := dialects[cmp.Or(p.dialect, defaultDialect)]
	switch {
	case !known:
		return nil, unavailable("%s.dialect is %q. Set it to anthropic, openai, responses, ollama, gemini or bedrock.", setting, p.dialect)
	case len(missing) > 0:
		return nil, unavailable("The provider %s has no address. Set %s and restart Holdfast, or set %s.base_url in config.yaml.", p.name, strings.Join(missing, " and "), setting)
	case address == "":
		return nil, unavailable("The provider %s has no address. Set %s.base_url in config.yaml.", p.name, setting)
	case p.settings.APIKey.IsSet():
		var err error
		if endpoint.Key, err = p.settings.APIKey.Resolve(); err != nil {
			return nil, unavailable("%s.api_key cannot be read: %v.", setting, err)
		}
	case p.keyVariable() != "":
		source := p.keyVariable()
		endpoint.Key, endpoint.KeySource, endpoint.KeyIsToken = variable(source), source, source == oauthVariable
	case isMain && variable(fallbackKeyVariable) != "":
		endpoint.Key, endpoint.KeySource = variable(fallbackKeyVariable), fallbackKeyVariable
	// Only the config asks for this: a chat that names the provider must not spend the machine's AWS account.
	case p.dialect == "bedrock":
		endpoint.KeySource = "this machine's AWS credentials"
	case !p.selfHosted && (p.settings.BaseURL == "" || p.settings.BaseURL == p.baseURL):
		return nil, unavailable("%s needs an API key. Set %s and restart Holdfast, or set %s.api_key in config.yaml.",
			endpoint.Name(), strings.Join(p.keys, " or "), setting)
	}
	return speak(endpoint), nil
}

func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

func unavailable(format string, args ...any) error {
	return domain.Errorf(domain.Unavailable, format, args...)
}
