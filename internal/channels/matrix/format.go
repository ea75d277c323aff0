package matrix

import (
	"regexp"
	"strings"

	"holdfast/internal/channels/markup"
	"holdfast/internal/domain"
)

// Format leaves room, in an event's 65,536 bytes, for the text both with and without markup, and for encryption's third on top.
var Format = markup.Format{Style: markup.HTML, Limit: 20000, Units: wireBytes}

// fallbackRunes is how much of an edit is repeated for clients that do not apply edits.
const fallbackRunes = 300

var (
	// Old clients and homeservers ignore m.mentions, and alert the room if they find this in the body.
	wholeRoom = regexp.MustCompile(`(?i)@(room)`)
	// preOrBreak cannot be fooled by the text, whose own angle brackets are escaped.
	preOrBreak = regexp.MustCompile(`(?s)<pre>.*?</pre>\n{0,2}|</blockquote>\n{1,2}|\n`)
)

func defuse(text string) string { return wholeRoom.ReplaceAllString(text, "@\u2060$1") }

// wireBytes is the most that text takes in an event, where a line break may be <br>.
func wireBytes(text string) int { return len(encode(defuse(text))) + 2*strings.Count(text, "\n") }

func withBreaks(html string) string {
	return preOrBreak.ReplaceAllStringFunc(html, func(found string) string {
		if found == "\n" {
			return "<br>"
		}
		return strings.TrimRight(found, "\n")
	})
}

// textContent says that it mentions nobody, which turns off every rule that looks for names in the text.
func textContent(piece markup.Piece) object {
	content := object{"msgtype": "m.text", "body": defuse(piece.Plain), "m.mentions": object{}}
	if piece.Formatted {
		content["format"], content["formatted_body"] = "org.matrix.custom.html", withBreaks(piece.Text)
	}
	return content
}

func editContent(eventID string, piece markup.Piece) object {
	content := textContent(markup.Piece{Plain: "* " + domain.FirstRunes(piece.Plain, fallbackRunes)})
	content["m.new_content"], content["m.relates_to"] = textContent(piece), relation{Type: "m.replace", Event: eventID}
	return content
}
