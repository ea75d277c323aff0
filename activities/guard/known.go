package guard

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/shell"
)

const (
	credentialSource = "the credential "
	// commandSource is one source for all the tools that share the conversation's sandbox and its hosts.
	commandSource = "a command with a network"
)

var (
	reads = []domain.Operation{domain.ReadLocal, domain.MemoryRead, domain.ReadExternal, domain.ReadSensitive}
	// gravity orders the operations from the mildest up.
	gravity = []domain.Operation{
		domain.ReadLocal, domain.MemoryRead, domain.Execute, domain.ReadExternal, domain.WriteLocal, domain.CredentialAccess,
		domain.ReadSensitive, domain.WriteSensitive, domain.WriteExternal, domain.MemoryWrite, domain.SkillModify,
	}
)

func isExternal(operation domain.Operation) bool {
	return operation == domain.ReadExternal || operation == domain.WriteExternal
}

// known classifies a call as far as code can, and says whether that is final.
func (s *session) known(ctx context.Context, action domain.Action) (known domain.Classification, settled bool, err error) {
	known = domain.Classification{
		Operation: action.Operation, By: "code",
		Writes:   !action.Settled || !slices.Contains(reads, action.Operation),
		Outbound: action.Network || isExternal(action.Operation),
	}
	if !slices.Contains(domain.Operations, known.Operation) {
		known.Operation = domain.Execute
	}
	settled = action.Settled
	var seen reach
	patterns := s.options.Config().Guard.SensitivePaths
	switch {
	case action.Command != "":
		analysis := shell.Analyze(action.Command)
		ownScript := s.runsOwnScripts(action, analysis)
		// With a credential at hand, even `echo` can show it in a form that the scrubber misses.
		known.Writes, known.Shell = !analysis.ReadOnly, !ownScript && (!analysis.ReadOnly || len(action.Credentials) > 0)
		// A skill's command is given credentials and maybe a network, so it is worth the judge's look.
		if settled = analysis.ReadOnly && !action.Network && len(action.Credentials) == 0; settled && known.Operation == domain.Execute {
			known.Operation = domain.ReadLocal
		}
		seen = s.commandReach(action, analysis, ownScript, patterns)
	case action.Skill != "":
	case action.Operation == domain.WriteExternal && action.Path != "":
		// The file is what leaves, so its labels count before the conversation has them.
		seen = reach{paths: []string{action.Path}, sensitive: sensitiveLabels(patterns, action.Path)}
	case known.Writes && len(sensitiveLabels(patterns, action.Path)) > 0:
		known.Operation = graver(known.Operation, domain.WriteSensitive)
	case !known.Writes && action.Path != "":
		seen = reach{paths: []string{action.Path}, sensitive: sensitiveLabels(patterns, action.Path)}
	case action.Operation == domain.MemoryRead:
		seen.paths = []string{memoryRoot, personaRoot}
	}
	if known.Writes && action.Command == "" && slices.Contains(strings.Split(strings.ToLower(action.Path), "/"), ".git") {
		known.Shell = true // A repository's config and hooks name programs that git runs.
	}
	remembered, copied, err := s.fileLabels(ctx, s.reader, s.run, func(file domain.FileLabel) bool {
		// A copy of what the conversation holds already is no new source.
		return seen.includes(file.Path) && (isMemory(file.Path) || !slices.Contains(s.labels, file.Label))
	})
	if len(seen.sensitive) == 0 && action.Tool != "list_files" {
		seen.sensitive = copied
	}
	if len(seen.sensitive) > 0 && !known.Writes {
		known.Operation = graver(known.Operation, domain.ReadSensitive)
	}
	known.Labels = union(declaredLabels(action), seen.sensitive, remembered)
	// Anyone in the household can leave instructions there for another's agent.
	if slices.ContainsFunc(seen.paths, func(name string) bool { return under(home.HouseholdRoot, name) }) {
		known.Labels = append(known.Labels, domain.Label{Kind: domain.Untrusted, Source: "the household folder"})
	}
	return known, settled, err
}

// runsOwnScripts reports whether a skill's command only starts files of that skill, which its hash binds.
func (s *session) runsOwnScripts(action domain.Action, analysis shell.Analysis) bool {
	skill, err := s.options.Skills.Get(action.Skill)
	// A variable could hand the script a credential as the text to send.
	if action.Skill == "" || err != nil || len(action.Credentials) > 0 && expandsVariables(action.Command) {
		return false
	}
	isOwn := func(name string) bool {
		name = strings.TrimPrefix(path.Clean(name), skill.Path+"/")
		info, err := os.Lstat(filepath.Join(skill.Dir, name))
		return filepath.IsLocal(name) && err == nil && info.Mode().IsRegular()
	}
	var scripts [][]string
	for _, argv := range analysis.Commands {
		words := 1
		if len(argv) > 2 && argv[0] == "uv" && argv[1] == "run" {
			words = 3
		} else if len(argv) > 1 && interpreter.MatchString(argv[0]) {
			words = 2
		}
		// A bare name is looked up on the PATH, and one with a dash is an option.
		if script := argv[words-1]; isOwn(script) && !strings.HasPrefix(script, "-") && (words > 1 || strings.Contains(script, "/")) {
			scripts = append(scripts, argv[:words])
		}
	}
	return analysis.Within(scripts...)
}

func graver(a, b domain.Operation) domain.Operation {
	if slices.Index(gravity, b) > slices.Index(gravity, a) {
		return b
	}
	return a
}

// declaredLabels follow from what the tool and the skill say about themselves.
func declaredLabels(action domain.Action) []domain.Label {
	labels, source := slices.Clone(action.Labels), "the tool "+action.Tool
	if action.Skill != "" {
		source = "the skill " + action.Skill
	} else if action.Command != "" {
		source = commandSource
	}
	if (action.Network || action.Operation == domain.ReadExternal) && !holds(labels, domain.Untrusted) {
		labels = append(labels, domain.Label{Kind: domain.Untrusted, Source: source})
	}
	if action.Operation == domain.ReadSensitive || action.Operation == domain.WriteSensitive {
		labels = append(labels, domain.Label{Kind: domain.Sensitive, Source: source})
	}
	for _, credential := range action.Credentials {
		labels = append(labels, domain.Label{Kind: domain.Sensitive, Source: credentialSource + credential.Name})
	}
	return labels
}

// tighten adds the judge's view, and takes nothing away.
func tighten(known domain.Classification, judged domain.Operation) domain.Classification {
	known.Judged, known.Outbound = judged, known.Outbound || isExternal(judged)
	known.Known, known.Operation = known.Operation, graver(known.Operation, judged)
	return known
}
