package configedit

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// statement is a table's header, or a key with its value.
type statement struct {
	// path is the whole path, of which the first table keys come from the header above.
	path       []string
	table      int
	header     bool
	start, end int
}

// setTOML tries each place where the key could go, and takes the first text that reads as it should.
func setTOML(text string, change Change) (string, error) {
	want := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &want); err != nil {
		return "", err
	}
	path, err := put(want, change)
	if err != nil {
		return "", err
	}
	// Through TOML and back, so that the types are those that reading gives.
	encoded, err := toml.Marshal(want)
	if want = nil; err != nil {
		return "", err
	}
	if err := toml.Unmarshal(encoded, &want); err != nil {
		return "", err
	}
	for _, candidate := range append(placings(text, path, want), replacings(text, path, want)...) {
		var got map[string]any
		if toml.Unmarshal([]byte(candidate), &got) == nil && reflect.DeepEqual(want, got) {
			return candidate, nil
		}
	}
	return "", errors.New("the file has no place for it as it is laid out; edit it by hand")
}

// put returns the path as the file spells it.
func put(table map[string]any, change Change) ([]string, error) {
	path := slices.Clone(change.Path)
	for depth := 0; depth < len(path); depth++ {
		keys := slices.Sorted(maps.Keys(table))
		if i := spelling(keys, path[depth]); i >= 0 {
			path[depth] = keys[i]
		}
		old, found := table[path[depth]]
		if !found || depth == len(path)-1 {
			if item, ok := change.Value.(Item); ok {
				change.Value = item.editTOML(old)
			}
			table[path[depth]] = nested(path[depth+1:], change.Value)
			break
		}
		if list, isList := old.([]any); isList {
			depth++
			i, err := indexIn(len(list), path[depth])
			if err != nil {
				return nil, err
			}
			if old = list[i]; depth == len(path)-1 {
				list[i] = change.Value
				break
			}
		}
		if table, found = old.(map[string]any); !found {
			return nil, errors.New("a key above it holds a value; edit the file by hand")
		}
	}
	return path, nil
}

func placings(text string, path []string, want map[string]any) (texts []string) {
	assignment := func(whole []string, table int) string {
		return dotted(whole[table:]) + " = " + inline(valueAt(want, whole))
	}
	parent := len(path) - 1
	var beside []string
	for _, s := range statements(text) {
		lineEnd := s.end + strings.IndexByte(text[s.end:], '\n') + 1
		switch {
		case !s.header && startsWith(path, s.path):
			return []string{text[:s.start] + assignment(s.path, s.table) + text[s.end:]}
		case s.table <= parent && startsWith(path, s.path[:s.table]):
			if added := text[:lineEnd] + assignment(path, s.table) + "\n" + text[lineEnd:]; s.table == parent {
				texts = []string{added}
			} else {
				beside = []string{added}
			}
		}
	}
	if parent > 0 {
		texts = append(texts, text+"\n["+dotted(path[:parent])+"]\n"+assignment(path, parent)+"\n")
	}
	texts = append(append(texts, beside...), assignment(path, 0)+"\n"+text)
	// A list of [[tables]] can grow only by another.
	if list, _ := valueAt(want, path).([]any); len(list) > 0 {
		texts = append(texts, text+"\n[["+dotted(path)+"]]\n"+fieldsOf(list[len(list)-1]))
	}
	return texts
}

// replacings are for a value that is spread over statements, as a [table] and a list of [[tables]] are.
// Comments that have lines to themselves stay.
func replacings(text string, path []string, want map[string]any) []string {
	replaced := false
	for _, s := range slices.Backward(statements(text)) {
		if !startsWith(s.path, path) {
			continue
		}
		lineEnd := s.end + strings.IndexByte(text[s.end:], '\n') + 1
		if s.header && len(s.path) == len(path) {
			text, replaced = text[:lineEnd]+fieldsOf(valueAt(want, path))+text[lineEnd:], true
		} else {
			text = text[:strings.LastIndexByte(text[:s.start], '\n')+1] + text[lineEnd:]
		}
	}
	if replaced {
		return []string{text}
	}
	return placings(text, path, want)
}

func fieldsOf(table any) (lines string) {
	fields, _ := table.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		lines += oneLine(key, fields[key]) + "\n"
	}
	return lines
}

func valueAt(value any, path []string) any {
	for _, key := range path {
		list, _ := value.([]any)
		if i, err := indexIn(len(list), key); err == nil {
			value = list[i]
		} else {
			table, _ := value.(map[string]any)
			value = table[key]
		}
	}
	return value
}

func startsWith(path, start []string) bool {
	return len(start) <= len(path) && slices.Equal(path[:len(start)], start)
}

func statements(text string) (all []statement) {
	var parser unstable.Parser
	var table []string
	items := map[string]int{}
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		s := statement{header: node.Kind != unstable.KeyValue, start: int(node.Raw.Offset), end: int(node.Raw.Offset + node.Raw.Length)}
		if !s.header {
			s.path = slices.Clone(table)
		}
		for keys := node.Key(); keys.Next(); {
			if s.path = append(s.path, string(keys.Node().Data)); !s.header {
				continue
			}
			s.start, s.end = int(keys.Node().Raw.Offset), int(keys.Node().Raw.Offset)
			// A header below [[list]] means its latest item.
			name := strings.Join(s.path, "\n")
			if node.Kind == unstable.ArrayTable && keys.IsLast() {
				items[name]++
			}
			if items[name] > 0 {
				s.path = append(s.path, strconv.Itoa(items[name]-1))
			}
		}
		if s.header {
			table = s.path
		}
		s.table = len(table)
		all = append(all, s)
	}
	return all
}

func dotted(path []string) string {
	keys := make([]string, len(path))
	for i, key := range path {
		keys[i] = strings.TrimSuffix(oneLine(key, true), " = true")
	}
	return strings.Join(keys, ".")
}

func inline(value any) string { return strings.TrimPrefix(oneLine("v", value), "v = ") }

func oneLine(key string, value any) string {
	var text strings.Builder
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]any{key: value}) // setTOML reads the result back.
	return strings.TrimSpace(text.String())
}
