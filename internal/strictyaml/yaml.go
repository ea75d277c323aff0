package strictyaml

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var (
	blankLine     = regexp.MustCompile(`(?m)^[ \t]*\t[ \t]*$`)
	tabIndent     = regexp.MustCompile(`(?m)^ *\t`)
	oddIndent     = regexp.MustCompile(`(?m)^ *\x{A0}[ \x{A0}]*[\w-]+[: ]`)
	jsonEscape    = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)
	curlyQuoted   = regexp.MustCompile(`^[“„‘]\S*[”“’]$`)
	libraryError  = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

func tidyYAML(text string) string {
	text = blankLine.ReplaceAllString(text, "")
	if json.Valid([]byte(text)) {
		text = jsonEscape.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), yamlEscape)
	}
	return text
}

func parseYAML(text string) (*node, *Error) {
	text = tidyYAML(text)
	if at := oddIndent.FindStringIndex(text); at != nil {
		return nil, &Error{Line: lineAt(text, at[0]), Message: "indented with non-breaking spaces; retype them as plain spaces"}
	}
	documents, err := yamlDocuments(text)
	switch {
	case err != nil:
		return nil, syntaxError(text, err)
	case len(documents) == 0:
		return &node{}, nil
	case len(documents) > 1:
		return nil, &Error{Line: documents[1].Line, Message: "a second document starts here; remove the --- above it"}
	}
	return convert(documents[0], 0, &budget{})
}

// yamlEscape rewrites the two JSON escapes that the YAML library does not read.
func yamlEscape(escape string) string {
	var char string
	if (escape == `\/` || len(escape) > 2) && json.Unmarshal([]byte(`"`+escape+`"`), &char) == nil {
		return char
	}
	return escape
}

// yamlDocuments returns the first two documents that are not empty.
func yamlDocuments(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(strings.NewReader(text)); len(documents) < 2; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			documents = append(documents, root)
		}
	}
	return documents, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:max(0, offset)], "\n") }

// syntaxError rewords the library's error, which may quote a value or lack a line.
func syntaxError(text string, err error) *Error {
	parts := libraryError.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{Message: "not valid YAML"}
	}
	line, _ := strconv.Atoi(parts[1]) // The library leaves out line 1.
	line, reason := max(line, 1), parts[2]
	tab := tabIndent.FindStringIndex(text)
	switch anchor := unknownAnchor.FindStringSubmatch(reason); {
	case anchor != nil:
		return &Error{Line: lineAt(text, strings.Index(text, "*"+anchor[1])), Message: "a value that starts with * must be in quotes, or name an anchor above it"}
	case strings.Contains(reason, "control characters"):
		offset := strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		return &Error{Line: lineAt(text, offset), Message: "holds a control character; save the file as plain UTF-8 text"}
	case tab != nil && (strings.Contains(reason, "tab character") || lineAt(text, tab[0]) == line):
		return &Error{Line: lineAt(text, tab[0]), Message: "indented with a tab; YAML needs spaces"}
	case strings.Contains(reason, "mapping values are not allowed"):
		reason = `unexpected ": "; check the indentation and the line above, and put a value that contains ": " in quotes`
	case strings.Contains(reason, "cannot start any token"):
		reason = "a value that starts with @, % or ` must be in quotes"
	case strings.Contains(reason, "expected key"), strings.Contains(reason, "expected '-'"):
		line, reason = firstFailingLine(text, line, err), "check the indentation and the quotes"
	case strings.Contains(reason, "expected ',' or"):
		line, reason = firstFailingLine(text, line, err), "a comma or a closing bracket is missing here or further down"
	case strings.Contains(reason, "end of stream"):
		reason = "a quote is never closed"
	}
	return &Error{Line: line, Message: "not valid YAML: " + reason}
}

// firstFailingLine finds the shortest start of the text that fails as the whole
// does. The library names the line where the enclosing block began.
func firstFailingLine(text string, from int, whole error) int {
	lines := strings.SplitAfter(text, "\n")
	low, high := min(from, len(lines)), len(lines)
	for low < high {
		middle := (low + high) / 2
		if _, err := yamlDocuments(strings.Join(lines[:middle], "")); err != nil && err.Error() == whole.Error() {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func convert(from *yaml.Node, depth int, limits *budget) (*node, *Error) {
	if problem := limits.spend(from.Line, depth, len(from.Value)); problem != nil {
		return nil, problem
	}
	// YAML would read these as no value at all, and a password would go missing.
	if from.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}, from.ShortTag()) {
		return nil, &Error{Line: from.Line, Message: "a value that starts with ! must be in quotes"}
	}
	if from.Anchor != "" && from.ShortTag() == "!!null" {
		return nil, &Error{Line: from.Line, Message: "a value that starts with & must be in quotes"}
	}
	switch from.Kind {
	case yaml.AliasNode:
		return convert(from.Alias, depth+1, limits)
	case yaml.MappingNode:
		return convertMapping(from, depth, limits)
	case yaml.SequenceNode:
		result := &node{kind: list, line: from.Line}
		for _, child := range from.Content {
			item, problem := convert(child, depth+1, limits)
			if problem != nil {
				return nil, problem
			}
			result.items = append(result.items, item)
		}
		return result, nil
	}
	if from.ShortTag() == "!!null" {
		return &node{line: from.Line}, nil
	}
	if from.Style == 0 && curlyQuoted.MatchString(from.Value) {
		return nil, &Error{Line: from.Line, Message: `curly quotes do not quote in YAML; use " or '`}
	}
	return &node{kind: scalar, line: from.Line, text: from.Value, quoted: from.ShortTag() == "!!str"}, nil
}

func convertMapping(from *yaml.Node, depth int, limits *budget) (*node, *Error) {
	result := &node{kind: mapping, line: from.Line}
	var merged []*node
	taken := map[string]bool{}
	for pair := range slices.Chunk(from.Content, 2) {
		key := pair[0]
		if key.Kind != yaml.ScalarNode {
			return nil, &Error{Line: key.Line, Message: "expected a plain key; put a value that starts with {{ in quotes"}
		}
		limits.bytes += len(key.Value)
		value, problem := convert(pair[1], depth+1, limits)
		switch {
		case problem != nil:
			return nil, problem
		case key.ShortTag() != "!!merge":
			result.entries = append(result.entries, entry{key: key.Value, line: key.Line, value: value})
			taken[strings.ToLower(key.Value)] = true
		case value.kind == list:
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if source.kind != mapping {
			return nil, &Error{Line: source.line, Message: "<< can merge only keys and their values"}
		}
		for _, inherited := range source.entries {
			if key := strings.ToLower(inherited.key); !taken[key] {
				taken[key] = true
				result.entries = append(result.entries, inherited)
			}
		}
	}
	return result, nil
}
