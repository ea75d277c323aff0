package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// maxSkippedBytes bounds how far into a file a range may start.
const maxSkippedBytes = 256 << 20

// readLines returns up to count lines from the line first on, and says where the file goes on. A count of 0 is all that fit.
func readLines(root *os.Root, at home.Location, first, count int) (string, error) {
	file, info, err := openRegular(root, at.Rel)
	if err != nil {
		return "", explain(at.Virtual, err)
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxReadBytes)
	var kept []byte
	var note string
	number, skipped := 0, 0
	for midLine := false; note == ""; {
		piece, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return "", explain(at.Virtual, err)
		}
		if len(piece) == 0 {
			break
		}
		if !midLine {
			number++
		}
		midLine = errors.Is(err, bufio.ErrBufferFull)
		switch {
		case number < first:
			if skipped += len(piece); skipped > maxSkippedBytes {
				return "", domain.Errorf(domain.TooLarge, "Line %d is over %d MiB into %s. Use a command to read it.", first, maxSkippedBytes>>20, at.Virtual)
			}
		case count > 0 && number-first >= count, len(kept)+len(piece) > maxReadBytes:
			note = fmt.Sprintf("[Lines %d to %d. Read on with offset %d.]", first, number-1, number)
		case midLine:
			kept = append(bytes.ToValidUTF8(piece, nil), '\n')
			note = fmt.Sprintf("[Line %d is cut at %d bytes. The next one is at offset %d.]", number, len(piece), number+1)
		default:
			kept = append(kept, piece...)
		}
	}
	text, isText := asText(kept)
	switch {
	case !isText:
		return "", domain.Errorf(domain.Invalid, "%s is not a text file (%d bytes).", at.Virtual, info.Size())
	case number < first:
		return fmt.Sprintf("(There is no line %d: the file has %s.)", first, domain.Count(number, "line")), nil
	}
	return text + note, nil
}
