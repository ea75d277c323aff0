package guard

import (
	"context"
	"fmt"
	"slices"

	"holdfast/activities/sandbox"
	"holdfast/internal/domain"
)

// Leave to work in the sandbox is the one grant that spans tools, since nobody can foresee a coding task's commands.

const sandboxCovers = "any command in this conversation's sandbox, and any `write_file` or `edit_file` in `/workspace`, `/tmp/shared` and your writable folders. " +
	"They can change or delete what is there, and send what they can read to the hosts that you have granted"

var (
	sandboxTools   = []string{"execute_command", "bash", "terminal", "background"}
	sandboxFolders = []string{"/workspace", "/tmp/shared", "/folders"}
	// Any work meets these rules, the second as soon as it has cloned or installed something.
	rulesOfWork = []string{"shell-write", "no-write-after-web"}
)

// ruleAfterSkill is lifted only by an answer to a prompt in which it asks.
const ruleAfterSkill = "no-exfil-after-skill-read"

// inSandbox is true of a call that can do no more than a command in the conversation's own, confined box.
func (s *session) inSandbox(action domain.Action) bool {
	if s.run.Source != "" || s.options.Config().Sandbox.Tier == sandbox.TierRlimits {
		return false
	}
	return slices.Contains(sandboxTools, action.Tool) ||
		slices.Contains(action.GuardedAs(), "write_file") && slices.ContainsFunc(sandboxFolders, func(folder string) bool { return under(folder, action.Path) })
}

// sandboxTerms returns nil unless the grant would answer every ask, so it is never offered under the floor.
func (s *session) sandboxTerms(call Case, asks []domain.Finding) *domain.Terms {
	beyond := func(ask domain.Finding) bool {
		return ask.Check != checkRules || !ask.Grantable || ask.Rule != ruleAfterSkill && !slices.Contains(rulesOfWork, ask.Rule)
	}
	if !s.inSandbox(call.Action) || slices.ContainsFunc(asks, beyond) {
		return nil
	}
	terms := &domain.Terms{
		Pattern: domain.Pattern{Sandbox: true}, Covers: sandboxCovers,
		Labels: union(untrustedData(call), []domain.Label{{Kind: domain.Untrusted, Source: commandSource}}),
	}
	for _, rule := range union(rulesOfWork, ruleIDs(asks)) {
		terms.Lifts = append(terms.Lifts, domain.Finding{Check: checkRules, Rule: rule, Verdict: domain.Ask, Grantable: true})
	}
	return terms
}

// untrustedData includes what the call itself would read, since a command can act on that at once.
func untrustedData(call Case) []domain.Label {
	return slices.DeleteFunc(union(call.Labels, call.Classification.Labels), func(label domain.Label) bool { return label.Kind != domain.Untrusted })
}

func showSandboxOffer(id string, terms *domain.Terms) string {
	if terms == nil {
		return ""
	}
	return fmt.Sprintf("For a longer task, such as coding, `/approve %s sandbox` allows %s. It lifts %s until `/new`. Untrusted data from anywhere else asks again.",
		id, terms.Covers, codes(ruleIDs(terms.Lifts)))
}

func (s *session) applySandboxGrants(ctx context.Context, call Case, findings []domain.Finding) error {
	if !s.inSandbox(call.Action) {
		return nil
	}
	grants, err := s.reader.GrantsFor(ctx, s.run, "") // They name no tool.
	if err != nil {
		return fmt.Errorf("read the sandbox's grants: %w", err)
	}
	for _, grant := range grants {
		newSource := len(union(grant.Terms.Labels, untrustedData(call))) > len(grant.Terms.Labels)
		for i, finding := range findings {
			if grant.Terms.Pattern.Sandbox && canLift(grant, finding) && !newSource {
				findings[i].LiftedBy = "grant " + grant.ID
			}
		}
	}
	return nil
}
