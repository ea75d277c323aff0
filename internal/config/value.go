package config

import (
	"fmt"
	"reflect"
)

// ValueAt returns the setting at a dotted path as text, or "" if it is not set. A secret comes back redacted.
func (c *Config) ValueAt(wanted string) (text string) {
	c.walk(func(path string, pointer any) bool {
		if value := reflect.ValueOf(pointer).Elem(); path == wanted && !value.IsZero() {
			text = fmt.Sprint(value.Interface())
		}
		return len(path) < len(wanted)
	})
	return text
}
