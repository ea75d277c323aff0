package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"holdfast/internal/domain"
)

// degradable is a section that can be valid and still not work.
type degradable interface {
	problems() []domain.Problem
}

// switchable is a section with an `enabled` key. One that is off has no problems.
type switchable interface {
	isOn() bool
}

// Problems lists the parts that are validly configured but cannot work.
func (c *Config) Problems() []domain.Problem {
	var problems []domain.Problem
	c.walk(func(path string, pointer any) bool {
		if section, ok := pointer.(switchable); ok && !section.isOn() {
			return false
		}
		if section, ok := pointer.(degradable); ok {
			problems = append(problems, section.problems()...)
		}
		if secret, ok := pointer.(*Secret); ok {
			if _, err := secret.Resolve(); err != nil {
				section := path[:max(0, strings.LastIndex(path, "."))]
				problems = append(problems, domain.Problem{Component: section, Message: fmt.Sprintf("%s: %v", path, err)})
			}
		}
		return true
	})
	return problems
}

// SecretValues returns the value of every secret that resolves, in parts that
// are switched off too, and every password inside a URL. It is for scrubbing logs.
func (c *Config) SecretValues() []string {
	var values []string
	c.walk(func(path string, pointer any) bool {
		switch found := pointer.(type) {
		case *Secret:
			if isPlainVariable(path, *found) {
				values = append(values, passwordsIn(textOf(*found))...)
			} else if value, err := found.Resolve(); err == nil {
				values = append(append(values, value), passwordsIn(value)...)
			}
		case *string:
			values = append(values, passwordsIn(*found)...)
		}
		return true
	})
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

// passwordsIn returns a URL's password, plain and as it is escaped there.
func passwordsIn(text string) []string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return nil
	}
	plain, _ := parsed.User.Password()
	_, escaped, _ := strings.Cut(parsed.User.String(), ":")
	return []string{plain, escaped, parsed.Query().Get("password")}
}
