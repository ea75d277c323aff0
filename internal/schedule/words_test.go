package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
)

func TestAScheduleIsPutIntoWordsExactlyOrNotAtAll(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"daily 09:00":         "Every day at 09:00",
		"30 7,18 * * 1-5":     "Every weekday at 07:30 and 18:30",
		"0 9 * * 5,7":         "Every Sunday and Friday at 09:00",
		"0 9 1,15 * *":        "Every month on day 1 and 15 at 09:00",
		"@yearly":             "Every January on day 1 at 00:00",
		"@hourly":             "Every hour",
		"5,35 * * 12 *":       "Every hour at :05 and :35, every day in December",
		"*/15 9-17 * * 1-5":   "Every 15 minutes from 09:00 to 17:45, every weekday",
		"every 90m":           "Every 90 minutes",
		"at 2030-03-01 09:00": "Once, on Friday 1 March 2030 at 09:00",
		"*/7 * * * *":         "",
		"0 9 13 * 5":          "",
		"0 */2 * * *":         "",
	} {
		plan, err := Parse(domain.Schedule{Text: text}, time.UTC)
		require.NoError(t, err)
		require.Equal(t, want, plan.Words(), text)
	}
}
