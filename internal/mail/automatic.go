package mail

import (
	"regexp"
	"slices"
)

var (
	daemon      = regexp.MustCompile(`^(mailer-daemon|postmaster)@`)
	robot       = regexp.MustCompile(`^(no-?reply|do-?not-?reply|bounces?|owner-[^@]*|[^@]*-(request|bounces?))([+-][^@]*)?@`)
	awaySubject = regexp.MustCompile(`(?i)^(automatic reply|auto-?reply|out of office( autoreply)?|undeliverable):`)
)

// IsReaction reports whether a message is a bounce or an automatic reply. Acting on one can start a loop.
func (m Message) IsReaction() bool {
	return m.word("Return-Path") == "<>" || m.word("Content-Type") == "multipart/report" || m.word("Auto-Submitted") == "auto-replied" ||
		m.word("Precedence") == "auto_reply" || m.has("X-Failed-Recipients", "X-Autoreply", "X-Autorespond") ||
		m.isFrom(daemon) || awaySubject.MatchString(m.Field("Subject"))
}

// IsAutomatic reports whether a list or a program sent a message, so that it must not be answered (RFC 3834).
func (m Message) IsAutomatic() bool {
	return m.IsReaction() || m.has("Auto-Submitted") && m.word("Auto-Submitted") != "no" || m.has("List-Id", "List-Post", "List-Unsubscribe") ||
		slices.Contains([]string{"bulk", "list", "junk"}, m.word("Precedence")) || m.word("X-Auto-Response-Suppress") == "all" || m.isFrom(robot)
}

func (m Message) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(m.Header.Values(name)) > 0 })
}

// word is a field in lower case, without comments and parameters.
func (m Message) word(name string) string {
	first, _ := mediaTypeOf(withoutAsides(m.Header.Get(name)))
	return first
}

func (m Message) isFrom(pattern *regexp.Regexp) bool {
	from := m.From()
	return from != nil && pattern.MatchString(from.Address)
}
