package configedit

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

const redacted = "[redacted]"

// SplitKey reads a key such as webhooks.sources[0].name. An empty one is the whole config.
func SplitKey(key string) []string {
	return strings.FieldsFunc(strings.TrimSpace(key), func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

// Get returns the value in force at a path, with its secrets redacted, or nil for a key that is not set.
func Get(settings *config.Config, path []string) (any, error) {
	at := withoutSecrets(settings.Tree(), nil)
	for depth, key := range path {
		switch parent := at.(type) {
		case map[string]any:
			keys := slices.Sorted(maps.Keys(parent))
			i := spelling(keys, key)
			if i < 0 {
				return nil, domain.Errorf(domain.NotFound, "%s: no such key; %s", strings.Join(path[:depth+1], "."), whatExists(key, keys))
			}
			at = parent[keys[i]]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, domain.Errorf(domain.NotFound, "%s is a list of %d, counted from 0", strings.Join(path[:depth], "."), len(parent))
			}
			at = parent[i]
		case nil:
			return nil, domain.Errorf(domain.NotFound, "%s is not set", strings.Join(path[:depth], "."))
		default:
			return nil, domain.Errorf(domain.NotFound, "%s is a single value, with no keys below it", strings.Join(path[:depth], "."))
		}
	}
	return at, nil
}

func whatExists(key string, keys []string) string {
	if len(keys) == 0 {
		return "that section is empty"
	}
	return strictyaml.Expected(key, keys)
}

// withoutSecrets changes a tree in place, by the same list and patterns as hide.
func withoutSecrets(value any, path []string) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, entry := range typed {
			typed[key] = withoutSecrets(entry, append(path, key))
		}
	case []any:
		var flag string
		for i, item := range typed {
			if typed[i] = withoutSecrets(item, append(path, strconv.Itoa(i))); strings.HasPrefix(flag, "-") && namedLikeSecret.MatchString(flag) {
				typed[i] = redacted
			}
			flag, _ = item.(string)
		}
	case string:
		if !isLiteral(typed) {
			return typed
		}
		if IsSecret(path) {
			return redacted
		}
		for _, stray := range strays {
			for _, at := range slices.Backward(stray.FindAllStringSubmatchIndex(typed, -1)) {
				typed = typed[:at[2]] + redacted + typed[at[3]:]
			}
		}
		return typed
	case int, float64:
		if IsSecret(path) {
			return redacted
		}
	}
	return value
}

// ShowsSecret reports whether Get would redact any of a command's arguments or addresses.
func ShowsSecret(words ...string) bool {
	var list []any
	for _, word := range words {
		if word != "" {
			list = append(list, word)
		}
	}
	return !slices.Equal(list, withoutSecrets(slices.Clone(list), nil).([]any))
}
