package readable

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
)

// declarationWithin is how far into a document its charset is looked for. Many pages state it later than the standard allows.
const declarationWithin = 64 << 10

var declaration = regexp.MustCompile(`(?i)(?:<meta\b[^>]*?charset|<\?xml\b[^>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)`)

// Decode returns a body as UTF-8. It goes by the byte order mark, the header, the
// document's own declaration, and last by whether the bytes are UTF-8 or else Windows-1252.
func Decode(body []byte, contentType string) string {
	encoding, _, certain := charset.DetermineEncoding(body, contentType)
	if !certain {
		name := "windows-1252"
		// A body that was cut short may end inside a character.
		if len(body)-len(bytes.ToValidUTF8(body, nil)) < utf8.UTFMax && utf8.Valid(bytes.TrimRightFunc(body, isBroken)) {
			name = "utf-8"
		}
		encoding, _ = charset.Lookup(name)
		if stated := declaration.FindSubmatch(body[:min(len(body), declarationWithin)]); stated != nil && mayDeclare(contentType) {
			// Text in which the declaration can be read is not UTF-16, whatever it says.
			if declared, name := charset.Lookup(string(stated[1])); declared != nil && !strings.HasPrefix(name, "utf-16") {
				encoding = declared
			}
		}
	}
	// The decoders replace what they cannot read, and so never fail.
	text, _ := encoding.NewDecoder().Bytes(body)
	return strings.TrimPrefix(string(text), "\uFEFF")
}

// mayDeclare is false for plain text and the like, which can only be quoting a declaration.
func mayDeclare(contentType string) bool {
	kind, _, _ := strings.Cut(strings.ToLower(contentType), ";")
	return kind == "" || kind == "application/octet-stream" || strings.Contains(kind, "html") || strings.Contains(kind, "xml")
}

func isBroken(r rune) bool { return r == utf8.RuneError }
