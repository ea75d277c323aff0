package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func agentsCommand(g *Globals) *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the agents, and what is wrong with any", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.AgentInfo], error) {
			return gateway.Agents(ctx)
		}, printAgents),
	}
	tree := &cobra.Command{
		Use: "tree RUN", Short: "Show what a run has delegated", Args: oneOf("run's id", "holdfast runs list"),
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.List[domain.Child], error) {
			return gateway.Children(ctx, domain.RunID(args[0]))
		}, printChildren),
	}
	remove := &cobra.Command{
		Use: "remove ID", Short: "Take an agent out of use, and keep its files", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.RemovedAgent, error) {
			return gateway.RemoveAgent(ctx, args[0])
		}, func(p *printer, removed client.RemovedAgent) { p.line("Removed. Its files are in %s.", removed.KeptAt) }),
	}
	return group("agents", "List the agents, and follow the work that they delegate", list, tree, remove)
}

func printAgents(p *printer, list client.List[domain.AgentInfo]) {
	rows := [][]string{{"ID", "MODEL", "MODE", "TOOLS", "DESCRIPTION"}}
	for _, agent := range list.Items {
		tools := "all"
		if agent.Tools != nil {
			tools = cmp.Or(strings.Join(agent.Tools, ", "), "none")
		}
		rows = append(rows, []string{agent.ID, cmp.Or(agent.Model, "(default)"), agent.Mode, oneLine(tools, 40), oneLine(agent.Description, 60)})
	}
	p.table(rows)
	for _, agent := range list.Items {
		for _, problem := range agent.Problems {
			p.line("! %s", problem)
		}
	}
}

func printChildren(p *printer, list client.List[domain.Child]) {
	if len(list.Items) == 0 {
		p.line("The run has delegated nothing.")
		return
	}
	rows := [][]string{{"AGENT", "RUN", "STATE", "NOTE"}}
	var add func(parent domain.RunID, margin string)
	add = func(parent domain.RunID, margin string) {
		for _, child := range list.Items {
			if child.Parent == parent {
				rows = append(rows, []string{margin + child.Agent, string(child.Run), string(child.State), oneLine(cmp.Or(child.Error, child.Task), 80)})
				add(child.Run, margin+"· ")
			}
		}
	}
	add(list.Items[0].Parent, "")
	p.table(rows)
}
