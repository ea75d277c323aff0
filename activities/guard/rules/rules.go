// Package rules reads rules.yaml, and knows what code can say about the default rules.
package rules

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"holdfast/internal/strictyaml"
)

// File is the name of the rules in the home.
const File = "rules.yaml"

// Limits that keep all the rules within one call to a small model.
const (
	MaxRules     = 200
	MaxTextBytes = 2000
)

// The modes of a rule.
const (
	Approve = "approve"
	Block   = "block"
)

// Default is the rules.yaml of a new home.
//
//go:embed rules.yaml
var Default []byte

// Rule is a restriction in plain English.
type Rule struct {
	ID          string `yaml:"id"`
	Trigger     string `yaml:"trigger"`
	Effect      string `yaml:"effect"`
	Mode        string `yaml:"mode"`
	Description string `yaml:"description"`
}

// Always reports whether the rule is in force from the start. A full stop
// must not turn that into a question for the judge.
func (r Rule) Always() bool {
	return strings.EqualFold(strings.TrimSuffix(r.Trigger, "."), "always")
}

// Summary says in a sentence what the rule is for.
func (r Rule) Summary() string {
	switch {
	case r.Description != "":
		return r.Description
	case r.Always():
		return fmt.Sprintf("Covers %s.", strings.TrimSuffix(r.Effect, "."))
	default:
		return fmt.Sprintf("Covers %s, once %s.", strings.TrimSuffix(r.Effect, "."), strings.TrimSuffix(r.Trigger, "."))
	}
}

// Load reads a rules file. Its errors name the file and line.
func Load(path string) ([]Rule, error) {
	document, err := strictyaml.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is missing; put it back, or restart Holdfast to get the default rules", path)
	}
	if err != nil {
		return nil, err
	}
	return decode(document)
}

// Parse reads the text of a rules file. Its errors name the line.
func Parse(text string) ([]Rule, error) {
	document, err := strictyaml.Parse(File, text)
	if err != nil {
		return nil, err
	}
	return decode(document)
}

// The length is checked apart, since a counted Unicode class compiles to megabytes.
var idPattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]*$`)

func decode(document *strictyaml.Document) ([]Rule, error) {
	var file struct {
		Rules []Rule `yaml:"rules"`
	}
	if err := document.Decode(&file); err != nil {
		return nil, err
	}
	// A file that was emptied by accident must not switch the rules off.
	if file.Rules == nil {
		return nil, document.Errorf("rules", "no rules are listed; to have none, write `rules: []`")
	}
	if len(file.Rules) > MaxRules {
		return nil, document.Errorf("rules", "there are %d rules and the limit is %d", len(file.Rules), MaxRules)
	}
	var mistakes strictyaml.Errors
	for i := range file.Rules {
		rule := &file.Rules[i]
		object := func(key, format string, args ...any) {
			mistakes = append(mistakes, document.Errorf(strictyaml.Join(strictyaml.Index("rules", i), key), format, args...))
		}
		rule.check(object)
		if first := Find(file.Rules[:i], rule.ID); first >= 0 && rule.ID != "" {
			object("id", "the rule on line %d has this id too; give each its own", document.Line(strictyaml.Index("rules", first)))
		}
	}
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	return file.Rules, nil
}

func (r *Rule) check(object func(key, format string, args ...any)) {
	for _, field := range []struct {
		key  string
		text *string
	}{{"id", &r.ID}, {"trigger", &r.Trigger}, {"effect", &r.Effect}, {"description", &r.Description}} {
		*field.text = strings.Join(strings.Fields(*field.text), " ")
		if *field.text == "" && field.key != "description" {
			object(field.key, "every rule needs an id, a trigger and an effect")
		}
		if len(*field.text) > MaxTextBytes {
			object(field.key, "the text is %d bytes and the limit is %d", len(*field.text), MaxTextBytes)
		}
	}
	if r.ID != "" && (!idPattern.MatchString(r.ID) || utf8.RuneCountInString(r.ID) > 80) {
		object("id", "use up to 80 letters, digits, dots, hyphens and underscores, as in quiet-after-payslips")
	}
	if r.Mode = strings.ToLower(strings.TrimSpace(r.Mode)); r.Mode == "" {
		r.Mode = Approve
	}
	if r.Mode != Approve && r.Mode != Block {
		object("mode", "%s", strictyaml.Expected(r.Mode, []string{Approve, Block}))
	}
}

// Find returns the index of the rule with an id, in any letter case, or -1.
func Find(rules []Rule, id string) int {
	return slices.IndexFunc(rules, func(rule Rule) bool { return strings.EqualFold(rule.ID, id) })
}
