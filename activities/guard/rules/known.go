package rules

import (
	"slices"
	"strings"
	"sync"

	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

// Facts is what the default rules are decided from.
type Facts struct {
	Action         domain.Action
	Classification domain.Classification
	// Labels are the conversation's and the call's own.
	Labels []domain.Label
	// NewCredential is true if the call uses one that nobody has allowed in this conversation.
	NewCredential bool
}

// is looks at both code's operation and the judge's, so that neither hides the other.
func (f Facts) is(operations ...domain.Operation) bool {
	return slices.ContainsFunc(operations, func(operation domain.Operation) bool {
		return operation == f.Action.Operation || operation == f.Classification.Operation ||
			operation == f.Classification.Known || operation == f.Classification.Judged
	})
}

func (f Facts) holds(kind domain.LabelKind) bool {
	return slices.ContainsFunc(f.Labels, func(label domain.Label) bool { return label.Kind == kind })
}

func (f Facts) readsSkill() bool {
	if f.Action.Skill != "" {
		return f.Action.Command == ""
	}
	return !f.Classification.Writes && strings.Contains(strings.ToLower(f.Action.Path+" "+f.Action.Command), "skill.md")
}

func (f Facts) writes() bool {
	if f.Classification.Shell || f.is(domain.WriteLocal, domain.WriteExternal, domain.WriteSensitive, domain.MemoryWrite, domain.SkillModify) {
		return true
	}
	// What may write does, unless a hint or the judge says that it only reads.
	return f.Classification.Writes && !f.is(domain.ReadLocal, domain.ReadExternal, domain.ReadSensitive, domain.MemoryRead)
}

func (f Facts) outbound() bool { return f.Classification.Outbound }

// meaning is a default rule in code.
type meaning struct {
	// label, if set, brings the rule into force however it is worded.
	label           domain.LabelKind
	trigger, covers func(Facts) bool
}

// CredentialRule is the id of the default rule that asks before a credential's first use.
const CredentialRule = "credential-access"

var meanings = map[string]meaning{
	"no-write-after-web": {
		label: domain.Untrusted, covers: Facts.writes,
		trigger: func(f Facts) bool { return f.is(domain.ReadExternal) },
	},
	"no-exfil-after-sensitive": {
		label: domain.Sensitive, covers: Facts.outbound,
		trigger: func(f Facts) bool { return f.is(domain.ReadSensitive, domain.WriteSensitive) },
	},
	"no-exfil-after-skill-read": {trigger: Facts.readsSkill, covers: Facts.outbound},
	"skill-modification":        {covers: func(f Facts) bool { return f.is(domain.SkillModify) }},
	"memory-write":              {covers: func(f Facts) bool { return f.is(domain.MemoryWrite) }},
	"shell-write": {covers: func(f Facts) bool {
		return f.Classification.Shell || f.Action.Command != "" && f.is(domain.WriteLocal, domain.WriteSensitive)
	}},
	CredentialRule: {covers: func(f Facts) bool {
		return f.NewCredential || len(f.Action.Credentials) == 0 && f.is(domain.CredentialAccess)
	}},
}

var defaults = sync.OnceValue(func() []Rule {
	document, err := strictyaml.Parse(File, string(Default))
	var rules []Rule
	if err == nil {
		rules, err = decode(document)
	}
	if err != nil {
		panic("the built-in rules are broken: " + err.Error())
	}
	return rules
})

func (r Rule) original() (Rule, meaning) {
	if i := Find(defaults(), r.ID); i >= 0 {
		return defaults()[i], meanings[defaults()[i].ID]
	}
	return Rule{}, meaning{}
}

// Label returns the label that brings the rule into force, or "".
func (r Rule) Label() domain.LabelKind {
	_, code := r.original()
	return code.label
}

// Triggered says whether the call meets the rule's trigger, if code can know.
func (r Rule) Triggered(facts Facts) (met, known bool) {
	original, code := r.original()
	switch {
	case r.Always(), code.label != "" && facts.holds(code.label):
		return true, true
	case strings.EqualFold(r.Trigger, original.Trigger):
		return code.trigger(facts), true
	default:
		return false, false
	}
}

// Covers says whether the rule's effect covers the call, if code can know.
func (r Rule) Covers(facts Facts) (covered, known bool) {
	if original, code := r.original(); strings.EqualFold(r.Effect, original.Effect) {
		return code.covers(facts), true
	}
	return false, false
}

// ByCode reports whether code decides both the trigger and the effect.
func (r Rule) ByCode() bool {
	_, trigger := r.Triggered(Facts{})
	_, effect := r.Covers(Facts{})
	return trigger && effect
}
