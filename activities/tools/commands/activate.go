package commands

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/skills"
)

const (
	maxFilesShown   = 100
	maxMatchesShown = 10
	otherToolNames  = "If the instructions name another agent's tools: exec, bash, shell and process are run_skill; read is read_file; " +
		"write is write_file; edit and apply_patch are edit_file. Any other tool that you were not given does not exist here."
)

type activateInput struct {
	Name string `json:"name" jsonschema:"The skill's name, or keywords to search for one"`
}

type activator struct{ Options }

func (activator) Spec() domain.ToolSpec {
	return tools.SpecFor[activateInput]("activate_skill", "Read a skill's instructions. Do this before using the skill.")
}

func (activator) Retry() tools.Retry { return tools.Repeatable }

func (a activator) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[activateInput](arguments)
	if err != nil {
		return domain.Action{}, err
	}
	skill, action, err := a.describeSkill(run, in.Name)
	if domain.CodeOf(err) == domain.NotFound {
		return action, a.withMatches(run.By(), err, in.Name)
	}
	action.Summary, action.Operation, action.Settled = "Read the instructions of the skill "+skill.Name, domain.ReadLocal, true
	return action, err
}

func (a activator) withMatches(user domain.User, notFound error, query string) error {
	matches := a.Skills.Search(a.Config(), user, query, maxMatchesShown)
	if len(matches) == 0 {
		return notFound
	}
	lines := []string{domain.MessageOf(notFound), "These match; call activate_skill with one's name:"}
	for _, skill := range matches {
		lines = append(lines, "- "+skill.Name+": "+skill.Brief(1024))
	}
	return domain.Errorf(domain.NotFound, "%s", strings.Join(lines, "\n"))
}

func (a activator) Run(_ context.Context, call tools.Call) (tools.Result, error) {
	skill, version, err := a.admitted(call)
	if err != nil {
		return tools.Result{}, err
	}
	notes := append(a.howToRun(skill), otherToolNames)
	files := slices.DeleteFunc(version.Files.Names(), func(name string) bool { return strings.EqualFold(name, "SKILL.md") })
	if len(files) > maxFilesShown {
		files = append(files[:maxFilesShown], fmt.Sprintf("and %d more", len(files)-maxFilesShown))
	}
	if len(files) > 0 {
		notes = append(notes, fmt.Sprintf("Its other files, to read under %s when you need them: %s", skill.Path, strings.Join(files, ", ")))
	}
	return tools.Result{Text: fmt.Sprintf("The skill %s is active.\n- %s\n\n%s", skill.Name, strings.Join(notes, "\n- "), skill.Body)}, nil
}

func (a activator) howToRun(skill skills.Skill) []string {
	settings := a.Config()
	notes := []string{fmt.Sprintf("Run its commands with run_skill. Each starts a new POSIX shell in %s, which is read-only; write to /workspace or /tmp.", skill.Path)}
	if missing := a.Skills.Missing(skill, settings); len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("It lacks %s. Tell the user, and install nothing yourself. %s", strings.Join(missing, ", "), skill.Advice()))
	}
	var given []string
	for _, ref := range skill.AllCredentials(settings) {
		switch {
		case ref.File != "":
			given = append(given, "the file "+ref.File)
		case ref.InjectAs == "stdin":
			given = append(given, ref.Name+" on standard input")
		case ref.InjectAs == "file":
			given = append(given, "a file named in $"+ref.EnvVar)
		default:
			given = append(given, "$"+ref.EnvVar)
		}
	}
	if len(given) > 0 {
		notes = append(notes, "run_skill supplies "+strings.Join(given, ", ")+". Skip any step that sets them up, and never ask for their values.")
	}
	if hosts := slices.Concat(skill.Domains, skill.Entry(settings).Hosts); len(hosts) > 0 {
		notes = append(notes, "It may reach "+strings.Join(hosts, ", ")+".")
	}
	for _, name := range slices.Sorted(maps.Keys(skill.Aliases)) {
		notes = append(notes, fmt.Sprintf("In run_skill, `%s` stands for `%s`.", name, skill.Aliases[name]))
	}
	return notes
}
