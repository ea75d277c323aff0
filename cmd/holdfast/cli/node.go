package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"holdfast/internal/nodes/daemon"
)

func nodeCommand(g *Globals) *cobra.Command {
	node := &cobra.Command{
		Use: "node", Short: "Offer this machine's commands and files to a gateway elsewhere", Args: cobra.NoArgs,
		Long: "Connects to the gateway that this machine is paired with, and carries out what node.yaml in the home allows.\n" +
			"To pair, run `holdfast nodes pair NAME` on the gateway.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := g.Home()
			if err != nil {
				return err
			}
			var log slog.Handler = slog.NewTextHandler(cmd.ErrOrStderr(), nil)
			if g.JSON {
				log = slog.NewJSONHandler(cmd.ErrOrStderr(), nil)
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return daemon.Run(ctx, dir, slog.New(log))
		},
	}
	node.AddCommand(&cobra.Command{
		Use: "pair ADDRESS CODE", Short: "Pair this machine, with the code from `holdfast nodes pair`", Args: asInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := g.Home()
			if err != nil {
				return err
			}
			name, err := daemon.Pair(cmd.Context(), dir, args[0], args[1])
			if err != nil {
				return err
			}
			settings := dir.Path(daemon.SettingsFile)
			return show(g, cmd, map[string]string{"name": name, "settings": settings}, func(p *printer) {
				p.line("Paired as %s. List what this machine offers in %s, and run `holdfast node`.", name, settings)
			})
		},
	})
	return node
}
