package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/client"
)

func openCommand(g *Globals) *cobra.Command {
	return &cobra.Command{
		Use: "open", Short: "Print a link that signs your browser in to the console and the Temporal UI", Args: cobra.NoArgs,
		RunE: query(g, func(ctx context.Context, gateway *client.Client, _ []string) (client.SignInLink, error) {
			return gateway.SignInLink(ctx, "/")
		}, func(p *printer, link client.SignInLink) {
			p.line("Open this link to sign in. It works once, until %s.", link.ExpiresAt.Local().Format(time.TimeOnly))
			p.line("%s", link.URL)
		}),
	}
}
