package mail

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	unseenTags = []string{"script", "style", "title"}
	blockTags  = strings.Fields("p div br tr li ul ol table blockquote pre hr h1 h2 h3 h4 h5 h6")
	spaces     = regexp.MustCompile(`[\s\x{a0}\x{200b}\x{34f}]+`)
	lineEnds   = regexp.MustCompile(` *\n *`)
	blankLines = regexp.MustCompile(`\n{3,}`)
)

// htmlToText keeps words, lines and where links lead. It builds no tree, so no nesting can slow it, and it loads nothing.
func htmlToText(source string) string {
	var text strings.Builder
	var unseen bool
	var link string
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		opens := token.Type != html.EndTagToken
		switch {
		case token.Type == html.TextToken && !unseen:
			text.WriteString(spaces.ReplaceAllString(token.Data, " "))
		case token.Type == html.TextToken || token.Type == html.CommentToken:
		case slices.Contains(unseenTags, token.Data):
			unseen = opens
		case token.Data == "li" && opens:
			text.WriteString("\n- ")
		case token.Data == "blockquote" && opens:
			text.WriteString("\n> ")
		case slices.Contains(blockTags, token.Data) && token.Data != "li":
			text.WriteString("\n")
		case token.Data == "td" || token.Data == "th":
			text.WriteString(" ")
		case token.Data == "a" && opens:
			link = linkOf(token)
		case token.Data == "a" && link != "":
			text.WriteString(" (" + link + ")")
			link = ""
		}
	}
	return strings.TrimSpace(blankLines.ReplaceAllString(lineEnds.ReplaceAllString(text.String(), "\n"), "\n\n"))
}

func linkOf(anchor html.Token) string {
	for _, attribute := range anchor.Attr {
		if attribute.Key == "href" && strings.HasPrefix(attribute.Val, "http") {
			return OneLine(attribute.Val)
		}
	}
	return ""
}
