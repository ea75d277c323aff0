package tools

import (
	"strings"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/duration"
)

var dayWords = map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}

// ParseWhen reads an argument that is a day, a time or an offset from now, in now's zone.
// A day gives its first instant, and empty text the zero time.
func ParseWhen(argument, text string, now time.Time) (at time.Time, isDay bool, err error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if days, found := dayWords[text]; found {
		return StartOfDay(now, days), true, nil
	}
	switch date, err := time.Parse(time.DateOnly, text); {
	case text == "":
		return time.Time{}, false, nil
	case text == "now":
		return now, false, nil
	case err == nil:
		return StartOfDay(time.Date(date.Year(), date.Month(), date.Day(), 12, 0, 0, 0, now.Location()), 0), true, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.ToUpper(strings.Replace(text, " ", "t", 1)), now.Location()); err == nil {
			return at.In(now.Location()), false, nil
		}
	}
	if offset, err := duration.Parse(strings.TrimLeft(text, "+-")); err == nil {
		if text[0] == '-' {
			offset = -offset
		}
		return now.Add(offset), false, nil
	}
	return time.Time{}, false, domain.Errorf(domain.Invalid,
		"%s is %q. Write today, yesterday, tomorrow, a date such as 2026-03-01, a time such as 2026-03-01T07:00, or an offset such as -24h or +7d.", argument, domain.Clip(text, 60))
}

// StartOfDay returns the first instant of the day that is some days after at's, also where the clocks skip midnight.
func StartOfDay(at time.Time, days int) time.Time {
	start := time.Date(at.Year(), at.Month(), at.Day()+days, 0, 0, 0, 0, at.Location())
	if start.Hour() == 23 {
		return start.Add(time.Hour)
	}
	return start
}
