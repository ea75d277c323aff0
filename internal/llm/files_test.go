package llm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

func TestFilesAreEstimatedByImageAndPage(t *testing.T) {
	t.Parallel()
	tokens := func(mediaType, content string) int {
		return llm.FileTokens(domain.UserMessage("Look.", []domain.Media{{Type: mediaType, Data: []byte(content)}}))
	}
	require.Equal(t, 1600, tokens(domain.MediaPNG, "x"))
	require.Zero(t, tokens(domain.MediaPNG, ""), "it is sent as a note")
	require.Equal(t, 5000, tokens(domain.MediaPDF, "<</Type /Pages>> <</Type /Page>> <</Type/Page/Parent 1 0 R>>"))
	require.Equal(t, 7500, tokens(domain.MediaPDF, strings.Repeat("x", 120<<10)))
}
