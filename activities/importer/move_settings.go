package importer

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/activities/guard/rules"
	"holdfast/internal/config"
	"holdfast/internal/configedit"
)

func (m *move) moveSettings(context.Context) error {
	for _, s := range m.settings {
		item, err := m.moveSetting(s)
		if err != nil {
			return err
		}
		m.items = append(m.items, item)
	}
	return nil
}

// moveSetting stores a setting's secrets before the config names them, and notes a hold before it takes effect.
func (m *move) moveSetting(s setting) (ImportItem, error) {
	place := hold{Kind: s.kind, Path: s.path, Entry: s.entry}
	item := ImportItem{Kind: s.kind, Name: place.name(), Outcome: Imported, Detail: s.detail}
	var found secrets
	value := found.replaceIn(s.value)
	if present := place.in(m.owners); present.isSet() {
		if item.Outcome, item.Detail = Unchanged, ""; spelling(present.value) != spelling(value) {
			item.Outcome, item.Detail = Kept, "your config sets it already"
		}
		return item, nil
	}
	change := configedit.Change{Path: s.path, Value: value}
	if fields, ok := value.(map[string]any); ok && s.entry != "" {
		change.Value = configedit.Item{Name: s.entry, Fields: fields}
	}
	if _, err := configedit.Set(m.draft, change); err != nil {
		item.Outcome = NotCarried
		item.Detail = strings.NewReplacer("the config was not changed: ", "", m.draft.File, "config").Replace(err.Error())
		return item, nil
	}
	if len(found.missing) > 0 {
		slices.Sort(found.missing)
		item.Detail = joined("needs the variable "+strings.Join(found.missing, ", ")+" in the gateway's environment", item.Detail)
	}
	if s.held {
		item.Outcome = Held
		m.ledger.hold(place)
	}
	if m.dryRun {
		return item, nil
	}
	if err := errors.Join(m.store(found.values), m.saveLedger()); err != nil {
		return item, err
	}
	_, err := configedit.Set(m.Options, change)
	return item, err
}

// listVariables names the source's variables that nothing took, and learns those to blank in conversations.
func (m *move) listVariables(context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(m.variables)) {
		value := m.variables[name]
		if m.learnIfSecret(name, value); value != "" && !m.used[value] {
			m.skip(kindSetting, "the variable "+name, "no setting or skill names it; `holdfast skills setup` gives a variable to a skill")
		}
	}
	return nil
}

func (p *plan) learnIfSecret(variable, value string) {
	if configedit.IsSecret([]string{variable}) {
		p.scrubber.Add(value)
	}
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// store leaves alone a secret that the vault has.
func (m *move) store(values []secret) error {
	settings, err := config.Load(m.Options)
	if err != nil {
		return err
	}
	keeper := settings.Vault(m.Home)
	for _, s := range values {
		has, err := keeper.Has(s.ref)
		if err == nil && !has {
			_, err = keeper.Set(s.ref, s.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// secrets collects what a setting refers to.
type secrets struct {
	values  []secret
	missing []string
}

// replaceIn returns a value with references in place of its secrets.
func (s *secrets) replaceIn(value any) any {
	switch value := value.(type) {
	case secret:
		s.values = append(s.values, value)
		return "vault:" + value.ref.String()
	case unresolved:
		s.missing = append(s.missing, value.variable)
		return "env:" + value.variable
	case map[string]any:
		replaced := map[string]any{}
		for key, inner := range value {
			replaced[key] = s.replaceIn(inner)
		}
		return replaced
	}
	return value
}

// spelling gives a setting without the keys that importing and resuming add.
func spelling(value any) string {
	if fields, ok := value.(map[string]any); ok {
		fields = maps.Clone(fields)
		delete(fields, "enabled")
		delete(fields, "name")
		value = fields
	}
	text, _ := json.Marshal(value) // What cannot be spelt differs from every setting.
	return string(text)
}

// moveRules only ever adds rules, so the guard can only tighten.
func (m *move) moveRules(context.Context) error {
	if len(m.rules) == 0 {
		return nil
	}
	text, err := os.ReadFile(m.Home.Path(rules.File))
	if errors.Is(err, fs.ErrNotExist) {
		text, err = rules.Default, nil
	}
	if err != nil {
		return err
	}
	ours, err := rules.Parse(string(text))
	if err != nil {
		return err
	}
	var added []rules.Rule
	for _, rule := range m.rules {
		if index := rules.Find(ours, rule.ID); index >= 0 && (rule.Mode != rules.Block || ours[index].Mode == rules.Block) {
			if ours[index] == rule {
				m.note(kindRule, rule.ID, Unchanged, "")
			} else {
				m.note(kindRule, rule.ID, Kept, "Holdfast's rule of that id stays")
			}
			continue
		} else if index >= 0 {
			rule.ID += "-" + m.Name
		}
		if rules.Find(ours, rule.ID) >= 0 {
			m.note(kindRule, rule.ID, Unchanged, "")
			continue
		}
		added = append(added, rule)
	}
	if len(added) == 0 {
		return nil
	}
	if text, err = withRules(text, added); err == nil {
		_, err = rules.Parse(string(text))
	}
	for _, rule := range added {
		if err != nil {
			m.skip(kindRule, rule.ID, "%v", err)
		} else {
			m.note(kindRule, rule.ID, Imported, "")
		}
	}
	if err != nil {
		return nil // It is in the report.
	}
	return m.write(file{to: rules.File}, text)
}

// withRules appends to a rules file, and keeps its comments.
func withRules(text []byte, added []rules.Rule) ([]byte, error) {
	var document, items yaml.Node
	if err := errors.Join(yaml.Unmarshal(text, &document), items.Encode(added)); err != nil {
		return nil, err
	}
	if len(document.Content) != 1 || len(document.Content[0].Content) != 2 || document.Content[0].Content[1].Kind != yaml.SequenceNode {
		return nil, errors.New("your rules.yaml has no list to add it to")
	}
	list := document.Content[0].Content[1]
	list.Style, list.Content = 0, append(list.Content, items.Content...)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return []byte(out.String()), err
}
