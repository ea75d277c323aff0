package config

import (
	"io/fs"
	"reflect"
	"strings"
	"unicode"

	"holdfast/internal/vault"
)

// SkillSecretPrefix starts the vault path of a credential that the owner gives a skill in the config.
const SkillSecretPrefix = "config:skills.entries."

// SkillSecretPath is the vault path of a secret in a skill's entry, such as "env.TOKEN".
func SkillSecretPath(skill, key string) string { return SkillSecretPrefix + skill + "." + key }

// SkillSecret returns the secret that a path from SkillSecretPath names. It is not set if there is none.
func (s Skills) SkillSecret(path string) Secret {
	for skill, entry := range s.Entries {
		start := SkillSecretPath(skill, "")
		if len(path) < len(start) || !strings.EqualFold(path[:len(start)], start) {
			continue
		}
		switch kind, name, _ := strings.Cut(path[len(start):], "."); kind {
		case "apiKey":
			return entry.APIKey
		case "env":
			return entry.Env[name]
		case "files":
			return entry.Files[name]
		}
	}
	return Secret{}
}

// InOwnScope reports whether a path from SkillSecretPath leads to the vault's scope that is named as its entry is.
// That need not be the skill's name, since a skill can choose the key of its entry.
func (s Skills) InOwnScope(path string) bool {
	scope, _, _ := strings.Cut(s.SkillSecret(path).InVault(), "/")
	for skill := range s.Entries {
		if strings.HasPrefix(path, SkillSecretPrefix) && strings.EqualFold(scope, vault.SkillScope(skill)) &&
			strings.HasPrefix(strings.ToLower(path), strings.ToLower(SkillSecretPath(skill, ""))) {
			return true
		}
	}
	return false
}

// IsCredentialFile reports whether a credential can be put at a path inside a sandbox.
func IsCredentialFile(file string) bool {
	rest, ok := strings.CutPrefix(file, "~/")
	if !ok {
		rest, ok = strings.CutPrefix(file, "/tmp/")
		ok = ok && !strings.HasPrefix(rest, "shared")
	}
	return ok && rest != "." && fs.ValidPath(rest) && !strings.ContainsFunc(rest, unicode.IsControl)
}

// Holds reports whether the entry's config has a true value under a dotted path, as one key or nested.
func (e SkillEntry) Holds(path string) bool {
	value, flat := e.Config[path]
	if !flat {
		value = e.Config
		for key := range strings.SplitSeq(path, ".") {
			inner, _ := value.(map[string]any)
			value = inner[key]
		}
	}
	return value != nil && !reflect.ValueOf(value).IsZero()
}

// Holds reports whether the setting at a dotted path is neither empty, false nor switched off.
func (c *Config) Holds(path string) (holds bool) {
	c.walk(func(at string, pointer any) bool {
		if section, ok := pointer.(switchable); ok && !section.isOn() {
			return false
		}
		if strings.EqualFold(at, path) {
			holds = !reflect.ValueOf(pointer).Elem().IsZero()
		}
		return at == "" || strings.HasPrefix(strings.ToLower(path), strings.ToLower(at)+".")
	})
	return holds
}

// InVault returns the SCOPE/KEY that the secret refers to, or "" if it is kept elsewhere.
func (s Secret) InVault() string {
	if s.IsSet() {
		if scheme, target := splitReference(*s.text); scheme == "vault" {
			return target
		}
	}
	return ""
}
