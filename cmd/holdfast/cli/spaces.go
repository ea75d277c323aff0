package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/strictyaml"
)

func spacesCommand(g *Globals) *cobra.Command {
	start := &cobra.Command{
		Use: "start FILE", Short: "Have a team carry out the plan in a YAML or JSON file", Args: asInUse,
		RunE: query(g, startSpace, printSpace),
	}
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List spaces, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Space], error) {
			return gateway.Spaces(ctx, paging)
		}, printSpaces),
	}
	pagingFlags(list, &paging)
	showOne := &cobra.Command{
		Use: "show ID", Short: "Show a space's tasks, notes, messages and artifacts", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Space, error) {
			return gateway.Space(ctx, args[0])
		}, printSpace),
	}
	artifact := &cobra.Command{
		Use: "artifact ID NAME", Short: "Print an artifact", Args: asInUse,
		RunE: query(g, fetchArtifact, func(p *printer, entry domain.SpaceEntry) { p.line("%s", strings.TrimSuffix(entry.Content, "\n")) }),
	}
	var entry client.NewSpaceEntry
	post := &cobra.Command{
		Use: "post ID TEXT...", Short: "Send the team a message, or add a note or an artifact", Args: asInUse,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Space, error) {
			entry.Content = strings.Join(args[1:], " ")
			return gateway.PostToSpace(ctx, args[0], entry)
		}, func(p *printer, space domain.Space) { p.line("Added to space %s.", space.ID) }),
	}
	post.Flags().StringVar(&entry.Kind, "kind", domain.EntryMessage, "message, note or artifact")
	post.Flags().StringVar(&entry.Name, "name", "", "the note's or artifact's name, or the agent or task that the message is for")
	stop := &cobra.Command{
		Use: "stop ID", Short: "Stop a space and all its tasks", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Space, error) {
			return gateway.CancelSpace(ctx, args[0])
		}, printSpace),
	}
	return group("spaces", "Start and follow teams of agents that work to a plan", list, start, showOne, artifact, post, stop)
}

func startSpace(ctx context.Context, gateway *client.Client, args []string) (domain.Space, error) {
	doc, err := strictyaml.Read(args[0])
	if err != nil {
		return domain.Space{}, err
	}
	plan := domain.SpacePlan{}
	if err := doc.Decode(&plan); err != nil {
		return domain.Space{}, err
	}
	if len(plan.Tasks) == 0 {
		return domain.Space{}, doc.Errorf("tasks", "is required")
	}
	return gateway.CreateSpace(ctx, plan)
}

func fetchArtifact(ctx context.Context, gateway *client.Client, args []string) (domain.SpaceEntry, error) {
	space, err := gateway.Space(ctx, args[0])
	if err != nil {
		return domain.SpaceEntry{}, err
	}
	return space.Artifact(args[1])
}

func printSpaces(p *printer, list client.List[domain.Space]) {
	if len(list.Items) == 0 {
		p.line("No spaces.")
		return
	}
	rows := [][]string{{"ID", "STATE", "DONE", "STARTED", "NAME"}}
	for _, space := range list.Items {
		done := slices.DeleteFunc(slices.Clone(space.Tasks), func(task domain.SpaceTask) bool { return task.State != domain.TaskCompleted })
		rows = append(rows, []string{space.ID, string(space.State), fmt.Sprintf("%d/%d", len(done), len(space.Tasks)), localTime(space.CreatedAt), oneLine(space.Name, 60)})
	}
	p.table(rows)
	p.more(list.Next)
}

func printSpace(p *printer, space domain.Space) {
	p.fields("Space", space.ID, "State", string(space.State), "Error", space.Error, "Goal", space.Goal, "Team", strings.Join(space.Team, ", "), "Run", string(space.Run))
	rows := [][]string{{"TASK", "AGENT", "STATE", "WAITS FOR", "RESULT"}}
	for _, task := range space.Tasks {
		rows = append(rows, []string{task.ID, task.Agent, string(task.State), strings.Join(slices.Concat(task.Needs, task.After), ", "), oneLine(task.Result+task.Error, 80)})
	}
	p.line("")
	p.table(rows)
	for _, entry := range space.Entries {
		p.line("\n%s (%s) from %s:", entry.Kind, cmp.Or(entry.Name, "to all"), entry.Author)
		if entry.Kind == domain.EntryArtifact {
			entry.Content = fmt.Sprintf("%d bytes, which `holdfast spaces artifact` prints", len(entry.Content))
		}
		p.indented("│ ", entry.Content)
	}
}
