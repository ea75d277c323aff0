package configedit

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Item is a Change's value that edits the one entry of a list that has this name, and leaves the others as they are.
type Item struct {
	Name string
	// Fields are set in the entry, which is added if it is missing.
	Fields map[string]any
	Remove bool
}

// MarshalYAML gives the list that holds only this item, for a file that has none yet.
func (it Item) MarshalYAML() (any, error) {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	return list, it.editYAML(list)
}

func (it Item) editYAML(list *yaml.Node) error {
	if len(list.Content) == 0 {
		list.Style = 0
	}
	i := slices.IndexFunc(list.Content, func(node *yaml.Node) bool {
		var fields map[string]any
		return node.Decode(&fields) == nil && it.is(fields)
	})
	if it.Remove {
		if i >= 0 {
			list.Content = slices.Delete(list.Content, i, i+1)
		}
		return nil
	}
	entry := new(yaml.Node)
	if i >= 0 {
		entry = list.Content[i]
	} else {
		if err := entry.Encode(map[string]string{"name": it.Name}); err != nil {
			return err
		}
		list.Content = append(list.Content, entry)
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(it.Fields)) {
		_, err := Change{Path: []string{key}, Value: it.Fields[key]}.apply(entry)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (it Item) editTOML(old any) []any {
	list, _ := old.([]any)
	i := slices.IndexFunc(list, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		return it.is(fields)
	})
	if i < 0 {
		i, list = len(list), append(list, map[string]any{"name": it.Name})
	}
	if it.Remove {
		return slices.Delete(list, i, i+1)
	}
	fields, _ := list[i].(map[string]any)
	maps.Copy(fields, it.Fields)
	return list
}

func (it Item) is(fields map[string]any) bool {
	for key, value := range fields {
		if name, _ := value.(string); strings.EqualFold(key, "name") && strings.EqualFold(strings.TrimSpace(name), it.Name) {
			return true
		}
	}
	return false
}
