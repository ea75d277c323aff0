package config

import (
	"encoding"
	"reflect"
	"strings"

	"holdfast/internal/strictyaml"
)

type jsonSchema = map[string]any

// Schema returns a JSON Schema of the config file, for editors. It is made from the
// types, defaults and checks that Load uses, so a new key is in it at once.
func Schema() map[string]any {
	schema := schemaOf(withDefaults(reflect.TypeFor[Config]()))
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "Holdfast's configuration"
	return schema
}

func withDefaults(of reflect.Type) reflect.Value {
	value := reflect.New(of)
	_ = emptyDocument().Decode(value.Interface()) // There is nothing in it to be wrong.
	return value.Elem()
}

func emptyDocument() *strictyaml.Document {
	doc, _ := strictyaml.Parse("", "")
	return doc
}

// schemaOf allows null everywhere, since a key without a value keeps its default.
func schemaOf(value reflect.Value) jsonSchema {
	_, isText := value.Addr().Interface().(encoding.TextUnmarshaler)
	var schema jsonSchema
	switch kind := value.Kind(); {
	case isText, kind == reflect.String:
		schema = jsonSchema{"type": []string{"string", "number", "boolean", "null"}}
	case kind == reflect.Pointer:
		return schemaOf(withDefaults(value.Type().Elem()))
	case kind == reflect.Struct:
		return sectionSchema(value)
	case kind == reflect.Slice:
		return jsonSchema{"type": []string{"array", "null"}, "items": schemaOf(withDefaults(value.Type().Elem()))}
	case kind == reflect.Map:
		return jsonSchema{"type": []string{"object", "null"}, "additionalProperties": schemaOf(withDefaults(value.Type().Elem()))}
	case kind == reflect.Bool:
		schema = jsonSchema{"type": []string{"boolean", "null"}}
	case value.CanInt():
		schema = jsonSchema{"type": []string{"integer", "null"}}
	case value.CanFloat():
		schema = jsonSchema{"type": []string{"number", "null"}}
	default:
		return jsonSchema{}
	}
	if value.Type() == reflect.TypeFor[Secret]() {
		schema["description"] = "A secret: env:NAME, file:PATH, vault:SCOPE/KEY or the value itself"
	}
	if !value.IsZero() {
		schema["default"] = plain(value)
	}
	return schema
}

func sectionSchema(value reflect.Value) jsonSchema {
	properties, types := jsonSchema{}, []string{"object", "null"}
	for _, field := range strictyaml.Fields(value) {
		properties[field.Key] = schemaOf(field.Value)
	}
	if _, ok := value.Addr().Interface().(strictyaml.Shorthand); ok {
		types = append(types, "string", "number")
	}
	schema := jsonSchema{"type": types, "properties": properties, "additionalProperties": false}
	if section, ok := value.Addr().Interface().(checkable); ok {
		section.check(checker{doc: emptyDocument(), errs: new(strictyaml.Errors), onChoices: func(key string, choices []string) {
			restrict(schema, key, choices)
		}})
	}
	return schema
}

func restrict(schema jsonSchema, dottedKey string, choices []string) {
	for key := range strings.SplitSeq(dottedKey, ".") {
		properties, _ := schema["properties"].(jsonSchema)
		if schema, _ = properties[key].(jsonSchema); schema == nil {
			return
		}
	}
	var allowed []any
	for _, choice := range choices {
		allowed = append(allowed, choice)
	}
	schema["enum"] = append(allowed, nil)
}
