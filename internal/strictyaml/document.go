// Package strictyaml decodes the YAML and TOML files that people edit, and
// explains each mistake by file, line and key. No error quotes a value, since
// any value may be a secret.
//
// Keys come from `yaml` tags and match in any letter case. A key path is
// written as rules[2].mode.
package strictyaml

import (
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"holdfast/internal/textfile"
)

// The limits on one document. MaxValues counts each use of an alias in full.
const (
	MaxBytes  = 1 << 20
	MaxDepth  = 32
	MaxValues = 50_000
)

// Defaulter is implemented by structs whose defaults are not zero values.
// SetDefaults runs before the file's keys are applied, also on each new list
// item and map entry.
type Defaulter interface {
	SetDefaults()
}

// Shorthand is a struct that may also be written as a single value.
type Shorthand interface {
	SetShorthand(text string) error
}

// Document is a parsed file. It is not safe for concurrent use.
type Document struct {
	file string
	root *node
	// places holds, by lower-case key path, where each decoded value came from.
	places map[string]place
}

// place is a line of a file, or the name of an override and no line.
type place struct {
	source string
	line   int
}

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// node is a value in either syntax, with aliases and merges expanded.
type node struct {
	kind kind
	line int
	text string
	// quoted marks a scalar that is text whatever it looks like.
	quoted  bool
	items   []*node
	entries []entry
}

type entry struct {
	key   string
	line  int
	value *node
}

// Read parses the file at path: as TOML if its name ends in .toml, else as
// YAML. A missing file gives an error that wraps fs.ErrNotExist.
func Read(path string) (*Document, error) {
	text, err := textfile.Read(path, MaxBytes)
	if err != nil {
		return nil, err
	}
	return ParseAs(path, text)
}

// ParseAs parses text as Read would, were it in the file at path.
func ParseAs(path, text string) (*Document, error) {
	if IsTOML(path) {
		return parse(path, text, parseTOML)
	}
	return Parse(path, text)
}

// IsTOML reports whether the file at path is read as TOML.
func IsTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }

// Tidy mends what this package reads past and the parsers' libraries would refuse, for an editor that uses those.
func Tidy(path, text string) string {
	if IsTOML(path) {
		return plainGaps(text)
	}
	return tidyYAML(plainGaps(text))
}

// Parse parses YAML text. Errors call it by the name file.
func Parse(file, text string) (*Document, error) {
	return parse(file, text, parseYAML)
}

// pastedGap is a key and the space around its : or =. Text copied from a web
// page has non-breaking spaces there.
var pastedGap = regexp.MustCompile(`(?m)^ *(?:-[ \x{A0}]+)?[\w.-]+[ \x{A0}]*[:=][ \x{A0}]*`)

func plainGaps(text string) string {
	return pastedGap.ReplaceAllStringFunc(text, func(gap string) string { return strings.ReplaceAll(gap, "\u00a0", " ") })
}

func parse(file, text string, syntax func(string) (*node, *Error)) (*Document, error) {
	if len(text) > MaxBytes {
		return nil, Errors{{Source: file, Message: fmt.Sprintf("too large (the limit is %d bytes)", MaxBytes)}}
	}
	text = textfile.Decode([]byte(text))
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil, Errors{{Source: file, Line: lineAt(text, strings.Index(text, "```")), Message: "starts with a Markdown code fence; remove the ``` lines"}}
	}
	root, problem := syntax(plainGaps(text))
	if problem != nil {
		problem.Source = file
		return nil, Errors{problem}
	}
	return &Document{file: file, root: root, places: map[string]place{}}, nil
}

// Empty reports whether the document holds no value, comments aside.
func (d *Document) Empty() bool { return d.root.kind == null }

// Decode sets the defaults of target, which must be a pointer, and fills it
// from the document. The error is an Errors with every mistake found.
func (d *Document) Decode(target any) error { return d.DecodeAt("", target) }

// DecodeAt decodes only the value under a dotted path of keys, whatever stands
// beside it. If there is none, target gets just its defaults.
func (d *Document) DecodeAt(path string, target any) error {
	into := reflect.ValueOf(target).Elem()
	setDefaults(into)
	dec := decoder{doc: d, source: d.file}
	found := entry{line: d.root.line, value: d.root}
	if path != "" {
		for key := range strings.SplitSeq(path, ".") {
			found = dec.child(found.value, key)
		}
	}
	dec.value(found.value, into, path, found.line)
	return dec.errs.Err()
}

// Line returns the line of a decoded key. For a key that is absent it gives
// that of the nearest enclosing one, and 0 if there is none.
func (d *Document) Line(path string) int { return d.placeOf(path).line }

// Errorf reports a caller's own objection to the decoded value at path.
func (d *Document) Errorf(path, format string, args ...any) *Error {
	at := d.placeOf(path)
	return &Error{Source: at.source, Line: at.line, Path: path, Message: fmt.Sprintf(format, args...)}
}

func (d *Document) placeOf(path string) place {
	for path = strings.ToLower(path); path != ""; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if at, ok := d.places[path]; ok {
			return at
		}
	}
	return place{source: d.file}
}

// Join appends a key to a key path; either may be empty.
func Join(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}

// Index appends a list index to a key path.
func Index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// budget refuses documents that are too deep, or too large once expanded.
type budget struct{ values, bytes int }

func (b *budget) spend(line, depth, bytes int) *Error {
	b.values++
	b.bytes += bytes
	switch {
	case depth > MaxDepth:
		return &Error{Line: line, Message: fmt.Sprintf("nested too deeply (the limit is %d levels)", MaxDepth)}
	case b.values > MaxValues:
		return &Error{Line: line, Message: fmt.Sprintf("too many values (the limit is %d, aliases included)", MaxValues)}
	case b.bytes > 4*MaxBytes:
		return &Error{Line: line, Message: fmt.Sprintf("aliases expand to too much text (the limit is %d bytes)", 4*MaxBytes)}
	}
	return nil
}
