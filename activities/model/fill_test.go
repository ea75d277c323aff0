package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// firstTurns repeats a message, and returns the first turns in which compaction is near and is due.
func firstTurns(window int, message domain.Message) (near, due int) {
	var entries []domain.Entry
	var request llm.Request
	for turn := 1; ; turn++ {
		run := domain.RunID(fmt.Sprint(turn))
		entries, request.Messages = append(entries, domain.Entry{Run: run, Message: message}), append(request.Messages, message)
		switch held := measure(run, window, entries, request); {
		case held.full() || held.long():
			return near, turn
		case near == 0 && held.near():
			near = turn
		}
	}
}

func TestFactsAreOfferedAheadOfEachTriggerOfCompaction(t *testing.T) {
	t.Parallel()
	text := func(size int) domain.Message { return domain.TextMessage(domain.RoleUser, strings.Repeat("x", size)) }
	photo := domain.UserMessage("Look.", []domain.Media{{Type: domain.MediaPNG, Data: []byte("x")}})
	for name, c := range map[string]struct {
		window    int
		message   domain.Message
		near, due int
	}{
		"200 turns":              {0, text(2), 199, 201},
		"200 turns, with room":   {1 << 20, text(2), 199, 201},
		"400 KiB":                {0, text(20 << 10), 17, 21},
		"a window":               {8000, text(1000), 15, 18},
		"a window full of files": {16000, photo, 6, 8},
	} {
		near, due := firstTurns(c.window, c.message)
		require.Equal(t, []int{c.near, c.due}, []int{near, due}, name)
	}
}
