package calendar

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teambition/rrule-go"
)

const (
	dateLayout = "20060102"
	wallLayout = "20060102T150405"
	// maxSteps bounds how often one event may have repeated by the window's end.
	maxSteps = 100_000
)

// moment is a date or time as the file gives it.
type moment struct {
	wall   time.Time
	zone   zone
	isDate bool
}

func (m moment) instant() time.Time { return m.zone.instant(m.wall) }

// moment reads a value. One that names no zone is in the floating one.
func (r *reader) moment(ctx context.Context, p property, floating zone) (moment, error) {
	value, inUTC := strings.CutSuffix(strings.ToUpper(p.value), "Z")
	if date, err := time.Parse(dateLayout, value); err == nil {
		return moment{wall: date, zone: r.home, isDate: true}, nil
	}
	wall, err := time.Parse(wallLayout, value)
	switch name := p.params["TZID"]; {
	case err != nil:
		return moment{}, fmt.Errorf("%q is not a date", p.value)
	case inUTC:
		floating = zoneOf(time.UTC)
	case name != "":
		floating, err = r.zoneNamed(ctx, name)
	}
	return moment{wall: wall, zone: floating}, err
}

// listed gives each value of properties that hold lists a property of its own.
func listed(properties []property) (each []property) {
	for _, p := range properties {
		for value := range strings.SplitSeq(p.value, ",") {
			if value = strings.TrimSpace(value); value != "" {
				each = append(each, property{params: p.params, value: value})
			}
		}
	}
	return each
}

// length keeps days apart from hours, because a day can have 23 or 25.
type length struct {
	days  int
	exact time.Duration
}

func (l length) after(start moment) time.Time {
	return start.zone.instant(start.wall.AddDate(0, 0, l.days)).Add(l.exact)
}

var durationForm = regexp.MustCompile(`^\+?P(?:(\d{1,4})W)?(?:(\d{1,5})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9})S)?)?$`)

func parseLength(text string) (length, error) {
	match := durationForm.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return length{}, fmt.Errorf("%q is not a duration", text)
	}
	var n [6]int
	for i := range n {
		n[i], _ = strconv.Atoi(match[i])
	}
	return length{days: 7*n[1] + n[2], exact: time.Duration(3600*n[3]+60*n[4]+n[5]) * time.Second}, nil
}

// repeat returns the wall times between from and to that a rule gives.
func repeat(ctx context.Context, rule string, start moment, from, to time.Time) (walls []time.Time, err error) {
	defer func() {
		// The library indexes past its tables for rules such as the 53rd Monday of a month.
		if recover() != nil {
			walls, err = nil, errors.New("its repeat rule is impossible")
		}
	}()
	parts := slices.DeleteFunc(strings.Split(strings.ToUpper(rule), ";"), func(part string) bool { return part == "" || strings.HasPrefix(part, "X-") })
	options, err := rrule.StrToROption(strings.Join(parts, ";"))
	if err != nil {
		return nil, fmt.Errorf("its repeat rule is malformed: %w", err)
	}
	// These are the rules on which the library could spin without ever returning a date.
	if options.Freq > rrule.HOURLY || options.Freq == rrule.HOURLY && strings.Contains(strings.ToUpper(rule), "BY") || options.Interval > 10_000 ||
		max(1, len(options.Byhour))*max(1, len(options.Byminute))*max(1, len(options.Bysecond)) > 96 || len(rule) > 1000 {
		return nil, errors.New("its repeat rule is too fine or too long")
	}
	if i := slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, "UNTIL=") }); i >= 0 {
		switch {
		case !strings.Contains(parts[i][len("UNTIL="):], "T"):
			options.Until = options.Until.Add(day - time.Second)
		case strings.HasSuffix(parts[i], "Z") && !start.isDate:
			options.Until = start.zone.wall(options.Until)
		}
	}
	if options.Dtstart = start.wall; options.Until.IsZero() || options.Until.After(to) {
		options.Until = to
	}
	if options.Until.Before(from) || options.Until.Before(start.wall) {
		return nil, nil
	}
	recurrence, err := rrule.NewRRule(*options)
	if err != nil {
		return nil, fmt.Errorf("its repeat rule is malformed: %w", err)
	}
	next := recurrence.Iterator()
	for range maxSteps {
		wall, more := next()
		if !more || ctx.Err() != nil {
			return walls, ctx.Err()
		}
		if !wall.Before(from) {
			walls = append(walls, wall)
		}
	}
	return nil, fmt.Errorf("it repeats more than %d times", maxSteps)
}
