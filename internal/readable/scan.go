package readable

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const (
	maxTags = 100_000
	// maxCopies bounds the elements that the parser makes up: it reopens every unclosed <b> or <i> in each later block.
	maxCopies = 600_000
)

var (
	reopened = []string{"b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u"}
	inline   = append([]string{"a", "span", "sub", "sup"}, reopened...)
)

// scan reads a page in one pass. It returns the text, and whether a tree of the page would be of bounded size.
func scan(page string) (plain string, tame bool) {
	var text strings.Builder
	open := map[string]int{}
	tags, unclosed, copies, inCode := 0, 0, 0, false
	for tokens := html.NewTokenizer(strings.NewReader(page)); ; {
		kind := tokens.Next()
		if kind == html.ErrorToken {
			return squeeze(text.String()), tags <= maxTags && copies <= maxCopies
		}
		if kind == html.TextToken {
			if !inCode {
				text.Write(tokens.Text())
			}
			continue
		}
		raw, _ := tokens.TagName()
		name, opens := string(raw), kind != html.EndTagToken
		inCode = opens && slices.Contains(unseen, name)
		if !slices.Contains(inline, name) {
			text.WriteByte('\n')
		}
		tags, copies = tags+1, copies+unclosed
		switch {
		case !slices.Contains(reopened, name):
		case opens:
			open[name], unclosed = open[name]+1, unclosed+1
		case open[name] > 0:
			open[name], unclosed = open[name]-1, unclosed-1
		}
	}
}

// squeeze drops blank lines and runs of spaces.
func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, "\n")
}
