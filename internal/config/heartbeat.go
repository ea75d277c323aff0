package config

import (
	"errors"
	"strings"
	"time"

	"holdfast/internal/schedule"
)

// Heartbeat governs the periodic run through HEARTBEAT.md.
type Heartbeat struct {
	Enabled     bool        `yaml:"enabled"`
	Every       Duration    `yaml:"every"`
	ActiveHours ActiveHours `yaml:"active_hours"`
	// Deliver is where reports and approvals go. It defaults to the home chat.
	Deliver *Target `yaml:"deliver"`
}

// SetDefaults implements strictyaml.Defaulter.
func (h *Heartbeat) SetDefaults() { *h = Heartbeat{Enabled: true, Every: Duration(30 * time.Minute)} }

func (h *Heartbeat) isOn() bool { return h.Enabled }

func (h *Heartbeat) check(c checker) {
	if h.Every.Std() < schedule.MinInterval || h.Every.Std() > 365*day {
		c.fail("every", "expected a length of time from %s to 365d; to switch the heartbeat off, set enabled to false", schedule.MinInterval)
	}
}

// ActiveHours is a part of each day, written as 08:00-22:00. It may span
// midnight, and leaves out its end. The zero value is the whole day.
type ActiveHours struct {
	from, until time.Duration
}

// Contains reports whether a time, on the clock of its own location, is within the hours.
func (a ActiveHours) Contains(at time.Time) bool {
	hour, minute, second := at.Clock()
	clock := time.Duration(hour*3600+minute*60+second) * time.Second
	if a.from < a.until {
		return a.from <= clock && clock < a.until
	}
	return a.from <= clock || clock < a.until
}

var rangeSigns = strings.NewReplacer("–", "-", "—", "-", " to ", "-", "24:00", "00:00")

// MarshalText gives nothing for the whole day.
func (a ActiveHours) MarshalText() ([]byte, error) {
	if a == (ActiveHours{}) {
		return nil, nil
	}
	clock := func(since time.Duration) string { return time.Time{}.Add(since).Format("15:04") }
	return []byte(clock(a.from) + "-" + clock(a.until)), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *ActiveHours) UnmarshalText(text []byte) error {
	fromText, untilText, _ := strings.Cut(rangeSigns.Replace(string(text)), "-")
	from, fromErr := schedule.ParseClock(fromText)
	until, untilErr := schedule.ParseClock(untilText)
	if fromErr != nil || untilErr != nil || from == until && from != 0 {
		return errors.New("expected two different times of day, such as 08:00-22:00")
	}
	*a = ActiveHours{from: from, until: until}
	return nil
}
