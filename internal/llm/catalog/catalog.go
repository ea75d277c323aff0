// Package catalog turns the config and the environment into models. Nothing
// here touches the network, so it is cheap to ask before every call. Errors
// have the code domain.Unavailable and say what to set.
package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/llm"
)

const noModel = "No model is set up yet. Set ANTHROPIC_API_KEY or OPENAI_API_KEY and restart Holdfast, or run `holdfast onboard`. " +
	"Or, for a local model, run `ollama pull qwen3:8b` and put `agent: {model: \"ollama:qwen3:8b\"}` " +
	"in config.yaml in Holdfast's home. For any other service, see docs/models.md."

// ollamaTag tells qwen3:8b from a provider's name before a model's.
var ollamaTag = regexp.MustCompile(`(?i)^(\d|[eqv]\d|(latest|mini|medium|instruct|chat|code|cloud|free)\b)`)

// Entry names a model.
type Entry struct {
	Provider string
	ID       string
}

// choice is a model whose key has not been looked up yet.
type choice struct {
	provider *provider
	id       string
}

// Chat returns agent.model, or the default model of the first provider that is set up.
func Chat(cfg *config.Config) (llm.Model, error) {
	chat, err := providersOf(cfg).chat(cfg)
	if err != nil {
		return nil, err
	}
	return chat.open(true)
}

// Judge returns agent.classifier_model, else the small model of the chat
// model's provider, else the chat model.
func Judge(cfg *config.Config) (llm.Model, error) {
	if name := strings.TrimSpace(cfg.Agent.ClassifierModel); name != "" {
		return Resolve(cfg, name)
	}
	judge, err := providersOf(cfg).chat(cfg)
	if err != nil {
		return nil, err
	}
	// Another server under a catalogue name may not have the small model.
	if p := judge.provider; p.settings.BaseURL == "" || p.owns(judge.id) {
		judge.id = cmp.Or(p.small, judge.id)
	}
	return judge.open(true)
}

// Resolve returns the model with a name such as "openai:gpt-5.4", "sonnet" or
// "qwen3:8b". An empty name means the chat model.
func Resolve(cfg *config.Config, name string) (llm.Model, error) {
	if name = strings.TrimSpace(name); name == "" {
		return Chat(cfg)
	}
	all := providersOf(cfg)
	chat, _ := all.chat(cfg) // other models work without a chat model
	chosen, err := all.choose(name, chat.provider)
	if err != nil {
		return nil, err
	}
	return chosen.open(chosen.provider == chat.provider)
}

// List returns the usable models, each once: the chat model, its fallbacks, the judge, and
// the default models of the providers that are set up.
func List(cfg *config.Config) []Entry {
	var entries []Entry
	add := func(model llm.Model, err error) {
		if err != nil {
			return
		}
		provider, id, _ := strings.Cut(model.Name(), ":")
		if entry := (Entry{Provider: provider, ID: id}); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	add(Chat(cfg))
	for _, name := range cfg.Agent.FallbackModels {
		add(Resolve(cfg, name))
	}
	add(Judge(cfg))
	for _, p := range providersOf(cfg) {
		// Which models a local server has is not known without asking it.
		if p.present() && !p.selfHosted && p.settings.BaseURL == "" {
			add(Resolve(cfg, p.name+":"+p.chat))
			add(Resolve(cfg, p.name+":"+p.small))
		}
	}
	return entries
}

func (all providers) chat(cfg *config.Config) (choice, error) {
	if name := strings.TrimSpace(cfg.Agent.Model); name != "" {
		return all.choose(name, nil)
	}
	// A provider that someone wrote into the config outranks a stray variable.
	hasDefault := func(p *provider) bool { return p.configured && p.chat != "" }
	keyed := func(p *provider) bool { return p.present() && p.chat != "" }
	if p := cmp.Or(all.first(hasDefault), all.first(keyed), all.first((*provider).present)); p != nil {
		return p.defaultModel()
	}
	if strings.HasPrefix(variable(fallbackKeyVariable), "sk-ant-") {
		return all.named("anthropic").defaultModel()
	}
	return choice{}, unavailable("%s", noModel)
}

func (p *provider) defaultModel() (choice, error) {
	if p.chat == "" {
		return choice{}, unavailable("The provider %s is set up, but no model is named. Set agent.model to \"%[1]s:MODEL\" in config.yaml.", p.name)
	}
	return p.model(p.chat), nil
}

// choose finds the provider for a name. main is the chat model's provider, or nil.
func (all providers) choose(name string, main *provider) (choice, error) {
	if address, id, ok := splitCustom(name); ok {
		return all.custom(address, id)
	}
	prefix, rest, hasColon := strings.Cut(name, ":")
	prefix, rest = strings.TrimSpace(prefix), strings.TrimSpace(rest)
	if p := all.named(prefix); p != nil && !p.meansOllamas(rest) {
		if rest == "" {
			return p.defaultModel()
		}
		return p.model(rest), nil
	}

	// A router serves other makers' models under their own names.
	router := all.sole((*provider).inConfig)
	if main != nil && main.configured {
		router = main
	}
	maker, id := all.first(func(p *provider) bool { return p.owns(name) }), name
	if before, after, _ := strings.Cut(name, "/"); after != "" && all.named(before) != nil {
		maker, id = all.named(before), after
	}
	if maker != nil {
		hosted, isAlias := !maker.selfHosted, maker.model(id).id != id
		if hosted && !maker.present() && !isAlias && router != nil && router.settings.BaseURL != "" && router.dialect != "ollama" {
			return choice{provider: router, id: name}, nil
		}
		reseller := all.sole(func(p *provider) bool { return p.resells && p.present() })
		if hosted && id != name && !isAlias && reseller != nil && !maker.present() {
			return choice{provider: reseller, id: name}, nil
		}
		return maker.model(id), nil
	}

	if hasColon && !ollamaTag.MatchString(rest) {
		return choice{}, unavailable("The model %q names a provider, %s, that is not set up. Use one from `holdfast models list`, or add providers.%[2]s to config.yaml.",
			name, prefix)
	}
	local := all.first(func(p *provider) bool { return p.configured && p.dialect == "ollama" })
	if hasColon {
		if router != nil && router.settings.BaseURL == "" {
			router = nil
		}
		return cmp.Or(local, router, all.named("ollama")).model(name), nil
	}
	if p := cmp.Or(main, router, all.sole((*provider).present)); p != nil {
		return p.model(name), nil
	}
	return choice{}, unavailable("It is not clear which provider has the model %q. Write it as PROVIDER:%s, with one from `holdfast models list`.",
		name, name)
}

// meansOllamas tells Ollama's mistral:7b from a model at the provider mistral.
func (p *provider) meansOllamas(tag string) bool {
	return p.alsoOllamaModel && (tag == "" && !p.present() || ollamaTag.MatchString(tag))
}
