// Package integrations is the catalogue of services that Holdfast can be connected to, and the steps that add one.
package integrations

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

// maxHintBytes lets a near miss through, and not the list of all names.
const maxHintBytes = 100

//go:embed catalogue.yaml
var catalogueText string

// entry is one integration. It has one of Provider, Server, Toolkit and Test.
type entry struct {
	Name, Title, Category, Summary, Docs string
	Inputs                               []client.IntegrationInput
	// Needs are programs on the PATH, and Node the oldest major version of Node.js that works.
	Needs []string
	Node  int
	// Path is the input that names a file or folder.
	Path string
	// Next is what the user does afterwards.
	Next string

	// Provider is "hosted", "own-address" or "self-hosted".
	Provider string

	Server *client.NewMCPServer
	// Probe is a tool of the server that takes no arguments and shows whether the secret works.
	Probe string

	Toolkit string

	// Config holds the values of a built-in part, by dotted path. Test names the Service's test for it.
	Config map[string]any
	Test   string
	// Credential takes the place of Config for a key that http_request sends.
	Credential bool
}

var catalogue = sync.OnceValue(func() (entries []entry) {
	var groups []struct {
		Category string
		Entries  []entry
	}
	decoder := yaml.NewDecoder(strings.NewReader(catalogueText))
	decoder.KnownFields(true)
	if err := decoder.Decode(&groups); err != nil {
		panic("the built-in catalogue is broken: " + err.Error())
	}
	for _, group := range groups {
		for _, e := range group.Entries {
			e.Category = group.Category
			entries = append(entries, e)
		}
	}
	return entries
})

func find(name string) (entry, error) {
	var names []string
	for _, e := range catalogue() {
		if names = append(names, e.Name); strings.EqualFold(e.Name, strings.TrimSpace(name)) || strings.EqualFold(e.Title, name) {
			return e, nil
		}
	}
	hint := strictyaml.Expected(name, names)
	if len(hint) > maxHintBytes {
		hint = "`holdfast integrations list WORD` searches them"
	}
	return entry{}, domain.Errorf(domain.NotFound, "There is no integration %q: %s", domain.Clip(name, 80), hint)
}

// List returns the entries that hold all the words.
func (s *Service) List(words string) []client.Integration {
	found, settings := []client.Integration{}, s.Config()
	for _, e := range catalogue() {
		described := s.describe(e, settings)
		text := strings.ToLower(strings.Join([]string{e.Name, e.Title, e.Category, e.Summary, described.Route}, " "))
		if !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(text, word) }) {
			found = append(found, described)
		}
	}
	return found
}

// Info returns one entry.
func (s *Service) Info(name string) (client.Integration, error) {
	e, err := find(name)
	if err != nil {
		return client.Integration{}, err
	}
	return s.describe(e, s.Config()), nil
}

func (s *Service) describe(e entry, settings *config.Config) client.Integration {
	described := client.Integration{
		Name: e.Name, Title: e.Title, Category: e.Category, Summary: e.Summary, Docs: e.Docs, Needs: strings.Join(e.Needs, ", "),
		Inputs: append([]client.IntegrationInput{}, e.Inputs...),
	}
	if e.Node > 0 {
		described.Needs += fmt.Sprintf(", and Node.js %d or newer", e.Node)
	}
	s.routeOf(e).describe(&described, settings)
	return described
}

// answers checks values against the inputs, and fills in the defaults.
func answers(inputs []client.IntegrationInput, given map[string]string) (map[string]string, error) {
	values, names := map[string]string{}, []string{}
	for _, input := range inputs {
		names = append(names, input.Name)
		values[input.Name] = cmp.Or(strings.TrimSpace(given[input.Name]), input.Default)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, domain.Errorf(domain.Invalid, "There is no input %q. The inputs are %q.", domain.Clip(name, 20), names)
		}
	}
	for _, input := range inputs {
		if values[input.Name] == "" && !input.Optional {
			return nil, domain.Errorf(domain.Invalid, "The input %s is missing: %s.", input.Name, input.Prompt)
		}
	}
	return values, nil
}

// filler puts answers in the place of ${name}. It works on values and never on a file's text, so an answer stays one value.
type filler struct {
	inputs []client.IntegrationInput
	values map[string]string
}

func (f filler) text(template string) string {
	return os.Expand(template, func(name string) string { return f.values[name] })
}

// value returns nil for what an optional input has left empty.
func (f filler) value(template any) any {
	switch template := template.(type) {
	case string:
		text := f.text(template)
		switch {
		case text == "":
			return nil
		case slices.ContainsFunc(f.inputs, func(input client.IntegrationInput) bool { return input.List && template == "${"+input.Name+"}" }):
			return strings.Fields(strings.ReplaceAll(text, ",", " "))
		}
		return text
	case []any:
		var filled []any
		for _, item := range template {
			filled = append(filled, f.value(item))
		}
		return filled
	case map[string]any:
		filled := map[string]any{}
		for key, item := range template {
			if value := f.value(item); value != nil {
				filled[key] = value
			}
		}
		return filled
	}
	return template
}
