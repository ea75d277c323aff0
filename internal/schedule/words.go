package schedule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxListed is the most times or days that a phrase lists.
const maxListed = 7

// Words says when the plan fires, in English. It is empty for an expression that no short phrase states exactly.
func (p Plan) Words() string {
	switch {
	case p.Once():
		return "Once, on " + p.At.In(p.Zone).Format("Monday 2 January 2006 at 15:04")
	case p.Every > 0:
		return every(p.Every)
	}
	c := p.calendar
	days, ok := c.daysInWords()
	seconds, minutes, hours := c.seconds.between(0, 59), c.minutes.between(0, 59), c.hours.between(0, 23)
	if !ok || !slices.Equal(seconds, []int{0}) {
		return ""
	}
	if len(minutes)*len(hours) <= maxListed {
		var times []string
		for _, hour := range hours {
			times = append(times, each(minutes, func(minute int) string { return fmt.Sprintf("%02d:%02d", hour, minute) })...)
		}
		return "Every " + days + " at " + joined(times)
	}
	phrase := "Every hour at " + joined(each(minutes, func(minute int) string { return fmt.Sprintf(":%02d", minute) }))
	if step := 60 / len(minutes); 60%len(minutes) == 0 && !slices.ContainsFunc(minutes, func(minute int) bool { return minute%step != 0 }) {
		phrase = every(time.Duration(step) * time.Minute)
	} else if len(minutes) > maxListed {
		return ""
	}
	if first, last := hours[0], hours[len(hours)-1]; last-first+1 != len(hours) {
		return ""
	} else if len(hours) < 24 {
		phrase += fmt.Sprintf(" from %02d:%02d to %02d:%02d", first, minutes[0], last, minutes[len(minutes)-1])
	}
	if days != "day" {
		phrase += ", every " + days
	}
	return phrase
}

// daysInWords returns what follows "every".
func (c calendar) daysInWords() (string, bool) {
	days, months, weekdays := c.days.between(1, 31), c.months.between(1, 12), c.weekdays.between(0, 6)
	anyDay, anyWeekday := len(days) == 31, len(weekdays) == 7
	if c.eitherDay && (anyDay || anyWeekday) {
		anyDay, anyWeekday = true, true
	}
	monthNames, in := joined(each(months, func(month int) string { return time.Month(month).String() })), ""
	if len(months) < 12 {
		in = " in " + monthNames
	} else {
		monthNames = "month"
	}
	switch {
	case anyDay && anyWeekday:
		return "day" + in, true
	case anyDay && slices.Equal(weekdays, []int{1, 2, 3, 4, 5}):
		return "weekday" + in, true
	case anyDay:
		return joined(each(weekdays, func(day int) string { return time.Weekday(day).String() })) + in, true
	case anyWeekday && len(days) <= maxListed:
		return monthNames + " on day " + joined(each(days, strconv.Itoa)), true
	}
	return "", false
}

func every(interval time.Duration) string {
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if interval == unit.size {
			return "Every " + unit.name
		} else if interval%unit.size == 0 {
			return fmt.Sprintf("Every %d %ss", interval/unit.size, unit.name)
		}
	}
	return "Every " + interval.String()
}

func (s set) between(low, high int) (members []int) {
	for n := low; n <= high; n++ {
		if s.has(n) {
			members = append(members, n)
		}
	}
	return members
}

func each(numbers []int, word func(int) string) []string {
	words := make([]string, len(numbers))
	for i, number := range numbers {
		words[i] = word(number)
	}
	return words
}

func joined(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
