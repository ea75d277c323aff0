package guard

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/shell"
)

// RuleDeniedAlways blocks a call that would ask, and that a standing refusal covers.
const RuleDeniedAlways = "denied-always"

const checkAnswers = "answers"

var fileWriters = []string{"write_file", "edit_file"}

// alike lists the tools by which the same thing could be done, the action's own included.
func alike(action domain.Action) []string {
	switch {
	case action.Command != "" && slices.Contains(sandboxTools, action.Tool):
		return sandboxTools
	case slices.Contains(action.GuardedAs(), "write_file"):
		return union(action.GuardedAs(), fileWriters)
	default:
		return []string{action.Tool}
	}
}

// refusal returns the block that a standing refusal puts on an action, if one does.
func (s *session) refusal(ctx context.Context, action domain.Action) ([]domain.Finding, error) {
	for _, tool := range alike(action) {
		grants, err := s.reader.GrantsFor(ctx, s.run, tool)
		if err != nil {
			return nil, fmt.Errorf("read the refusals: %w", err)
		}
		for _, grant := range grants {
			if grant.Terms.Refuses && includes(action, grant.Terms.Pattern) {
				return []domain.Finding{{
					Check: checkAnswers, Rule: RuleDeniedAlways, Verdict: domain.Block,
					Reason: fmt.Sprintf("The user has denied calls like this for always. Only they can take that back, with /revoke %s.", grant.ID),
				}}, nil
			}
		}
	}
	return nil, nil
}

// includes is matches for a refusal. Leave ends where a call does more than its pattern, and a refusal must not.
func includes(action domain.Action, pattern domain.Pattern) bool {
	anyHost := action.Network && len(action.Hosts) == 0
	switch {
	case pattern.Skill != action.Skill, pattern.SkillHash != action.SkillHash, pattern.Definition != action.Definition,
		pattern.Network && !action.Network, !anyHost && !holdsAll(action.Hosts, pattern.Hosts), !holdsAll(action.Credentials, pattern.Credentials):
		return false
	case sameTarget(pattern, action):
		return true
	case pattern.Folder != "", pattern.Path != "":
		return false
	case pattern.Command != "":
		return runsWhole(action.Command, pattern.Command)
	default:
		return runsAny(action.Command, pattern.Prefixes)
	}
}

func holdsAll[T comparable](have, wanted []T) bool {
	return !slices.ContainsFunc(wanted, func(one T) bool { return !slices.Contains(have, one) })
}

// commandsOf also looks into an eval, which is how the terminal tool words what is typed.
func commandsOf(line string) [][]string {
	commands := shell.Analyze(line).Commands
	for _, argv := range commands {
		if argv[0] == "eval" {
			commands = append(commands, shell.Analyze(strings.Join(argv[1:], " ")).Commands...)
		}
	}
	return commands
}

func beginsWith(argv, start []string) bool {
	return len(argv) >= len(start) && path.Base(argv[0]) == path.Base(start[0]) && slices.Equal(argv[1:len(start)], start[1:])
}

// runsAny passes over a prefix that only reads, such as cd, since that is not why the person was asked.
func runsAny(line string, prefixes [][]string) bool {
	commands := commandsOf(line)
	return slices.ContainsFunc(prefixes, func(prefix []string) bool {
		return slices.ContainsFunc(commands, func(argv []string) bool { return beginsWith(argv, prefix) }) && !shell.Analyze(strings.Join(prefix, " ")).ReadOnly
	})
}

// runsWhole reports whether a line has every command of another, if those are all that the other says.
func runsWhole(line, other string) bool {
	wanted, commands := shell.Analyze(other), commandsOf(line)
	lacks := func(one []string) bool {
		return !slices.ContainsFunc(commands, func(argv []string) bool { return len(argv) == len(one) && beginsWith(argv, one) })
	}
	return wanted.Within(wanted.Commands...) && !strings.Contains(other, "<") && !slices.ContainsFunc(wanted.Commands, lacks)
}

// withoutIdleRefusal drops a standing refusal from findings of which none asks, as it holds only in place of a question.
func withoutIdleRefusal(findings []domain.Finding) []domain.Finding {
	if slices.ContainsFunc(findings, func(finding domain.Finding) bool { return finding.Verdict == domain.Ask }) {
		return findings
	}
	return slices.DeleteFunc(findings, func(finding domain.Finding) bool {
		return finding.Check == checkAnswers && finding.Rule == RuleDeniedAlways
	})
}
