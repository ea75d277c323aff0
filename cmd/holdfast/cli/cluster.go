package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func clusterCommand(g *Globals) *cobra.Command {
	return &cobra.Command{
		Use: "cluster", Short: "List the gateways and workers that share this home", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (domain.Cluster, error) {
			return gateway.Cluster(ctx)
		}, func(p *printer, cluster domain.Cluster) {
			if len(cluster.Members) == 0 {
				p.line("Holdfast runs as one process. `holdfast serve --role` splits it.")
				return
			}
			rows := [][]string{{"ROLE", "HOST", "STATE", "HOLDS", "VERSION", "STARTED"}}
			for _, member := range cluster.Members {
				state := "up"
				if !member.Up {
					state = "silent since " + localTime(member.SeenAt)
				}
				rows = append(rows, []string{member.Role, member.Host, state, strconv.Itoa(member.Holds), member.Version, localTime(member.StartedAt)})
			}
			p.table(rows)
		}),
	}
}
