package markup

import (
	"regexp"
	"strings"
)

var opener = regexp.MustCompile(`(^|[^\pL\pN])([*_~]+)([^\s*_~])`)

// Unfence parts backticks that would end a block of code.
func Unfence(text string) string {
	for strings.Contains(text, "```") {
		text = strings.ReplaceAll(text, "```", "``\u200b`")
	}
	return text
}

// Asterisks is the markup of Slack and WhatsApp: *bold*, _italic_, ~struck~ and backticks.
// It has no escape character, so a delimiter that could pair up is set between word joiners.
var Asterisks = Style{
	Escape: func(text string, in Kind) string {
		switch in {
		case URL:
			return text
		case Code, Block:
			return Unfence(text)
		}
		return opener.ReplaceAllStringFunc(strings.ReplaceAll(text, "`", "\u2060`\u2060"), func(found string) string {
			parts := opener.FindStringSubmatch(found)
			if strings.Count(text, parts[2][:1]) < 2 {
				return found
			}
			return parts[1] + "\u2060" + parts[2] + "\u2060" + parts[3]
		})
	},
	Wrap: func(mark Mark, inner string) string {
		switch mark.Kind {
		case Bold, Heading:
			return Hug("*", inner)
		case Italic:
			return Hug("_", inner)
		case Strike:
			return Hug("~", inner)
		case Code, Block:
			if mark.Kind == Code && !strings.Contains(inner, "`") {
				return "`" + inner + "`"
			}
			return "```\n" + inner + "\n```"
		}
		return Text.Wrap(mark, inner)
	},
}
