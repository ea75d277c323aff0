package intake

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/domain"
)

const (
	day = 24 * time.Hour
	// MaxSpan bounds a grant for a time. Beyond it there is "always".
	MaxSpan = 366 * day
)

var (
	scopeWords = map[string]domain.Scope{
		"once": domain.ScopeOnce, "always": domain.ScopeAlways, "conversation": domain.ScopeConversation, "session": domain.ScopeConversation,
		"job": domain.ScopeSource, "webhook": domain.ScopeSource, "source": domain.ScopeSource, "team": domain.ScopeSource,
		"sandbox": domain.ScopeSandbox, "allow-once": domain.ScopeOnce, "allow-always": domain.ScopeAlways,
	}
	fillers   = []string{"only", "for", "this", "step", "steps", "and"}
	spanUnits = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': day, 'w': 7 * day}

	spanPattern  = regexp.MustCompile(`\b(\d{1,6}) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)\b`)
	rangePattern = regexp.MustCompile(`^(\d{1,2})(?:[-–](\d{1,2}))?$`)
)

// ParseSpan reads a time such as 30m, 2h or "7 days".
func ParseSpan(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	match := spanPattern.FindStringSubmatch(text)
	if match == nil || match[0] != text {
		return 0, domain.Errorf(domain.Invalid, "Nothing was approved. Give the time as a number and a unit, such as 30m, 2h or 7d.")
	}
	count, _ := strconv.Atoi(match[1])
	unit := spanUnits[match[2][0]]
	if count == 0 || count > int(MaxSpan/unit) {
		return 0, domain.Errorf(domain.Invalid, "Nothing was approved. The time must be above zero and at most %d days.", MaxSpan/day)
	}
	return time.Duration(count) * unit, nil
}

var errUnclear = domain.Errorf(domain.Invalid, "Nothing was approved. Send /approve with the id from the prompt. "+
	"You may add steps of a plan (2-4 only), and one of: once, conversation, sandbox, for 2h, job, webhook, always.")

// parseApproval reads what follows /approve and its id. Anything unclear approves nothing.
func parseApproval(text string) (decision domain.Decision, err error) {
	decision.Approve, text = true, strings.ToLower(text)
	if span := spanPattern.FindString(text); span != "" {
		if decision.Span, err = ParseSpan(span); err != nil {
			return decision, err
		}
		decision.Scope, text = domain.ScopeSpan, strings.Replace(text, span, " ", 1)
	}
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	for i, word := range words {
		scope, isScope := scopeWords[word]
		steps := stepRange(word)
		switch {
		case isScope && decision.Scope == "":
			decision.Scope = scope
		// In "for 2", the number is a time that lacks its unit.
		case steps != nil && (i == 0 || words[i-1] != "for"):
			decision.Steps = append(decision.Steps, steps...)
		case word != "all" && !slices.Contains(fillers, word):
			return decision, errUnclear
		}
	}
	if all := slices.Contains(words, "all"); all && len(decision.Steps) > 0 || !all && len(words) > 0 && len(decision.Steps) == 0 && decision.Scope == "" {
		return decision, errUnclear
	}
	return decision, nil
}

func stepRange(word string) (steps []int) {
	match := rangePattern.FindStringSubmatch(word)
	if match == nil {
		return nil
	}
	first, _ := strconv.Atoi(match[1])
	last, _ := strconv.Atoi(cmp.Or(match[2], match[1]))
	for step := first; step <= last; step++ {
		steps = append(steps, step)
	}
	return steps
}

// fitDecision checks an answer against what the question offers, and fills in its scope.
func fitDecision(decision domain.Decision, question domain.Question) (domain.Decision, error) {
	invalid := func(format string, args ...any) (domain.Decision, error) {
		return decision, domain.Errorf(domain.Invalid, "Nothing was decided. "+format, args...)
	}
	if !decision.Approve {
		always := decision.Scope == domain.ScopeAlways
		if !always && decision.Scope != "" && decision.Scope != domain.ScopeOnce || len(decision.Steps) > 0 || decision.Span > 0 {
			return invalid("A denial takes a reason, but no steps or time, and no scope but always.")
		}
		if always && !question.MayRefuseAlways() {
			return invalid("This can only be denied once.")
		}
		return decision, nil
	}
	decision.Scope = cmp.Or(decision.Scope, question.DefaultScope, domain.ScopeOnce)
	decision.Steps = slices.Compact(slices.Sorted(slices.Values(decision.Steps)))
	switch offered := decision.Scope == domain.ScopeOnce || slices.Contains(question.Scopes, decision.Scope); {
	case len(decision.Steps) > 0 && len(question.Plan) == 0:
		return invalid("This is a single call, and has no steps to choose from.")
	case len(decision.Steps) > 0 && (decision.Steps[0] < 1 || slices.Max(decision.Steps) > len(question.Plan)):
		return invalid("The plan's steps are 1 to %d.", len(question.Plan))
	case !offered && len(question.Scopes) == 0:
		return invalid("This can only be approved once.")
	case !offered && decision.Scope == domain.ScopeSandbox:
		return invalid("Leave to work in the sandbox would not answer this prompt. Choose a scope that it names.")
	case !offered:
		return invalid("No job or webhook is asking. Choose once, conversation, a time or always.")
	case (decision.Scope == domain.ScopeSpan) != (decision.Span > 0):
		return invalid("A time, such as 2h, goes with the scope span and with no other.")
	}
	return decision, nil
}
