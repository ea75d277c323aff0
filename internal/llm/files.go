package llm

import (
	"regexp"

	"holdfast/internal/domain"
)

// Providers scale an image down before they count it, and show a PDF's page as an image beside its text.
const (
	imageTokens = 1600
	pageTokens  = 2500
	// bytesPerPage stands in when a PDF keeps its pages in compressed streams.
	bytesPerPage = 50 << 10
)

var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

// FileTokens estimates the tokens that the messages' images and PDFs take. A file whose content is not loaded takes none.
func FileTokens(messages ...domain.Message) (tokens int) {
	for _, message := range messages {
		for _, part := range message.Parts {
			switch file := part.Media; {
			case file == nil || len(file.Data) == 0:
			case file.Type == domain.MediaPDF:
				tokens += pagesOf(file.Data) * pageTokens
			default:
				tokens += imageTokens
			}
		}
	}
	return tokens
}

func pagesOf(pdf []byte) int {
	if pages := len(pdfPage.FindAllIndex(pdf, -1)); pages > 0 {
		return pages
	}
	return 1 + len(pdf)/bytesPerPage
}
