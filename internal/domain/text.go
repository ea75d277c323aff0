package domain

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// CleanText makes text storable: valid UTF-8 with no NUL.
func CleanText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Clip keeps the first limit bytes of text, whole characters only, and says how much it left out.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	limit = RuneStart(text, limit)
	return fmt.Sprintf("%s… [%d more bytes]", text[:limit], len(text)-limit)
}

// RuneStart moves a byte offset back to where text can be cut between two characters.
func RuneStart(text string, offset int) int {
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

// FirstRunes keeps the first count characters of text, with no note of the rest.
func FirstRunes(text string, count int) string {
	runes := []rune(text)
	return string(runes[:min(count, len(runes))])
}

// Count writes a number with its noun, whose plural must end in a plain s.
func Count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}
