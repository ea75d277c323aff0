package calendar

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // Small images have no zone files.
)

const day = 24 * time.Hour

// zone gives the offset from UTC at an instant. A wall time, which is what a clock
// there shows, is held in a time.Time of UTC.
type zone func(instant time.Time) time.Duration

func zoneOf(location *time.Location) zone {
	return func(instant time.Time) time.Duration {
		_, seconds := instant.In(location).Zone()
		return time.Duration(seconds) * time.Second
	}
}

// instant follows RFC 5545: a wall time that is skipped or repeated has the offset from before the change.
func (z zone) instant(wall time.Time) time.Time {
	before, after := z(wall.Add(-day)), z(wall.Add(day))
	if z(wall.Add(-before)) != before && z(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

func (z zone) wall(instant time.Time) time.Time { return instant.UTC().Add(z(instant)) }

// zoneNamed prefers the zone database to the file's own definition, which often knows only today's rules.
func (r *reader) zoneNamed(ctx context.Context, name string) (zone, error) {
	if known, found := r.zones[name]; found {
		return known, nil
	}
	found, err := r.findZone(ctx, name)
	if err == nil {
		r.zones[name] = found
	}
	return found, err
}

func (r *reader) findZone(ctx context.Context, name string) (zone, error) {
	candidates := []string{windowsZones[strings.ToLower(name)]}
	// Some programs put their own path first, as in /mozilla.org/20050126_1/Europe/Berlin.
	for rest, more := name, len(name) < 200; more; _, rest, more = strings.Cut(rest, "/") {
		candidates = append(candidates, rest)
	}
	for _, candidate := range candidates {
		if location, err := time.LoadLocation(candidate); err == nil && candidate != "" && candidate != "Local" {
			return zoneOf(location), nil
		}
	}
	for _, defined := range r.root.children {
		if defined.name == "VTIMEZONE" && defined.text("TZID") == name && len(defined.children) > 0 {
			return definedZone(ctx, defined, r.window.To.AddDate(1, 0, 0))
		}
	}
	return nil, fmt.Errorf("its time zone %q is unknown", name)
}

func definedZone(ctx context.Context, defined *component, until time.Time) (zone, error) {
	type change struct {
		at       time.Time
		from, to time.Duration
	}
	var changes []change
	for _, period := range defined.children {
		start, err := time.Parse(wallLayout, period.first("DTSTART").value)
		from, fromOK := parseOffset(period.first("TZOFFSETFROM").value)
		to, toOK := parseOffset(period.first("TZOFFSETTO").value)
		if err != nil || !fromOK || !toOK || len(changes) > maxSteps {
			return nil, fmt.Errorf("the definition of its time zone %q is malformed", defined.text("TZID"))
		}
		walls := []time.Time{start}
		for _, date := range listed(period.properties["RDATE"]) {
			if wall, err := time.Parse(wallLayout, date.value); err == nil {
				walls = append(walls, wall)
			}
		}
		if rule := period.first("RRULE").value; rule != "" {
			more, err := repeat(ctx, rule, moment{wall: start, zone: func(time.Time) time.Duration { return from }}, start, until)
			if err != nil {
				return nil, err
			}
			walls = append(walls, more...)
		}
		for _, wall := range walls {
			changes = append(changes, change{wall.Add(-from), from, to})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })
	return func(instant time.Time) time.Duration {
		next, _ := slices.BinarySearchFunc(changes, instant.Add(1), func(c change, at time.Time) int { return c.at.Compare(at) })
		if next == 0 {
			return changes[0].from
		}
		return changes[next-1].to
	}, nil
}

func parseOffset(text string) (time.Duration, bool) {
	parsed, err := time.Parse("-0700", text[:min(len(text), 5)])
	_, seconds := parsed.Zone()
	return time.Duration(seconds) * time.Second, err == nil
}
