package tools_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/tools"
)

func TestParseWhen(t *testing.T) {
	t.Parallel()
	// Santiago's clocks skip the midnight at which 6 September 2026 would start.
	santiago, err := time.LoadLocation("America/Santiago")
	require.NoError(t, err)
	now := time.Date(2026, 9, 5, 22, 0, 0, 0, santiago)
	for text, want := range map[string]string{
		" Today": "05 00:00", "tomorrow": "06 01:00", "2026-09-06": "06 01:00", "2026-09-07 08:30": "07 08:30", "2026-09-05T12:00:00Z": "05 08:00", "-24h": "04 22:00", "+1d": "06 23:00",
	} {
		at, _, err := tools.ParseWhen("from", text, now)
		require.NoError(t, err, text)
		require.Equal(t, want, at.Format("02 15:04"), text)
	}
	for _, text := range []string{"soon", "2026-02-30", "-", "03/04/2026"} {
		_, _, err := tools.ParseWhen("from", text, now)
		require.ErrorContains(t, err, "from is", text)
	}
}
