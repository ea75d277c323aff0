package cluster

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
)

func TestAnyTextFitsPayloadsAndComesBackWhole(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		sent := strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(0, 4000).Draw(t, "times"))
		notification, err := encode(toGateways, strings.Repeat("S", 26), message{Texts: []text{{New: sent}}})
		require.NoError(t, err)
		var pieces assembler
		for i, payload := range notification.Payloads {
			require.Less(t, len(payload), 8000)
			require.True(t, utf8.ValidString(payload) && !strings.ContainsRune(payload, 0))
			heard, whole, err := pieces.add(payload)
			require.NoError(t, err)
			if require.Equal(t, i == len(notification.Payloads)-1, whole); whole {
				require.Equal(t, sent, heard.Texts[0].New)
			}
		}
	})
}

func TestRepeatedAndMissingPiecesNeverGarbleAText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		whole := rapid.StringMatching(`[a-z]{1,30}`).Draw(t, "whole")
		var known domain.Partial
		var shown string
		hear := func(from, to int) {
			if delta, fits := extend(known, text{Step: 1, Attempt: 1, Offset: from, New: whole[from:to]}); fits {
				require.Equal(t, len(shown), delta.Offset)
				known, shown = delta.Partial, shown+delta.Text[delta.Offset:]
			}
		}
		for range rapid.IntRange(0, 20).Draw(t, "pieces") {
			from := rapid.IntRange(0, len(whole)).Draw(t, "from")
			hear(from, rapid.IntRange(from, len(whole)).Draw(t, "to"))
		}
		hear(0, len(whole))
		require.Equal(t, whole, shown)
	})
}
