package cluster

import (
	"strings"
	"sync"
	"time"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
)

// rememberEndings is at least how long a closed run's late text is known for what it is.
const rememberEndings = 2 * time.Minute

// incoming turns other processes' texts into deltas. A worker streams on for a moment after
// a stop, so it remembers the runs that have closed.
type incoming struct {
	bus *bus.Bus

	mu                 sync.Mutex
	ended, endedBefore map[domain.RunID]bool
	since              time.Time
}

func newIncoming(events *bus.Bus) *incoming { return &incoming{bus: events} }

func (in *incoming) noteEndings(commit db.Commit) {
	for _, event := range commit.Events {
		if event.Step.Closes() {
			in.noteEnding(event.Run.ID)
		}
	}
}

func (in *incoming) noteEnding(run domain.RunID) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if time.Since(in.since) > rememberEndings {
		in.ended, in.endedBefore, in.since = map[domain.RunID]bool{}, in.ended, time.Now()
	}
	in.ended[run] = true
}

func (in *incoming) add(t text) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended[t.Run.ID] || in.endedBefore[t.Run.ID] {
		return
	}
	if delta, fits := extend(in.bus.Live(t.Run.ID), t); fits {
		in.bus.Relay(domain.Event{Run: t.Run, Delta: &delta})
	}
}

// extend adds a text to what is known. One that leaves a gap does not fit; the whole follows after a hello.
func extend(known domain.Partial, t text) (delta domain.Delta, fits bool) {
	if t.Step < known.Step || t.Step == known.Step && t.Attempt < known.Attempt {
		return delta, false
	}
	if t.Step != known.Step || t.Attempt != known.Attempt {
		known = domain.Partial{Step: t.Step, Attempt: t.Attempt}
	}
	if t.Offset > len(known.Text) {
		return delta, false
	}
	if strings.HasPrefix(known.Text[t.Offset:], t.New) {
		t.Offset, t.New = len(known.Text), ""
	}
	delta = domain.Delta{Partial: known, Offset: t.Offset, Thinking: t.Thinking}
	if delta.Text = known.Text[:t.Offset] + t.New; strings.HasPrefix(delta.Text, known.Text) {
		delta.Offset = len(known.Text)
	}
	return delta, delta.Offset < len(delta.Text) || delta.Thinking != ""
}
