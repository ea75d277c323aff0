package markup

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"holdfast/internal/domain"
)

// Split renders Markdown as pieces that each fit the limit and stand alone: formatting is closed
// at a cut and opened again after it. Only white space at a cut is left out.
func (f Format) Split(markdown string) (pieces []Piece) {
	spans := parse(markdown)
	text := textOf(spans)
	for text != "" {
		size := f.cut(spans, text)
		var head []span
		head, spans = divide(spans, size)
		if strings.TrimSpace(text[:size]) != "" {
			piece := f.piece(head)
			if !f.fits(piece) {
				// The marks alone are over the limit.
				piece = f.piece([]span{{text: text[:size]}})
			}
			pieces = append(pieces, piece)
		}
		text = text[size:]
	}
	return pieces
}

// cut returns how many bytes of the text go into the next piece.
func (f Format) cut(spans []span, text string) int {
	if f.Limit == 0 {
		return len(text)
	}
	whole := func(size int) int { return domain.RuneStart(text, size) }
	fits := func(size int) bool {
		head, _ := divide(spans, whole(size))
		return f.fits(f.piece(head))
	}
	most := min(len(text), f.Limit*utf8.UTFMax)
	if most == len(text) && fits(most) {
		return most
	}
	size := whole(sort.Search(most, func(size int) bool { return !fits(size + 1) }))
	for _, gap := range []string{"\n\n", "\n", " "} {
		if at := strings.LastIndex(text[:size], gap); at > size/2 && fits(at+len(gap)) {
			return at + len(gap)
		}
	}
	for at := size; at > size/2; at = whole(at - 1) {
		if !joined(text[:at], text[at:]) && fits(at) {
			return at
		}
	}
	_, first := utf8.DecodeRuneInString(text)
	return max(size, first)
}

// joined reports whether a cut would part an accent from its letter, or an emoji from its modifiers.
func joined(before, after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	return strings.HasSuffix(before, "\u200d") || next == '\u200d' || unicode.IsMark(next) || next >= 0x1F3FB && next <= 0x1F3FF
}

func divide(spans []span, size int) (head, tail []span) {
	for i, at := range spans {
		if size < len(at.text) {
			if size == 0 {
				return spans[:i], spans[i:]
			}
			return append(slices.Clip(spans[:i]), span{at.text[:size], at.marks}), append([]span{{at.text[size:], at.marks}}, spans[i+1:]...)
		}
		size -= len(at.text)
	}
	return spans, nil
}

func (f Format) fits(piece Piece) bool {
	return f.Limit == 0 || f.Units(piece.Text) <= f.Limit && f.Units(piece.Plain) <= f.Limit
}

func (f Format) piece(spans []span) Piece {
	spans = trimBreaks(spans)
	piece := Piece{Text: f.Style.render(spans, 0, Prose), Plain: Text.render(spans, 0, Prose)}
	if f.Style.Plain != nil {
		piece.Plain = f.Style.Plain(piece.Plain)
	}
	piece.Formatted = slices.ContainsFunc(spans, func(s span) bool { return len(s.marks) > 0 && s.marks[0].Kind != URL })
	return piece
}

// trimBreaks drops the line breaks at both ends of a piece, and keeps indentation.
func trimBreaks(spans []span) []span {
	text := textOf(spans)
	spans, _ = divide(spans, len(strings.TrimRight(text, "\n")))
	_, spans = divide(spans, len(text)-len(strings.TrimLeft(text, "\n")))
	return spans
}

// render writes spans that share their first depth marks. Neighbours are escaped
// together, so that a mention cannot be assembled from two harmless halves.
func (s Style) render(spans []span, depth int, in Kind) string {
	markOf := func(of span) Mark {
		if depth < len(of.marks) {
			return of.marks[depth]
		}
		return Mark{}
	}
	var out strings.Builder
	for len(spans) > 0 {
		mark, count := markOf(spans[0]), 1
		for count < len(spans) && markOf(spans[count]) == mark {
			count++
		}
		if mark.Kind == Prose {
			out.WriteString(s.Escape(textOf(spans[:count]), in))
		} else {
			out.WriteString(s.Wrap(mark, s.render(spans[:count], depth+1, mark.Kind)))
		}
		spans = spans[count:]
	}
	return out.String()
}
