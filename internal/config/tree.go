package config

import (
	"encoding"
	"reflect"

	"holdfast/internal/strictyaml"
)

// Tree returns every setting, defaults included, as maps, lists and single values under the
// file's keys. A Secret is its reference, such as env:NAME, or else redacted.
func (c *Config) Tree() map[string]any { return plain(reflect.ValueOf(c).Elem()).(map[string]any) }

func plain(value reflect.Value) any {
	if kind := value.Kind(); kind == reflect.Pointer || kind == reflect.Interface {
		if value.IsNil() {
			return nil
		}
		return plain(value.Elem())
	}
	switch typed := value.Interface().(type) {
	case Secret:
		if scheme, _ := splitReference(textOf(typed)); scheme != "" {
			return textOf(typed)
		}
		return typed.String()
	case encoding.TextMarshaler:
		text, _ := typed.MarshalText() // None of the config's types fails.
		return string(text)
	}
	entries := map[string]any{}
	switch value.Kind() {
	case reflect.Struct:
		for _, field := range strictyaml.Fields(value) {
			entries[field.Key] = plain(field.Value)
		}
	case reflect.Map:
		for key, entry := range value.Seq2() {
			entries[key.String()] = plain(entry)
		}
	case reflect.Slice:
		items := []any{}
		for _, item := range value.Seq2() {
			items = append(items, plain(item))
		}
		return items
	case reflect.String:
		return value.String()
	default:
		return value.Interface()
	}
	return entries
}
