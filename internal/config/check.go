package config

import (
	"net/url"
	"slices"
	"strings"

	"holdfast/internal/strictyaml"
)

// checkable is a section with rules beyond its fields' types. A failed check
// stops the start. check may also put a value into its usual spelling.
type checkable interface {
	check(c checker)
}

// checker records a section's mistakes. Keys are relative to the section.
type checker struct {
	doc  *strictyaml.Document
	path string
	errs *strictyaml.Errors
	// onChoices, unless nil, hears the values that a key may have.
	onChoices func(key string, choices []string)
}

func (c checker) fail(key, format string, args ...any) {
	*c.errs = append(*c.errs, c.doc.Errorf(c.pathTo(key), format, args...))
}

func (c checker) required(key, value string) {
	if strings.TrimSpace(value) == "" {
		c.fail(key, "is required")
	}
}

func (c checker) between(key string, value, low, high int) {
	if value < low || value > high {
		c.fail(key, "expected a number from %d to %d", low, high)
	}
}

func (c checker) positive(key string, value Duration) {
	if value <= 0 {
		c.fail(key, "expected a length of time above zero, such as 10m or 7d")
	}
}

// oneOf accepts an empty value, and any letter case.
func (c checker) oneOf(key string, value *string, choices ...string) {
	if c.onChoices != nil {
		c.onChoices(key, choices)
	}
	*value = strings.ToLower(strings.TrimSpace(*value))
	if *value != "" && !slices.Contains(choices, *value) {
		c.fail(key, "%s", strictyaml.Expected(*value, choices))
	}
}

// word accepts an empty value, and catches a list that was written as one item.
func (c checker) word(key string, value *string) {
	*value = strings.TrimSpace(*value)
	if strings.ContainsAny(*value, ",; \t\n\u00a0") {
		c.fail(key, "expected one name, without spaces or commas")
	}
}

func (c checker) words(key string, values []string) {
	for i := range values {
		c.word(strictyaml.Index(key, i), &values[i])
	}
}

// httpURL accepts an empty value.
func (c checker) httpURL(key string, value *string) {
	if *value = strings.TrimSpace(*value); *value == "" {
		return
	}
	parsed, err := url.Parse(*value)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		c.fail(key, "expected an address that starts with http:// or https://")
	}
}

// unique requires every item of a list to have a name of its own under field.
func unique[T any](c checker, key, field string, items []T, name func(T) string) {
	seen := map[string]int{}
	for i, item := range items {
		path := strictyaml.Join(strictyaml.Index(key, i), field)
		c.required(path, name(item))
		folded := strings.ToLower(name(item))
		if first, repeated := seen[folded]; repeated && folded != "" {
			c.fail(path, "is the same as in %s; give each its own", c.pathTo(strictyaml.Index(key, first)))
			continue
		}
		seen[folded] = i
	}
}

// pathTo also takes a key that starts with an index, for a section that is a list.
func (c checker) pathTo(key string) string {
	if strings.HasPrefix(key, "[") {
		return c.path + key
	}
	return strictyaml.Join(c.path, key)
}
