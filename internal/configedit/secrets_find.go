package configedit

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v3"
)

var (
	// yamlLead is what may come before a scalar's text: an anchor, a tag and a block's header.
	yamlLead   = regexp.MustCompile(`^(?:[&!]\S*\s+)*(?:[|>].*\n)?`)
	yamlQuoted = regexp.MustCompile(`(?s)^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	yamlBreak  = regexp.MustCompile("[\n\u0085\u2028\u2029]")

	errNotFound = errors.New("a secret is not where the parser says")
)

func isLiteral(value string) bool {
	return strings.TrimSpace(value) != "" && !reference.MatchString(value)
}

// yamlSecrets finds the literal secrets of a text that has passed strictyaml's limits.
func yamlSecrets(text string) (spans []span, err error) {
	lineStarts := []int{0}
	for _, at := range yamlBreak.FindAllStringIndex(text, -1) {
		lineStarts = append(lineStarts, at[1])
	}
	var walk func(node *yaml.Node, path []string)
	walk = func(node *yaml.Node, path []string) {
		switch {
		case node.Kind == yaml.AliasNode:
			walk(node.Alias, path)
		case node.Kind == yaml.MappingNode:
			for pair := range slices.Chunk(node.Content, 2) {
				switch merges := pair[0].ShortTag() == "!!merge"; {
				case merges && pair[1].Kind == yaml.SequenceNode:
					walk(&yaml.Node{Kind: yaml.DocumentNode, Content: pair[1].Content}, path)
				case merges:
					walk(pair[1], path)
				default:
					walk(pair[1], append(path, pair[0].Value))
				}
			}
		case node.Kind == yaml.SequenceNode:
			for i, item := range node.Content {
				walk(item, append(path, strconv.Itoa(i)))
			}
		case node.Kind == yaml.DocumentNode:
			for _, inner := range node.Content {
				walk(inner, path)
			}
		case node.ShortTag() != "!!null" && isLiteral(node.Value) && IsSecret(path):
			found, missing := yamlScalar(text, lineStarts, node)
			spans, err = append(spans, found), errors.Join(err, missing)
		}
	}
	for stream := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if failed := stream.Decode(&doc); errors.Is(failed, io.EOF) {
			return spans, err
		} else if failed != nil {
			return nil, failed
		}
		walk(&doc, nil)
	}
}

// yamlScalar returns where a scalar is written, inside its quotes if it has any.
func yamlScalar(text string, lineStarts []int, node *yaml.Node) (span, error) {
	if node.Line > len(lineStarts) {
		return span{}, errNotFound
	}
	start, column := lineStarts[node.Line-1], 0
	for offset := range text[start:] {
		if column++; column == node.Column {
			start += offset
			break
		}
	}
	start += len(yamlLead.FindString(text[start:]))
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quoted := yamlQuoted.FindString(text[start:])
		if quoted == "" {
			return span{}, errNotFound
		}
		return span{start + 1, start + len(quoted) - 1}, nil
	}
	found := span{-1, start}
	for _, word := range strings.Fields(node.Value) {
		gap := strings.Index(text[found.end:], word)
		if gap < 0 || strings.TrimSpace(text[found.end:found.end+gap]) != "" {
			return span{}, errNotFound
		}
		if found.start < 0 {
			found.start = found.end + gap
		}
		found.end += gap + len(word)
	}
	return found, nil
}

func tomlSecrets(text string) (spans []span, err error) {
	keysOf := func(node *unstable.Node, path []string) []string {
		for keys := node.Key(); keys.Next(); {
			path = append(path, string(keys.Node().Data))
		}
		return path
	}
	var walk func(node *unstable.Node, path []string)
	walk = func(node *unstable.Node, path []string) {
		switch node.Kind {
		case unstable.KeyValue:
			walk(node.Value(), keysOf(node, path))
		case unstable.Array, unstable.InlineTable:
			if node.Kind == unstable.Array {
				path = append(path, "0")
			}
			for inner := node.Children(); inner.Next(); {
				walk(inner.Node(), path)
			}
		default:
			if !isLiteral(string(node.Data)) || !IsSecret(path) {
				return
			}
			found := span{int(node.Raw.Offset), int(node.Raw.Offset + node.Raw.Length)}
			if written := text[found.start:found.end]; written == "" {
				err = errNotFound
			} else if strings.HasPrefix(written, `"""`) || strings.HasPrefix(written, "'''") {
				found = span{found.start + 3, found.end - 3}
			} else if node.Kind == unstable.String {
				found = span{found.start + 1, found.end - 1}
			}
			spans = append(spans, found)
		}
	}
	var parser unstable.Parser
	var table []string
	lists := map[string]bool{}
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			walk(node, table)
			continue
		}
		header := keysOf(node, nil)
		if table = nil; node.Kind == unstable.ArrayTable {
			lists[strings.Join(header, "\n")] = true
		}
		for i, key := range header {
			if table = append(table, key); lists[strings.Join(header[:i+1], "\n")] {
				table = append(table, "0")
			}
		}
	}
	return spans, errors.Join(err, parser.Error())
}
