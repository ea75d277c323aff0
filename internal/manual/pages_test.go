// Package manual tests that the README and docs/ describe the product as it is.
package manual

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"holdfast/internal/prereq"
)

// page is a Markdown file, by its path from the module's root.
type page struct {
	path, source           string
	headings, links, spans []piece
	blocks                 []piece
}

// piece is a heading, a link's target, a code span or a fenced block.
type piece struct {
	place, text string
	// language is a block's.
	language string
	// column is the first code span in the head of a span's column, and leader the first in its cell.
	column, leader string
}

func pages(t *testing.T) []page {
	t.Helper()
	root := os.DirFS(prereq.ModuleRoot())
	var all []page
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		paths, err := fs.Glob(root, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			source, err := fs.ReadFile(root, path)
			require.NoError(t, err)
			all = append(all, parse(path, source))
		}
	}
	return all
}

func parse(path string, source []byte) page {
	p := page{path: path, source: string(source)}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		found := piece{place: fmt.Sprintf("%s:%d", path, 1+bytes.Count(source[:offsetOf(node)], []byte("\n")))}
		switch node := node.(type) {
		case *ast.Heading:
			found.text = textOf(node, source)
			p.headings = append(p.headings, found)
		case *ast.Link:
			found.text = string(node.Destination)
			p.links = append(p.links, found)
		case *ast.FencedCodeBlock:
			found.text, found.language = string(node.Lines().Value(source)), string(node.Language(source))
			p.blocks = append(p.blocks, found)
		case *ast.CodeSpan:
			found.text = textOf(node, source)
			if cell, ok := node.Parent().(*tables.TableCell); ok {
				found.column, found.leader = firstSpan(headOf(cell), source), firstSpan(cell, source)
			}
			p.spans = append(p.spans, found)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func offsetOf(node ast.Node) int {
	for ; node != nil; node = node.FirstChild() {
		if inline, ok := node.(*ast.Text); ok {
			return inline.Segment.Start
		}
		if node.Type() == ast.TypeBlock && node.Lines().Len() > 0 {
			return node.Lines().At(0).Start
		}
	}
	return 0
}

func textOf(node ast.Node, source []byte) string {
	if inline, ok := node.(*ast.Text); ok {
		return strings.ReplaceAll(string(inline.Segment.Value(source)), "\n", " ")
	}
	var all string
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += textOf(child, source)
	}
	return all
}

func headOf(cell *tables.TableCell) ast.Node {
	head := cell.Parent().Parent().FirstChild().FirstChild()
	for before := cell.PreviousSibling(); before != nil; before = before.PreviousSibling() {
		head = head.NextSibling()
	}
	return head
}

func firstSpan(cell ast.Node, source []byte) string {
	for child := cell.FirstChild(); child != nil; child = child.NextSibling() {
		if child.Kind() == ast.KindCodeSpan {
			return textOf(child, source)
		}
	}
	return ""
}

func inModule(path string) string { return filepath.Join(prereq.ModuleRoot(), path) }
