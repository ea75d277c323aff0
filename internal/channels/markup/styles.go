package markup

import "strings"

// Text is the style of a service that has no markup.
var Text = Style{
	Escape: func(text string, _ Kind) string { return text },
	Wrap: func(mark Mark, inner string) string {
		switch {
		case mark.Kind == Link && inner != mark.Info:
			return inner + " (" + mark.Info + ")"
		case mark.Kind == Quote:
			return Prefix("> ", inner)
		}
		return inner
	},
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

var htmlTags = map[Kind]string{Bold: "b", Heading: "b", Italic: "i", Strike: "s", Quote: "blockquote", Code: "code"}

// HTML is the few tags that chat services take. Line breaks stay as they are.
var HTML = Style{
	Escape: func(text string, _ Kind) string { return htmlEscaper.Replace(text) },
	Wrap: func(mark Mark, inner string) string {
		switch tag := htmlTags[mark.Kind]; {
		case tag != "":
			return "<" + tag + ">" + inner + "</" + tag + ">"
		case mark.Kind == Link:
			return `<a href="` + htmlEscaper.Replace(mark.Info) + `">` + inner + "</a>"
		case mark.Kind == Block && mark.Info != "":
			return `<pre><code class="language-` + mark.Info + `">` + inner + "</code></pre>"
		case mark.Kind == Block:
			return "<pre>" + inner + "</pre>"
		}
		return inner
	},
}
