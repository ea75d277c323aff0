package configedit

import (
	"crypto/rand"
	"encoding"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/config"
	"holdfast/internal/vault"
)

// Typed makes a change from text that a person typed. The key's type decides how it reads, so that
// 1001 stays text in a name. A list is a,b or YAML in brackets. Text that does not fit is left for Set to refuse.
func Typed(path []string, text string) Change {
	at, _ := typeAt(path)
	var parsed any
	switch {
	case at.Kind() == reflect.String, reflect.PointerTo(at).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
	case at.Kind() == reflect.Slice && !strings.HasPrefix(strings.TrimSpace(text), "["):
		items := []string{}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return Change{Path: path, Value: items}
	case yaml.Unmarshal([]byte(text), &parsed) == nil && parsed != nil:
		return Change{Path: path, Value: parsed}
	}
	return Change{Path: path, Value: text}
}

// BelongsInVault reports whether text is a literal for a key that holds a secret and can refer to the vault.
// A variable or header may be no secret, so it goes there only if its name says so or it was typed unseen.
func BelongsInVault(path []string, text string, unseen bool) bool {
	at, declared := typeAt(path)
	return at == reflect.TypeFor[config.Secret]() && isLiteral(text) && (declared || unseen || namedLikeSecret.MatchString(path[len(path)-1]))
}

// SetSecret keeps a value in the vault and a reference to it in the config. A refused config leaves the vault as it was.
func SetSecret(options config.Options, path []string, value string) (vault.Ref, error) {
	ref, err := vault.ParseRef(refFor(path).String())
	if err != nil {
		return ref, err
	}
	change := Change{Path: path, Value: "vault:" + ref.String()}
	draft, err := Preview(options, change)
	if err == nil {
		_, err = draft.Vault(options.Home).Set(ref, strings.TrimSpace(value))
	}
	if err == nil {
		_, err = Set(options, change)
	}
	return ref, err
}

// refFor keeps a secret from every skill but the one that it is set for.
func refFor(path []string) vault.Ref {
	if len(path) > 3 && strings.EqualFold(path[0], "skills") {
		return vault.SkillRef(path[2], strings.Join(path[3:], "."))
	}
	key := strings.Join(path[1:], ".")
	// An item's place may have been another's, whose secret must stay.
	if slices.ContainsFunc(path, func(part string) bool { return strings.Trim(part, "0123456789") == "" }) {
		key += "-" + rand.Text()[:8]
	}
	return vault.Ref{Scope: "channel:config:" + vault.KeyFor(path[0]), Key: vault.KeyFor(key)}
}
