package calendar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/domain"
)

// maxEvents bounds what one window may hold.
const maxEvents = 20_000

// Window is the time that is asked about, up to but not including To.
type Window struct {
	From, To time.Time
	// Location is where the user is. All-day events and times with no zone are there.
	Location *time.Location
}

// Event is one occurrence.
type Event struct {
	// Start and End are in the window's location. An all-day event ends at the midnight after its last day.
	Start, End                   time.Time
	AllDay, Repeats, Tentative   bool
	Title, Location, Description string
	Calendar, Organizer          string
	Attendees                    []Attendee
}

// Attendee is someone invited.
type Attendee struct {
	Address  string
	Declined bool
}

// Agenda is the events of a window.
type Agenda struct {
	Events []Event
	// Skipped names each event or calendar that could not be read, and why.
	Skipped []string
}

// Merge adds another agenda, and keeps the events in order.
func (a *Agenda) Merge(other Agenda) {
	a.Events, a.Skipped = append(a.Events, other.Events...), append(a.Skipped, other.Skipped...)
	slices.SortStableFunc(a.Events, func(x, y Event) int {
		return cmp.Or(x.Start.Compare(y.Start), y.End.Compare(x.End), strings.Compare(x.Title, y.Title))
	})
}

// reader expands one file.
type reader struct {
	root   *component
	window Window
	home   zone
	zones  map[string]zone
}

// Read returns the occurrences in an iCalendar file that touch the window. Cancelled ones are left out.
func Read(ctx context.Context, data []byte, window Window) (agenda Agenda, err error) {
	root, err := parse(data)
	if err != nil {
		return agenda, err
	}
	r := &reader{root: root, window: window, home: zoneOf(window.Location), zones: map[string]zone{}}
	var all Agenda
	for _, series := range seriesIn(root) {
		events, err := r.expand(ctx, series)
		if ctx.Err() != nil {
			return agenda, ctx.Err()
		}
		if err != nil {
			all.Skipped = append(all.Skipped, domain.Clip(fmt.Sprintf("the event %q: %v", domain.FirstRunes(series[0].text("SUMMARY"), 80), err), 300))
		}
		if all.Events = append(all.Events, events...); len(all.Events) > maxEvents {
			return agenda, errTooMany
		}
	}
	agenda.Merge(all)
	return agenda, nil
}

var errTooMany = domain.Errorf(domain.TooLarge, "There are more than %d events in that time. Ask for fewer days.", maxEvents)

// seriesIn groups each event with its exceptions, newest revision first.
func seriesIn(root *component) (all [][]*component) {
	positions := map[string]int{}
	for _, event := range root.children {
		if event.name != "VEVENT" {
			continue
		}
		uid := event.text("UID")
		if _, seen := positions[uid]; !seen || uid == "" {
			positions[uid], all = len(all), append(all, nil)
		}
		all[positions[uid]] = append(all[positions[uid]], event)
	}
	for _, series := range all {
		slices.SortStableFunc(series, func(a, b *component) int { return revision(b) - revision(a) })
	}
	return all
}

func revision(event *component) int {
	sequence, _ := strconv.Atoi(event.text("SEQUENCE"))
	return sequence
}

// timed is an event with its times read.
type timed struct {
	*component
	start  moment
	length length
	// replaces is the occurrence that an exception stands for.
	replaces moment
}

func (r *reader) timed(ctx context.Context, event *component) (t timed, err error) {
	t.component = event
	start := event.first("DTSTART")
	if start.value == "" {
		start = event.first("RECURRENCE-ID")
	}
	if t.start, err = r.moment(ctx, start, r.home); err != nil {
		return t, err
	}
	if end := event.first("DTEND"); end.value != "" {
		t.length, err = r.lengthUntil(ctx, t.start, end)
	} else if duration := event.first("DURATION").value; duration != "" {
		t.length, err = parseLength(duration)
	}
	// Outlook writes an all-day event as midnight to midnight in the organizer's zone.
	if strings.EqualFold(event.text("X-MICROSOFT-CDO-ALLDAYEVENT"), "true") && t.start.wall.Truncate(day).Equal(t.start.wall) {
		t.start.isDate, t.start.zone = true, r.home
	}
	if t.start.isDate {
		t.length = length{days: max(1, t.length.days+int(t.length.exact.Round(day)/day))}
	}
	return t, err
}

func (r *reader) lengthUntil(ctx context.Context, start moment, p property) (length, error) {
	end, err := r.moment(ctx, p, start.zone)
	if err != nil {
		return length{}, err
	}
	return length{exact: max(0, end.instant().Sub(start.instant()))}, nil
}

// key names the occurrence of a series that a moment means.
func (t timed) key(at moment) int64 {
	switch {
	case t.start.isDate:
		return at.wall.Truncate(day).Unix()
	case at.isDate:
		return t.start.zone.instant(at.wall.Add(t.start.wall.Sub(t.start.wall.Truncate(day)))).Unix()
	}
	return at.instant().Unix()
}

func (r *reader) add(events []Event, t timed) []Event {
	start, end, status := t.start.instant(), t.length.after(t.start), strings.ToUpper(t.text("STATUS"))
	if status == "CANCELLED" || !start.Before(r.window.To) || !end.After(r.window.From) && start.Before(r.window.From) {
		return events
	}
	event := Event{
		Start: start.In(r.window.Location), End: end.In(r.window.Location), AllDay: t.start.isDate, Tentative: status == "TENTATIVE",
		Repeats: len(t.properties["RRULE"])+len(t.properties["RDATE"])+len(t.properties["RECURRENCE-ID"]) > 0,
		Title:   t.short("SUMMARY"), Location: t.short("LOCATION"), Description: t.short("DESCRIPTION"), Organizer: addressOf(t.first("ORGANIZER")),
	}
	attendees := t.properties["ATTENDEE"]
	for _, attendee := range attendees[:min(len(attendees), maxAttendees)] {
		event.Attendees = append(event.Attendees, Attendee{addressOf(attendee), strings.EqualFold(attendee.params["PARTSTAT"], "DECLINED")})
	}
	return append(events, event)
}

const (
	maxAttendees = 200
	maxTextBytes = 2 << 10
)

// short bounds the text that each occurrence copies.
func (c *component) short(name string) string {
	return strings.TrimSpace(unescape.Replace(domain.Clip(c.first(name).value, maxTextBytes)))
}

func addressOf(p property) string {
	return strings.TrimPrefix(strings.ToLower(domain.Clip(p.value, 320)), "mailto:")
}
