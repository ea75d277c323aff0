package cli

import (
	"context"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func hostsCommand(g *Globals) *cobra.Command {
	var paging client.Paging
	list := &cobra.Command{
		Use: "list", Short: "List the granted hosts, newest first", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.List[domain.HostGrant], error) {
			return gateway.HostGrants(ctx, paging)
		}, func(p *printer, list client.List[domain.HostGrant]) {
			if len(list.Items) == 0 {
				p.line("No hosts are granted, besides those that the config, folders and skills declare.")
				return
			}
			rows := [][]string{{"ID", "HOST", "FOR"}}
			for _, grant := range list.Items {
				rows = append(rows, []string{grant.ID, grant.Host, holderOf(grant)})
			}
			p.table(rows)
			p.more(list.Next)
		}),
	}
	pagingFlags(list, &paging)

	var wanted client.NewHostGrant
	allow := &cobra.Command{
		Use: "allow HOST", Short: "Let a skill, or a conversation's commands, reach a host", Args: asInUse,
		Example: "  holdfast hosts allow api.example.com --skill trains\n  holdfast hosts allow db.example.com:5432 -c main",
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.HostGrant, error) {
			wanted.Host = args[0]
			return gateway.AllowHost(ctx, wanted)
		}, func(p *printer, grant domain.HostGrant) {
			p.line("Allowed %s for %s (%s).", grant.Host, holderOf(grant), grant.ID)
		}),
	}
	allow.Flags().StringVar(&wanted.Skill, "skill", "", "the skill that may reach it")
	allow.Flags().StringVarP(&wanted.Conversation, "conversation", "c", "", "the conversation whose own commands may reach it")

	revoke := &cobra.Command{
		Use: "revoke ID", Short: "Take a host back from later commands", Args: oneID,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, args []string) (domain.HostGrant, error) {
			return gateway.RevokeHost(ctx, args[0])
		}, func(p *printer, grant domain.HostGrant) { p.line("Revoked %s for %s.", grant.Host, holderOf(grant)) }),
	}
	return group("hosts", "List, allow and revoke the hosts that commands may reach", list, allow, revoke)
}

func holderOf(grant domain.HostGrant) string {
	if grant.Skill != "" {
		return "the skill " + grant.Skill
	}
	return "the conversation " + oneLine(grant.Conversation, 60)
}
