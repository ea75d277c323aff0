// Package redact keeps known secrets out of text that is stored or shown.
package redact

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	// minLength spares ordinary words from placeholder keys such as "none".
	minLength = 8
	// minMatch is the least of a secret that is told from chance, and the length by which forms are indexed.
	minMatch = 4
)

// Marker stands where a secret was.
const Marker = "[redacted]"

// cutNotice matches what stands where text was left out.
var cutNotice = regexp.MustCompile(`(?i)\n\[[^\]\n]{0,200}(clipped|cut|left out|omitted)[^\]\n]{0,200}\]|… \[\d+ more bytes\]`)

// Scrubber remembers secrets, in memory only. The zero value is ready, and it is safe for concurrent use.
type Scrubber struct {
	mu sync.RWMutex
	// forms holds folded forms under their first bytes.
	forms map[string][]string
	// exact holds the secrets of which folding leaves too little.
	exact []string
}

// Add makes the secrets, and their common encodings, disappear from later text.
// It passes over those under 8 bytes.
func (s *Scrubber) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) < minLength {
			continue
		}
		s.learn(append(Forms(secret), keyLines(secret)...))
		if len(fold(secret, false).text) < minMatch && !slices.Contains(s.exact, secret) {
			s.exact = append(s.exact, secret)
		}
	}
}

// ForCommand returns a scrubber for the output of the one command that was given
// these secrets. There it is safe to hide short ones too.
func ForCommand(secrets ...string) *Scrubber {
	s := new(Scrubber)
	s.Add(secrets...)
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= minMatch && len(secret) < minLength {
			s.exact = append(s.exact, secret)
			s.learn(slices.DeleteFunc(Forms(secret), func(form string) bool { return form == secret }))
		}
	}
	return s
}

func (s *Scrubber) learn(forms []string) {
	if s.forms == nil {
		s.forms = map[string][]string{}
	}
	for _, form := range forms {
		if form = fold(form, false).text; len(form) >= minMatch && !slices.Contains(s.forms[form[:minMatch]], form) {
			s.forms[form[:minMatch]] = append(s.forms[form[:minMatch]], form)
		}
	}
}

// span is a range of bytes to hide.
type span struct{ from, to int32 }

// String returns text without the known secrets, however they are wrapped over
// lines, and without the part of one that a clip has left beside its notice.
func (s *Scrubber) String(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.forms) == 0 {
		return text
	}
	plain := fold(text, false)
	spans := append(s.wholeIn(plain), s.besideCuts(text, plain)...)
	if strings.ContainsAny(text, `%\`) {
		spans = append(spans, s.wholeIn(fold(text, true))...)
	}
	for _, secret := range s.exact {
		at := 0
		for before := range strings.SplitAfterSeq(text, secret) {
			if at += len(before); strings.HasSuffix(before, secret) {
				spans = append(spans, span{int32(at - len(secret)), int32(at)})
			}
		}
	}
	return hide(text, spans)
}

func (s *Scrubber) wholeIn(f folded) (spans []span) {
	for at := 0; at+minMatch <= len(f.text); at++ {
		for _, form := range s.forms[f.text[at:at+minMatch]] {
			if strings.HasPrefix(f.text[at:], form) {
				spans = append(spans, span{f.from[at], f.to[at+len(form)-1]})
			}
		}
	}
	return spans
}

func (s *Scrubber) besideCuts(text string, f folded) (spans []span) {
	if !strings.Contains(text, "\n[") && !strings.Contains(text, "… [") {
		return nil // The pattern has no literal start, so it is slow to find nothing.
	}
	for _, notice := range cutNotice.FindAllStringIndex(text, -1) {
		end, _ := slices.BinarySearch(f.from, int32(notice[0]))
		start, _ := slices.BinarySearch(f.from, int32(notice[1]))
		for _, forms := range s.forms {
			for _, form := range forms {
				if n := overlap(f.text[:end], form); n > 0 {
					spans = append(spans, span{f.from[end-n], f.to[end-1]})
				}
				if n := overlap(form, f.text[start:]); n > 0 {
					spans = append(spans, span{f.from[start], f.to[start+n-1]})
				}
			}
		}
	}
	return spans
}

// overlap returns the length of the longest end of left with which right begins, or 0 if that may be chance.
func overlap(left, right string) int {
	for n := min(len(left), len(right)); n >= minMatch; n-- {
		if strings.HasSuffix(left, right[:n]) {
			return n
		}
	}
	return 0
}

// hide joins spans that overlap, so that such secrets leave nothing of each other.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return int(a.from - b.from) })
	var out strings.Builder
	var done int32
	for _, hidden := range spans {
		if hidden.from >= done {
			out.WriteString(text[done:hidden.from])
			out.WriteString(Marker)
		}
		done = max(done, hidden.to)
	}
	out.WriteString(text[done:])
	return out.String()
}

// Writer scrubs each write on its own, which suits a log that writes whole lines.
func (s *Scrubber) Writer(to io.Writer) io.Writer { return scrubbedWriter{s, to} }

type scrubbedWriter struct {
	scrubber *Scrubber
	to       io.Writer
}

func (w scrubbedWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.to, w.scrubber.String(string(line)))
	return len(line), err
}
