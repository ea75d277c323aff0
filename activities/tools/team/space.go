package team

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/teams"
)

// shownBytes is shared among the results in a space's summary, which leaves room for its notes.
const shownBytes = 64 << 10

func isMember(run domain.Run) bool {
	return run.Options.Lineage != nil && run.Options.Lineage.Space != ""
}

type spaceRunner struct{ keyed }

func (spaceRunner) Spec() domain.ToolSpec {
	return tools.SpecFor[domain.SpacePlan](domain.SpaceTool, "Have a team of agents carry out tasks that depend on each other, and get every result. For independent tasks, use delegate.")
}

func (s spaceRunner) OfferedTo(run domain.Run) bool {
	return run.Options.Lineage != nil || s.teams.MayDelegate(run)
}

func (s spaceRunner) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	plan, err := tools.Arguments[domain.SpacePlan](arguments)
	if err == nil {
		plan, err = s.teams.CheckPlan(plan)
	}
	if err == nil {
		_, err = s.teams.CheckTask(run, teams.Task{Text: plan.Goal})
	}
	return harmless(fmt.Sprintf("Have %s carry out %d tasks for the goal %q", strings.Join(plan.Team, ", "), len(plan.Tasks), domain.Clip(plan.Goal, 300))), err
}

func (s spaceRunner) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	plan, err := tools.Arguments[domain.SpacePlan](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	space, standing, err := s.teams.Advance(ctx, call.Run, call.Effect.ID, plan)
	result := resultOf(standing)
	result.Text, result.Data = summarise(space, call.Run), map[string]any{"space_id": space.ID}
	return result, err
}

// summarise shows a task's run only the messages that are for it.
func summarise(space domain.Space, reader domain.Run) string {
	lines := []string{fmt.Sprintf("Space %s (%s): %s", space.ID, space.State, space.Goal), "", "Tasks:"}
	for _, task := range space.Tasks {
		line := fmt.Sprintf("- %s (%s, %s): %s", task.ID, task.Agent, task.State, domain.Clip(task.Result+task.Error, shownBytes/len(space.Tasks)))
		lines = append(lines, strings.TrimSuffix(line, ": "))
	}
	for _, entry := range space.Entries {
		switch {
		case entry.Kind == domain.EntryNote:
			lines = append(lines, fmt.Sprintf("\nNote %q by %s: %s", entry.Name, entry.Author, entry.Content))
		case entry.Kind == domain.EntryArtifact:
			lines = append(lines, fmt.Sprintf("\nArtifact %q by %s, %d bytes.", entry.Name, entry.Author, len(entry.Content)))
		case entry.Name == "" || !isMember(reader) || reader.Options.Lineage.Space != space.ID || entry.Name == reader.Agent() || entry.Name == reader.Options.Lineage.Task:
			lines = append(lines, fmt.Sprintf("\nMessage from %s: %s", entry.Author, entry.Content))
		}
	}
	return strings.Join(lines, "\n")
}

type readSpaceInput struct {
	Space    string `json:"space,omitempty" jsonschema:"Its id. Leave out for the one you work in"`
	Artifact string `json:"artifact,omitempty" jsonschema:"Read this artifact instead"`
}

type spaceReader struct{ keyed }

func (spaceReader) Spec() domain.ToolSpec {
	return tools.SpecFor[readSpaceInput]("read_space", "Read a space's tasks, notes and messages, or one of its artifacts.")
}

// OfferedTo leaves out a run that may not see what is private, unless the space is its own.
func (s spaceReader) OfferedTo(run domain.Run) bool {
	return isMember(run) || !run.Options.NoPrivateMemory && s.teams.MayDelegate(run)
}

func (spaceReader) input(run domain.Run, arguments json.RawMessage) (readSpaceInput, error) {
	in, err := tools.Arguments[readSpaceInput](arguments)
	switch {
	case err != nil:
	case isMember(run) && in.Space == "":
		in.Space = run.Options.Lineage.Space
	case in.Space == "":
		err = domain.Errorf(domain.Invalid, "Give the space's id.")
	}
	return in, err
}

func (s spaceReader) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := s.input(run, arguments)
	return harmless(fmt.Sprintf("Read the space %q", domain.Clip(in.Space, 80))), err
}

func (s spaceReader) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := s.input(call.Run, call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	space, labels, err := s.teams.Read(ctx, call.Run, in.Space)
	if err != nil || in.Artifact == "" {
		return tools.Result{Text: summarise(space, call.Run), Labels: labels}, err
	}
	artifact, err := space.Artifact(in.Artifact)
	return tools.Result{Text: artifact.Content, Labels: labels}, err
}

type writeSpaceInput struct {
	Kind    string `json:"kind" jsonschema:"note, message or artifact"`
	Name    string `json:"name,omitempty" jsonschema:"A note's or artifact's name. For a message, the agent or task it is for, or nothing for all"`
	Content string `json:"content"`
}

func entryOf(arguments json.RawMessage) (domain.SpaceEntry, error) {
	in, err := tools.Arguments[writeSpaceInput](arguments)
	if err != nil {
		return domain.SpaceEntry{}, err
	}
	return teams.CheckEntry(domain.SpaceEntry{Kind: in.Kind, Name: in.Name, Content: in.Content})
}

type spaceWriter struct{ keyed }

func (spaceWriter) Spec() domain.ToolSpec {
	return tools.SpecFor[writeSpaceInput]("write_space", "Share a note, a message or an artifact with your team. A note or artifact replaces the one of its name.")
}

func (spaceWriter) OfferedTo(run domain.Run) bool { return isMember(run) }

// Describe takes it for a reply and no write: it stays in the team, and whoever reads it takes on its labels.
func (spaceWriter) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	entry, err := entryOf(arguments)
	return harmless(fmt.Sprintf("Share the %s %q with the team", entry.Kind, entry.Name)), err
}

func (s spaceWriter) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	entry, err := entryOf(call.Action.Arguments)
	if err == nil {
		err = s.teams.Write(ctx, call.Run, call.Effect.ID, entry)
	}
	return tools.Result{Text: "Shared."}, err
}
