package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func nodesCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	var revokedToo bool
	list := &cobra.Command{
		Use: "list", Short: "List the nodes and what they offer", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Node], error) {
			return gateway.Nodes(ctx, revokedToo, paging)
		}, printNodes),
	}
	pagingFlags(list, &paging)
	list.Flags().BoolVar(&revokedToo, "revoked", false, "list the revoked ones too")

	pair := &cobra.Command{
		Use: "pair NAME", Short: "Make the one-time code with which another machine pairs", Args: asInUse, Example: "  holdfast nodes pair laptop",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.NodeInvitation, error) {
			return gateway.PairNode(ctx, args[0])
		}, func(p *printer, invitation domain.NodeInvitation) {
			p.line("Run this on %s before %s. It works once.\n\n  %s", invitation.Node.Name, localTime(invitation.Node.ExpiresAt), invitation.Command)
		}),
	}
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "Shut a node out, and cut its connection", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.Node, error) {
			return gateway.RevokeNode(ctx, args[0])
		}, func(p *printer, node domain.Node) { p.line("Revoked %s.", node.Name) }),
	}
	return group("nodes", "List, pair and revoke the other machines that the agent can use", list, pair, revoke)
}

func printNodes(p *printer, list client.List[domain.Node]) {
	if len(list.Items) == 0 {
		p.line("There are no nodes. `holdfast nodes pair NAME` adds one.")
		return
	}
	rows := [][]string{{"NAME", "STATE", "ADDRESS", "LAST SEEN", "OFFERS"}}
	for _, node := range list.Items {
		var offers []string
		for _, command := range node.Offer.Commands {
			offers = append(offers, command.Name)
		}
		for _, folder := range node.Offer.Folders {
			offers = append(offers, folder.Name+"/")
		}
		seen := "never"
		if node.SeenAt != nil {
			seen = localTime(*node.SeenAt)
		}
		rows = append(rows, []string{node.Name, string(node.State), node.Address, seen, strings.Join(offers, ", ")})
	}
	p.table(rows)
	p.more(list.Next)
}
