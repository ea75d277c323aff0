package markup

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxDepth is where nesting stops being followed. What lies deeper is kept as text.
const maxDepth = 32

var (
	linkable = regexp.MustCompile(`^(?i:https?://|mailto:)[^\s"<>|()\[\]\\` + "`" + `]{1,500}$`)
	language = regexp.MustCompile(`^[\w+#.-]{1,24}$`)
	tooDeep  = regexp.MustCompile(fmt.Sprintf(`(?m)^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){%d}`, maxDepth))
	tableRow = regexp.MustCompile(`^\s*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)+\|?\s*$`)
	escaped  = regexp.MustCompile(`\\[[:punct:]]|&#?\w{1,32};`)
)

// span is text under marks, the outermost first.
type span struct {
	text  string
	marks []Mark
}

type walker struct {
	source []byte
	spans  []span
	lists  int
}

func parse(markdown string) []span {
	markdown = strings.ReplaceAll(strings.TrimPrefix(strings.ToValidUTF8(markdown, "\uFFFD"), "\uFEFF"), "\r\n", "\n")
	if tooDeep.MatchString(markdown) {
		return []span{{text: markdown}}
	}
	w := walker{source: []byte(markdown)}
	parser := goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Linkify)).Parser()
	w.blocks(parser.Parse(text.NewReader(w.source)), nil, "\n\n")
	if strings.TrimSpace(textOf(w.spans)) == "" {
		return []span{{text: markdown}}
	}
	return w.spans
}

func (w *walker) add(text string, marks []Mark) {
	if text != "" {
		w.spans = append(w.spans, span{text, marks})
	}
}

func with(marks []Mark, kind Kind, info string) []Mark {
	if slices.ContainsFunc(marks, func(mark Mark) bool { return mark.Kind == kind }) {
		return marks
	}
	return append(slices.Clip(marks), Mark{kind, info})
}

func (w *walker) blocks(parent ast.Node, marks []Mark, gap string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node != parent.FirstChild() {
			w.add(gap, marks)
		}
		w.block(node, marks)
	}
}

func (w *walker) block(node ast.Node, marks []Mark) {
	switch node := node.(type) {
	case *ast.Heading:
		w.inlines(node, with(marks, Heading, ""))
	case *ast.Blockquote:
		w.blocks(node, with(marks, Quote, ""), "\n\n")
	case *ast.FencedCodeBlock:
		w.add(w.lines(node), with(marks, Block, language.FindString(string(node.Language(w.source)))))
	case *ast.CodeBlock:
		w.add(w.lines(node), with(marks, Block, ""))
	case *ast.HTMLBlock:
		w.add(w.lines(node), marks)
		if node.HasClosure() {
			w.add("\n"+strings.TrimSuffix(string(node.ClosureLine.Value(w.source)), "\n"), marks)
		}
	case *ast.ThematicBreak:
		w.add("———", marks)
	case *ast.List:
		w.list(node, marks)
	case *ast.Paragraph, *ast.TextBlock:
		if lines := strings.Split(w.lines(node), "\n"); len(lines) > 1 && tableRow.MatchString(lines[1]) {
			w.add(w.lines(node), with(marks, Block, ""))
			return
		}
		w.inlines(node, marks)
	default:
		w.add(w.lines(node), marks)
	}
}

func (w *walker) lines(node ast.Node) string {
	return strings.TrimSuffix(string(node.Lines().Value(w.source)), "\n")
}

func (w *walker) list(list *ast.List, marks []Mark) {
	indent, number := strings.Repeat("  ", w.lists), list.Start
	w.lists++
	for item := list.FirstChild(); item != nil; item, number = item.NextSibling(), number+1 {
		if item != list.FirstChild() {
			w.add("\n", marks)
		}
		if list.IsOrdered() {
			w.add(fmt.Sprintf("%s%d. ", indent, number), marks)
		} else {
			w.add(indent+"• ", marks)
		}
		w.blocks(item, marks, "\n")
	}
	w.lists--
}

func (w *walker) inlines(parent ast.Node, marks []Mark) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			w.add(unescape(node.Value(w.source)), marks)
			if node.SoftLineBreak() || node.HardLineBreak() {
				w.add("\n", marks)
			}
		case *ast.String:
			w.add(string(node.Value), marks)
		case *ast.CodeSpan:
			for part := node.FirstChild(); part != nil; part = part.NextSibling() {
				if part, ok := part.(*ast.Text); ok {
					w.add(strings.ReplaceAll(string(part.Value(w.source)), "\n", " "), with(marks, Code, ""))
				}
			}
		case *ast.Emphasis:
			w.inlines(node, with(marks, [...]Kind{Italic, Bold}[node.Level-1], ""))
		case *extast.Strikethrough:
			w.inlines(node, with(marks, Strike, ""))
		case *ast.AutoLink:
			w.address(string(node.Label(w.source)), marks)
		case *ast.Link:
			w.link(node, unescape(node.Destination), marks)
		case *ast.Image:
			w.link(node, unescape(node.Destination), marks)
		case *ast.RawHTML:
			w.add(string(node.Segments.Value(w.source)), marks)
		default:
			w.inlines(node, marks)
		}
	}
}

// link shows an address that is unfit for a link as text: other schemes can mention people, or run code.
func (w *walker) link(node ast.Node, address string, marks []Mark) {
	switch {
	case !node.HasChildren():
		w.address(address, marks)
	case linkable.MatchString(address):
		w.inlines(node, with(marks, Link, address))
	default:
		w.inlines(node, marks)
		w.add(" (", marks)
		w.address(address, marks)
		w.add(")", marks)
	}
}

func (w *walker) address(address string, marks []Mark) {
	if linkable.MatchString(address) {
		marks = with(marks, URL, "")
	}
	w.add(address, marks)
}

func unescape(raw []byte) string {
	return string(escaped.ReplaceAllFunc(raw, func(match []byte) []byte {
		if match[0] == '\\' {
			return match[1:]
		}
		return util.ResolveEntityNames(util.ResolveNumericReferences(match))
	}))
}

func textOf(spans []span) string {
	var all strings.Builder
	for _, span := range spans {
		all.WriteString(span.text)
	}
	return all.String()
}
