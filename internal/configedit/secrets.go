package configedit

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

const secretName = `(?:key|token|secret|password|passwd|authorization)`

var (
	namedLikeSecret = regexp.MustCompile(`(?i)` + secretName + `$`)
	reference       = regexp.MustCompile(`(?i)^\s*(?:env|file|vault):`)
	standIn         = regexp.MustCompile(`hidden-secret-(\d+)-([0-9a-f]{4})`)
	// strays find secrets that no key declares: in a URL, a command's arguments or a line that is commented out.
	strays = []*regexp.Regexp{
		regexp.MustCompile(`://[^/\s:@]*:([^/\s"]+)@`),
		regexp.MustCompile(`(?i)[?&]\w*` + secretName + `=([^&\s"']+)`),
		regexp.MustCompile(`(?i)` + secretName + `["']? *[:=] *["']?([^\s"',\[\]{}&*|>#][^\s"',\]}]{7,})`),
		// A flag's value is the next word, or the next item of a list.
		regexp.MustCompile(`(?i)--[\w-]*` + secretName + `["']?(?: +|,\s*|\s*\n\s*- +)["']?([^\s"',\[\]{}&*|>#-][^\s"',\]}]{7,})`),
		regexp.MustCompile(`(?i)authorization["']? *[:=] *["']?[a-z]+ +([^\s"',\]}#]{8,})`),
	}
)

// IsSecret reports whether the value at a path is to be hidden, unless it is a reference. A list's
// index is a key of its own. The fields of type config.Secret are the one list of secrets;
// only a key that the config's types do not name is judged by its name.
func IsSecret(path []string) bool {
	at, declared := typeAt(path)
	return at == reflect.TypeFor[config.Secret]() || !declared && namedLikeSecret.MatchString(path[len(path)-1])
}

// typeAt returns the type of the value at a path, and whether its last key is a struct's field.
func typeAt(path []string) (at reflect.Type, declared bool) {
	at, declared = reflect.TypeFor[config.Config](), true
	for _, key := range path {
		if at == reflect.TypeFor[config.Secret]() {
			return at, true
		}
		switch at.Kind() {
		case reflect.Struct:
			fields := strictyaml.Fields(reflect.New(at).Elem())
			i := slices.IndexFunc(fields, func(field strictyaml.Field) bool { return strings.EqualFold(field.Key, strings.TrimSpace(key)) })
			if at, declared = reflect.TypeFor[any](), i >= 0; declared {
				at = fields[i].Value.Type()
			}
		case reflect.Map, reflect.Slice:
			at, declared = at.Elem(), false
		default:
			at, declared = reflect.TypeFor[any](), false
		}
		for at.Kind() == reflect.Pointer {
			at = at.Elem()
		}
	}
	return at, declared
}

// span is a stretch of a text, in bytes.
type span struct{ start, end int }

// hide puts a numbered stand-in in the place of each secret, and returns the secrets as they were written.
// A stand-in ends with the start of the file's version, since in another version its number may mean another secret.
func hide(name, text, version string) (shown string, secrets []string, err error) {
	find := yamlSecrets
	if strictyaml.IsTOML(name) {
		find = tomlSecrets
	}
	// The loader reads these as spaces. The offsets stay the same.
	spans, err := find(strings.NewReplacer("\t", " ", "\u00a0", "  ").Replace(text))
	if err != nil {
		return "", nil, domain.Errorf(domain.Invalid, "The secrets in %s cannot be told from the rest, so it is not shown. Edit the file itself.", name)
	}
	for _, stray := range strays {
		for _, at := range stray.FindAllStringSubmatchIndex(text, -1) {
			if !reference.MatchString(text[at[2]:at[3]]) {
				spans = append(spans, span{at[2], at[3]})
			}
		}
	}
	// Text that already reads like a stand-in must come back as it was.
	for _, at := range standIn.FindAllStringIndex(text, -1) {
		spans = append(spans, span{at[0], at[1]})
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start > done || len(secrets) == 0 {
			secrets = append(secrets, "")
			fmt.Fprintf(&out, "%shidden-secret-%d-%.4s", text[done:s.start], len(secrets), version)
			done = s.start
		}
		if s.end > done {
			secrets[len(secrets)-1] += text[done:s.end]
			done = s.end
		}
	}
	return out.String() + text[done:], secrets, nil
}

// restore undoes hide.
func restore(text, version string, secrets []string) (restored string, err error) {
	restored = standIn.ReplaceAllStringFunc(text, func(found string) string {
		parts := standIn.FindStringSubmatch(found)
		number, _ := strconv.Atoi(parts[1])
		if number < 1 || number > len(secrets) || !strings.HasPrefix(version, parts[2]) {
			err = domain.Errorf(domain.Invalid, "%s stands for no secret of the file as it is now. Use the stand-in that it shows now, the value, or env:NAME.", domain.Clip(found, 40))
			return found
		}
		return secrets[number-1]
	})
	return restored, err
}
