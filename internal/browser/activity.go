package browser

import (
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/internal/dialer/hosts"
	"holdfast/internal/domain"
)

const (
	maxNotes     = 20
	maxNoteBytes = 500
	maxWanted    = 1000
)

// activity is what the browser has been doing since the last call's result.
type activity struct {
	mu    sync.Mutex
	notes []string
	// wanted tells a page's destinations from those of Chromium's own errands, whose refusal is of no interest.
	wanted   map[hosts.Target]bool
	loading  bool
	requests map[string]bool
	stirred  time.Time
	received int64
	// confirms is the answer to the page's questions.
	confirms bool
}

func (a *activity) update(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *activity) note(text string) {
	a.update(func() {
		if text = domain.Clip(text, maxNoteBytes); len(a.notes) < maxNotes && !slices.Contains(a.notes, text) {
			a.notes = append(a.notes, text)
		}
	})
}

func (a *activity) asked(address string) {
	if rest, isSocket := strings.CutPrefix(address, "ws"); isSocket {
		address = "http" + rest
	}
	address, _, _ = strings.Cut(address, "?")
	if _, target, err := hosts.ParseURL(address); err == nil {
		a.update(func() {
			if len(a.wanted) >= maxWanted {
				clear(a.wanted)
			}
			a.wanted[target] = true
		})
	}
}

func (a *activity) refused(target hosts.Target, why string) {
	var wanted bool
	if a.update(func() { wanted = a.wanted[target] }); wanted {
		a.note("Blocked: " + why)
	}
}

func (a *activity) takeNotes() (notes []string) {
	a.update(func() { notes, a.notes = a.notes, nil })
	return notes
}
