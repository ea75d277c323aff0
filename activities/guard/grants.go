package guard

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"holdfast/activities/guard/rules"
	"holdfast/internal/domain"
)

// among reports whether findings hold the same objection.
func among(findings []domain.Finding, finding domain.Finding) bool {
	return slices.ContainsFunc(findings, func(other domain.Finding) bool {
		return other.Check == finding.Check && other.Rule == finding.Rule && (other.ForAdmin || !finding.ForAdmin)
	})
}

func isFloor(finding domain.Finding) bool { return finding.Check == checkFloor }

// guardsSensitive is true of the rule that sensitive data brings into force.
func guardsSensitive(finding domain.Finding) bool {
	return finding.Check == checkRules && rules.Rule{ID: finding.Rule}.Label() == domain.Sensitive
}

// atStake returns the labels that a grant must have been given under to lift a finding.
// Leave to mail a greeting is not leave to mail the ledger.
func atStake(finding domain.Finding, labels []domain.Label) []domain.Label {
	switch {
	case isFloor(finding):
		return labels
	case guardsSensitive(finding):
		return sensitiveData(labels)
	default:
		return nil
	}
}

// termsFor returns the grant that would answer these asks for calls like this one, if any would.
func termsFor(call Case, asks []domain.Finding, step int) []domain.Terms {
	lifts := slices.DeleteFunc(slices.Clone(asks), func(finding domain.Finding) bool { return !finding.Grantable })
	if len(lifts) == 0 {
		return nil
	}
	terms := domain.Terms{Step: step, Lifts: lifts}
	for _, finding := range lifts {
		terms.Labels = union(terms.Labels, atStake(finding, union(call.Labels, call.Classification.Labels)))
	}
	terms.Pattern = patternFor(call, slices.ContainsFunc(lifts, isFloor))
	terms.Covers = describePattern(terms.Pattern)
	return []domain.Terms{terms}
}

func patternFor(call Case, liftsFloor bool) domain.Pattern {
	action := call.Action
	pattern := domain.Pattern{
		Tool: action.Tool, Skill: action.Skill, SkillHash: action.SkillHash, Definition: action.Definition,
		Network: action.Network, Hosts: action.Hosts, Credentials: action.Credentials,
	}
	switch folder := path.Dir(action.Path); {
	case action.Command != "" && (action.Skill == "" || call.Classification.Shell || liftsFloor):
		if pattern.Prefixes, pattern.Redirects = prefixesOf(action.Command); pattern.Prefixes == nil {
			pattern.Command = action.Command
		}
	case action.Skill != "" || action.Path == "":
	case folder == "/" || folder == "/tmp":
		pattern.Folder = action.Path
	case folder == personaRoot || folder == "/skills" || folder == memoryRoot:
		pattern.Path = action.Path
	default:
		pattern.Folder = folder
	}
	return pattern
}

func matches(pattern domain.Pattern, action domain.Action) bool {
	switch {
	case pattern.Tool != action.Tool, pattern.Skill != action.Skill, pattern.SkillHash != action.SkillHash, pattern.Definition != action.Definition,
		pattern.Network != action.Network, !slices.Equal(pattern.Hosts, action.Hosts), !slices.Equal(pattern.Credentials, action.Credentials):
		return false
	default:
		return sameTarget(pattern, action)
	}
}

// sameTarget reports whether an action is on the place or the command that a pattern names, or else on its tool.
func sameTarget(pattern domain.Pattern, action domain.Action) bool {
	switch {
	case pattern.Folder != "":
		return under(pattern.Folder, action.Path)
	case pattern.Path != "":
		return pattern.Path == action.Path
	case pattern.Command != "":
		return pattern.Command == action.Command
	case pattern.Prefixes != nil:
		return startsWith(action.Command, pattern.Prefixes, pattern.Redirects)
	default:
		return pattern.Tool == action.Tool
	}
}

func describePattern(pattern domain.Pattern) string {
	text := "any " + code(pattern.Tool)
	switch {
	case pattern.Folder != "":
		text += " under " + code(pattern.Folder)
	case pattern.Path != "":
		text += " of " + code(pattern.Path)
	case pattern.Command != "":
		text = code(pattern.Tool) + " with exactly " + code(domain.Clip(pattern.Command, 200))
	case pattern.Prefixes != nil:
		starts := make([]string, len(pattern.Prefixes))
		for i, prefix := range pattern.Prefixes {
			starts[i] = strings.Join(prefix, " ")
		}
		if text += " whose commands start with " + codes(starts); pattern.Redirects {
			text += ", also with output to files"
		}
	}
	if pattern.Skill != "" {
		text += fmt.Sprintf(" in the skill %s while its files stay the same", code(pattern.Skill))
	}
	if name, _, hashed := strings.Cut(pattern.Definition, "@"); hashed {
		text += " while its definition stays the same"
	} else if name != "" {
		text += " of " + code(name)
	}
	if len(pattern.Hosts) > 0 {
		text += ", for " + codes(pattern.Hosts)
	} else if pattern.Network {
		text += ", with the network"
	}
	for _, credential := range pattern.Credentials {
		text += ", with " + code(credential.Name)
	}
	return text
}

func canLift(grant domain.Grant, finding domain.Finding) bool {
	return finding.Verdict == domain.Ask && finding.Grantable && among(grant.Terms.Lifts, finding)
}

// applyGrants lifts the asks that a standing grant answers. A standing refusal outranks those.
func (s *session) applyGrants(ctx context.Context, call Case, w *weighed) error {
	findings := w.findings
	if s.withoutGrants || domain.Strictest(findings) != domain.Ask {
		return nil
	}
	if refusal, err := s.refusal(ctx, call.Action); err != nil || refusal != nil {
		w.findings = append(w.findings, refusal...)
		return err
	}
	grants, err := s.reader.GrantsFor(ctx, s.run, call.Action.Tool)
	if err != nil {
		return fmt.Errorf("read the grants: %w", err)
	}
	labels := exposed(call)
	for _, grant := range grants {
		if !matches(grant.Terms.Pattern, call.Action) {
			continue
		}
		for i, finding := range findings {
			newSource := len(union(grant.Terms.Labels, atStake(finding, labels))) > len(grant.Terms.Labels)
			if canLift(grant, finding) && !newSource {
				findings[i].LiftedBy = "grant " + grant.ID
			}
		}
	}
	return s.applySandboxGrants(ctx, call, findings)
}
