package web

import (
	"fmt"
	"mime"
	"net/http"
	"strings"

	"holdfast/internal/readable"
)

// status is in our own words, since the server's may be of any length.
func (a answer) status() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", a.StatusCode, http.StatusText(a.StatusCode)))
}

func (a answer) mediaType() string {
	stated, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	if stated == "" || stated == "application/octet-stream" || len(stated) > 100 {
		stated, _, _ = strings.Cut(http.DetectContentType(a.body), ";")
	}
	return stated
}

// text decodes the body, or returns a note in its place if it is not text.
func (a answer) text() (text string, isText bool) {
	sniffed := http.DetectContentType(a.body)
	// A stray control character makes text look like any bytes.
	if strings.HasPrefix(sniffed, "text/") || strings.HasPrefix(a.mediaType(), "text/") && sniffed == "application/octet-stream" {
		if text = readable.Decode(a.body, a.Header.Get("Content-Type")); !strings.Contains(text, "\x00") {
			return text, true
		}
	}
	return fmt.Sprintf("[The body is not text: %s, %d bytes.]", a.mediaType(), len(a.body)), false
}

func (a answer) cutNote() string {
	if a.cut == "" {
		return ""
	}
	return fmt.Sprintf("[Only the first %d bytes of the body were read: %s.]\n", len(a.body), a.cut)
}
