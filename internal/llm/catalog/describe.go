package catalog

import (
	"cmp"
	"slices"

	"holdfast/internal/config"
	"holdfast/internal/llm"
)

// Chain returns the models that a turn may ask, in order and each once, and why any other
// cannot be asked. name is as for Resolve. Only the chat model has fallbacks: who
// picks another, such as a local one, does not want the conversation sent elsewhere.
func Chain(cfg *config.Config, name string) (models []llm.Model, unusable []error) {
	add := func(model llm.Model, err error) {
		if err != nil {
			unusable = append(unusable, err)
		} else if !slices.ContainsFunc(models, func(other llm.Model) bool { return other.Name() == model.Name() }) {
			models = append(models, model)
		}
	}
	add(Resolve(cfg, name))
	if name != "" {
		if chat, err := Chat(cfg); err != nil || len(models) == 0 || chat.Name() != models[0].Name() {
			return models, unusable
		}
	}
	for _, fallback := range cfg.Agent.FallbackModels {
		add(Resolve(cfg, fallback))
	}
	return models, unusable
}

// Description is what may be shown of a provider.
type Description struct {
	Name, Dialect, DefaultModel string
	OtherNames, KeyVariables    []string
	// SetUp says that it has a key in the environment, or an entry in the config.
	SetUp bool
}

// Describe lists the catalogue's providers, then the config's own.
func Describe(cfg *config.Config) []Description {
	var all []Description
	for _, p := range providersOf(cfg) {
		all = append(all, Description{
			Name: p.name, Dialect: cmp.Or(p.dialect, defaultDialect), DefaultModel: p.chat, OtherNames: p.otherNames, KeyVariables: p.keys, SetUp: p.present(),
		})
	}
	return all
}

// NeedsAddress reports whether neither the catalogue nor the config knows where a provider is.
func NeedsAddress(cfg *config.Config, name string) bool {
	p := providersOf(cfg).named(name)
	if p == nil {
		return true
	}
	address, missing := p.address()
	return address == "" || len(missing) > 0
}

// KeyVariables names every variable that a key may be read from.
func KeyVariables() []string {
	names := []string{fallbackKeyVariable}
	for _, p := range catalogue {
		names = append(names, p.keys...)
	}
	return names
}
