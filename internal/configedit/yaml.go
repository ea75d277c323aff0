package configedit

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// setYAML changes the tree, then writes again only the lines of the innermost
// block entry that holds the change. Where that would not read the same, it writes the whole tree.
func setYAML(text string, change Change) (string, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil {
		return "", err
	}
	if len(doc.Content) == 0 || doc.Content[0].Tag == "!!null" {
		added, err := encodeYAML(nested(change.Path, change.Value))
		return text + added, err
	}
	spot, err := change.apply(doc.Content[0])
	if err != nil {
		return "", err
	}
	whole, err := encodeYAML(&doc)
	if err != nil || spot.key == nil {
		return whole, err
	}
	spliced, err := spot.splice(text)
	var want, got any
	if err != nil || yaml.Unmarshal([]byte(whole), &want) != nil || yaml.Unmarshal([]byte(spliced), &got) != nil || !reflect.DeepEqual(want, got) {
		return whole, nil
	}
	return spliced, nil
}

// entry is a key and value of a block mapping, to be written over the entry at line, or after it if it is new.
type entry struct {
	key, value   *yaml.Node
	line, indent int
	isNew        bool
}

func (c Change) apply(mapping *yaml.Node) (spot entry, err error) {
	inList := false
	for depth, wanted := range c.Path {
		if mapping.Kind == yaml.SequenceNode {
			i, err := indexIn(len(mapping.Content), wanted)
			if err != nil {
				return spot, err
			}
			if mapping, inList = mapping.Content[i], true; depth == len(c.Path)-1 {
				return spot, mapping.Encode(c.Value)
			}
			continue
		}
		if mapping.Kind != yaml.MappingNode {
			return spot, errors.New("a key above it holds a value or an alias; edit the file by hand")
		}
		var keys []string
		for pair := range slices.Chunk(mapping.Content, 2) {
			keys = append(keys, pair[0].Value)
		}
		// An item's first key shares its line with the dash, so a list is written again whole.
		i, isBlock := spelling(keys, wanted), mapping.Style&yaml.FlowStyle == 0 && !inList
		value := new(yaml.Node)
		if err := value.Encode(nested(c.Path[depth+1:], c.Value)); err != nil {
			return spot, err
		}
		if i < 0 {
			key := new(yaml.Node)
			if key.SetString(wanted); isBlock {
				last := mapping.Content[len(mapping.Content)-2]
				spot = entry{key, value, last.Line, last.Column - 1, true}
			}
			mapping.Content = append(mapping.Content, key, value)
			break
		}
		key, old := mapping.Content[2*i], mapping.Content[2*i+1]
		if isBlock {
			spot = entry{key, old, key.Line, key.Column - 1, false}
		}
		if item, ok := c.Value.(Item); ok && depth == len(c.Path)-1 && old.Kind == yaml.SequenceNode {
			return spot, item.editYAML(old)
		}
		if depth == len(c.Path)-1 || old.Tag == "!!null" {
			if value.Kind == yaml.ScalarNode {
				value.LineComment = old.LineComment
			} else if isBlock && key.LineComment == "" {
				key.LineComment = old.LineComment
			}
			*old = *value
			break
		}
		mapping = old
	}
	return spot, nil
}

func (e entry) splice(text string) (string, error) {
	key := *e.key
	key.HeadComment, key.FootComment = "", "" // They are outside the lines that are replaced.
	written, err := encodeYAML(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{&key, e.value}})
	var fresh []string
	for line := range strings.Lines(written) {
		fresh = append(fresh, strings.Repeat(" ", e.indent)+line)
	}
	lines := slices.Collect(strings.Lines(text))
	start, end := min(e.line-1, len(lines)), min(e.line, len(lines))
	for i := end; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		if strings.TrimSpace(content) == "" || content[0] == '#' {
			continue
		}
		if indent := len(lines[i]) - len(content); indent < e.indent || indent == e.indent && !strings.HasPrefix(content, "- ") {
			break
		}
		end = i + 1
	}
	if e.isNew {
		start = end
	}
	return strings.Join(slices.Replace(lines, start, end, fresh...), ""), err
}

func encodeYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.String(), err
}
