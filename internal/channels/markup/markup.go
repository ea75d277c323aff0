// Package markup turns Markdown into a chat service's own markup, in pieces that fit its messages.
// Markdown is parsed once into marked spans; a Style says how a service writes them.
package markup

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Kind is a kind of formatting.
type Kind int

// The kinds. Lists, rules and raw HTML become text, and a table becomes a Block.
const (
	// Prose is the kind of text with no mark.
	Prose Kind = iota
	Bold
	Italic
	Strike
	Heading
	Quote
	// Link has a label. Its Mark's Info is an http, https or mailto address without spaces, quotes, brackets or bars.
	Link
	// URL is a bare address, which must arrive as it is.
	URL
	// Code is inline. Block is fenced, and its Mark's Info is a language of letters, digits and +#._- or empty.
	Code
	Block
)

// Mark is formatting around text. No mark lies within one of its own kind.
type Mark struct {
	Kind Kind
	Info string
}

// Style is one service's markup.
type Style struct {
	// Escape makes text show as it is, and mention nobody. in is the innermost mark's kind.
	Escape func(text string, in Kind) string
	// Wrap puts a mark around what is already escaped.
	Wrap func(mark Mark, inner string) string
	// Plain, if set, is Escape for a message that is sent without markup.
	Plain func(text string) string
}

// Format is a style, with the size of a message in the service's own units.
type Format struct {
	Style Style
	// Limit is zero for none. It bounds a piece with its markup.
	Limit int
	// Units measures text: UTF16, Runes or Bytes.
	Units func(string) int
}

// Piece is the text of one message.
type Piece struct {
	// Text is in the service's markup. Plain is the same without any.
	Text, Plain string
	// Formatted is false when Plain says it all, or the service has refused Text. Send Plain then.
	Formatted bool
}

// UTF16 counts UTF-16 code units.
func UTF16(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// Runes counts code points.
func Runes(text string) int { return utf8.RuneCountInString(text) }

// Bytes counts bytes of UTF-8.
func Bytes(text string) int { return len(text) }

// Hug wraps each line's text in a delimiter such as *, which counts only next to a visible character.
func Hug(delimiter, inner string) string {
	lines := strings.Split(inner, "\n")
	for i, line := range lines {
		if core := strings.TrimSpace(line); core != "" {
			lines[i] = strings.Replace(line, core, delimiter+core+delimiter, 1)
		}
	}
	return strings.Join(lines, "\n")
}

// Prefix starts each line with a prefix such as "> ".
func Prefix(prefix, inner string) string {
	return prefix + strings.ReplaceAll(inner, "\n", "\n"+prefix)
}
