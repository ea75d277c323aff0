package calendar

import (
	"context"
	"slices"
	"strings"
	"time"
)

func (r *reader) expand(ctx context.Context, series []*component) (events []Event, err error) {
	var masters, exceptions []timed
	for _, event := range series {
		t, err := r.timed(ctx, event)
		if err != nil {
			return nil, err
		}
		if id := event.first("RECURRENCE-ID"); id.value != "" {
			if t.replaces, err = r.moment(ctx, id, t.start.zone); err != nil {
				return nil, err
			}
			exceptions = append(exceptions, t)
		} else if len(masters) == 0 || revision(event) == revision(masters[0].component) && !t.start.wall.Equal(masters[0].start.wall) {
			// Some feeds give all their events one UID.
			masters = append(masters, t)
		}
	}
	// Someone invited to a single occurrence has only the exception.
	first, taken := slices.Concat(masters, exceptions)[0], map[int64]bool{}
	var onward []timed
	for _, exception := range exceptions {
		if key := first.key(exception.replaces); !taken[key] {
			taken[key], events = true, r.add(events, exception)
		}
		if strings.EqualFold(exception.first("RECURRENCE-ID").params["RANGE"], "THISANDFUTURE") {
			onward = append(onward, exception)
		}
	}
	slices.SortFunc(onward, func(a, b timed) int { return a.replaces.instant().Compare(b.replaces.instant()) })
	for _, master := range masters {
		occurrences, err := r.occurrences(ctx, master, onward)
		if err != nil {
			return nil, err
		}
		for _, occurrence := range occurrences {
			if key := master.key(occurrence.start); !taken[key] {
				taken[key], events = true, r.add(events, occurrence.following(onward))
			}
		}
		if len(events) > maxEvents {
			break
		}
	}
	return events, nil
}

// following applies the last exception that changed the series from an earlier occurrence on.
func (t timed) following(onward []timed) timed {
	for _, change := range slices.Backward(onward) {
		if t.key(change.replaces) <= t.key(t.start) {
			change.start.wall = change.start.wall.Add(t.start.wall.Sub(t.start.zone.wall(change.replaces.instant())))
			return change
		}
	}
	return t
}

// occurrences returns at least those of a series that can touch the window.
func (r *reader) occurrences(ctx context.Context, master timed, onward []timed) ([]timed, error) {
	margin := 2*day + master.length.exact + time.Duration(master.length.days)*day
	for _, change := range onward {
		margin += change.length.after(change.start).Sub(change.replaces.instant()).Abs()
	}
	all := []timed{master}
	for _, rule := range master.properties["RRULE"] {
		if rule.value == "" || len(all) > maxSteps {
			continue
		}
		walls, err := repeat(ctx, rule.value, master.start, r.window.From.UTC().Add(-margin), r.window.To.UTC().Add(margin))
		if err != nil {
			return nil, err
		}
		for _, wall := range walls {
			all = append(all, master)
			all[len(all)-1].start.wall = wall
		}
	}
	for _, date := range listed(master.properties["RDATE"]) {
		extra, err := r.extra(ctx, master, date)
		if err != nil {
			return nil, err
		}
		all = append(all, extra)
	}
	excluded := map[int64]bool{}
	for _, date := range listed(master.properties["EXDATE"]) {
		at, err := r.moment(ctx, date, master.start.zone)
		if err != nil {
			return nil, err
		}
		excluded[master.key(at)] = true
	}
	return slices.DeleteFunc(all, func(t timed) bool { return excluded[master.key(t.start)] }), nil
}

// extra reads an RDATE, which may be a period with its own end or length.
func (r *reader) extra(ctx context.Context, t timed, date property) (_ timed, err error) {
	start, end, _ := strings.Cut(date.value, "/")
	if t.start, err = r.moment(ctx, property{date.params, start}, t.start.zone); err != nil || end == "" {
		return t, err
	}
	if t.length, err = parseLength(end); err != nil {
		t.length, err = r.lengthUntil(ctx, t.start, property{date.params, end})
	}
	return t, err
}
