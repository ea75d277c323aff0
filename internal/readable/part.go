package readable

import (
	"fmt"
	"strings"

	"holdfast/internal/domain"
)

// PartBytes is how much of a long text is shown at once.
const PartBytes = 32 << 10

// Part returns the piece of text that starts at a byte offset, with a note on where the next one starts.
func Part(text string, offset int) string {
	if offset > 0 && offset >= len(text) {
		return fmt.Sprintf("[There is nothing at offset %d: the text has %d bytes.]", offset, len(text))
	}
	start := domain.RuneStart(text, max(offset, 0))
	if len(text)-start <= PartBytes {
		return text[start:]
	}
	end := domain.RuneStart(text, start+PartBytes)
	if line := strings.LastIndexByte(text[start:end], '\n'); line > PartBytes/2 {
		end = start + line + 1
	}
	return fmt.Sprintf("%s\n[Bytes %d to %d of %d. Read on with offset %d.]", text[start:end], start, end, len(text), end)
}
