package importer

import (
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/llm/catalog"
)

// catalogued returns the catalogue's entry for one of a provider's names.
func catalogued(name string) (catalog.Description, bool) {
	for _, known := range catalog.Describe(new(config.Config)) {
		if known.Name == name || slices.Contains(known.OtherNames, name) {
			return known, true
		}
	}
	return catalog.Description{Name: name}, false
}

func providerName(name string) string {
	known, _ := catalogued(strings.ToLower(strings.TrimSpace(name)))
	return known.Name
}

func (p *plan) hasProvider(name string) bool {
	return slices.ContainsFunc(p.settings, func(s setting) bool { return s.kind == kindProvider && s.path[1] == name })
}

// provider plans a model service. The first mention of a name wins.
func (p *plan) provider(name, dialect, baseURL, key string) {
	name = providerName(name)
	// A local server's made-up key is its name, which must not be blanked wherever it appears.
	if key == name || key == name+"-local" {
		key = ""
	}
	if p.hasProvider(name) || baseURL+key == "" {
		return
	}
	fields := filled(map[string]any{"dialect": dialect, "base_url": baseURL, "api_key": p.secretFor(name+".api_key", key)})
	if _, known := catalogued(name); !known && baseURL == "" {
		p.skip(kindProvider, name, "Holdfast does not know its address; add it under providers in the config")
		return
	}
	p.settings = append(p.settings, setting{kind: kindProvider, path: []string{"providers", name}, value: fields})
}

// model returns Holdfast's name for a model, or "" if its provider did not come along.
func (p *plan) model(provider, id string) string {
	if id == "" {
		return ""
	}
	provider = providerName(provider)
	if _, known := catalogued(provider); !known && !p.hasProvider(provider) {
		p.skip(kindProvider, provider+"/"+id, "Holdfast has no such provider, so its default model is used instead")
		return ""
	}
	return provider + ":" + id
}
