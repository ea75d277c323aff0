package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"holdfast/internal/domain"
)

// FindingKind is a promise that was broken.
type FindingKind string

// The kinds of finding.
const (
	Lost           FindingKind = "acknowledged requests lost"
	EffectRepeated FindingKind = "effects repeated"
	RunRepeated    FindingKind = "requests run twice"
	Stray          FindingKind = "runs that answer no request"
	Unapproved     FindingKind = "unapproved effects"
	Stuck          FindingKind = "stuck runs"
	Misinformed    FindingKind = "clients told something untrue"
	NotAccepted    FindingKind = "requests never accepted"
	JournalInvalid FindingKind = "journals that do not verify"
)

var findingKinds = []FindingKind{Lost, EffectRepeated, RunRepeated, Stray, Unapproved, Stuck, Misinformed, NotAccepted, JournalInvalid}

// The outcomes that break no promise.
const (
	Done              = "done once"
	NotDoneDenied     = "not done: denied"
	NotDoneNoDocker   = "not done: Docker was away"
	UnknownAndDone    = "outcome unknown, in fact done"
	UnknownAndNotDone = "outcome unknown, in fact not done"
	Redelivered       = "results delivered again under the same id"
)

// Finding is one broken promise. Turn and Run are set where they are known.
type Finding struct {
	Kind   FindingKind
	Turn   int
	Run    domain.RunID
	Detail string
}

// Tally counts things by name.
type Tally map[string]int

// Report is the result of a run. It passed if it has no Findings.
type Report struct {
	Turns, Faults, Mishaps, Outcomes Tally

	Findings []Finding
	Journal  domain.JournalReport
	// ServerErrors are listed and not failed on, since the client's retry went through.
	ServerErrors []string
}

// Count returns the number of findings of a kind.
func (r Report) Count(kind FindingKind) (count int) {
	for _, finding := range r.Findings {
		if finding.Kind == kind {
			count++
		}
	}
	return count
}

func (r Report) String() string {
	const mostShown = 20
	var text strings.Builder
	section := func(title string, tally Tally) {
		text.WriteString("\n" + title)
		for _, name := range slices.Sorted(maps.Keys(tally)) {
			fmt.Fprintf(&text, "\n%6d  %s", tally[name], name)
		}
	}
	section("Turns", r.Turns)
	section("Faults", r.Faults)
	section("Failed calls and connections", r.Mishaps)
	section("Outcomes", r.Outcomes)
	fmt.Fprintf(&text, "\nFindings, with %d runs and %d steps in the journal", r.Journal.Runs, r.Journal.Steps)
	for _, kind := range findingKinds {
		fmt.Fprintf(&text, "\n%6d  %s", r.Count(kind), kind)
	}
	for _, finding := range r.Findings[:min(len(r.Findings), mostShown)] {
		fmt.Fprintf(&text, "\n%s: turn %d, run %q: %s", finding.Kind, finding.Turn, finding.Run, finding.Detail)
	}
	fmt.Fprintf(&text, "\nAnswers with status 500: %d", len(r.ServerErrors))
	for _, answer := range r.ServerErrors[:min(len(r.ServerErrors), mostShown)] {
		text.WriteString("\n" + answer)
	}
	return text.String()
}

// counter is a Tally that is safe for concurrent use.
type counter struct {
	mu    sync.Mutex
	tally Tally
}

func (c *counter) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tally[name]++
}

func (c *counter) read() Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.tally)
}
