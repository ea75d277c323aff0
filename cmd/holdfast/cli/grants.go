package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func grantsCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List the grants in force, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[client.Grant], error) {
			return gateway.Grants(ctx, paging)
		}, func(p *printer, list client.List[client.Grant]) {
			if len(list.Items) == 0 {
				p.line("No grants.")
			}
			for _, grant := range list.Items {
				p.line("%s  %s", grant.ID, grant.Lasts)
				effect := "lifts " + strings.Join(grant.Rules, ", ")
				if grant.Refuses {
					effect = "refused instead of asking"
				}
				p.indented("  ", grant.Covers+"\n"+effect)
			}
			p.more(list.Next)
		}),
	}
	pagingFlags(list, &paging)
	revoke := &cobra.Command{
		Use: "revoke ID", Short: "Take a grant back", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (client.Grant, error) {
			return gateway.Revoke(ctx, args[0])
		}, func(p *printer, grant client.Grant) { p.line("Revoked %s: %s", grant.ID, grant.Covers) }),
	}
	return group("grants", "List and revoke what may run without asking", list, revoke)
}

func labelsCommand(g *Globals) *cobra.Command {
	var conversation string
	var paging client.Paging
	cmd := &cobra.Command{
		Use: "labels", Short: "Show where a conversation's untrusted and sensitive data came from", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.Label], error) {
			return gateway.Labels(ctx, conversation, paging)
		}, func(p *printer, list client.List[domain.Label]) {
			if len(list.Items) == 0 {
				p.line("No labels.")
				return
			}
			rows := [][]string{{"LABEL", "SOURCE"}}
			for _, label := range list.Items {
				rows = append(rows, []string{string(label.Kind), oneLine(label.Source, 200)})
			}
			p.table(rows)
			p.more(list.Next)
		}),
	}
	cmd.Flags().StringVarP(&conversation, "conversation", "c", "main", "the conversation")
	pagingFlags(cmd, &paging)
	return cmd
}
