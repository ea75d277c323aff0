package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"holdfast/internal/home"
	"holdfast/internal/service"
)

// ServeOptions are what `holdfast serve` was given.
type ServeOptions struct {
	Home                     home.Dir
	ConfigFile, Role, HostID string
	InstallPostgres, JSON    bool
}

// ServeCommand makes `holdfast serve`. It is handed the gateway, which this package must not link.
func ServeCommand(serve func(context.Context, ServeOptions, io.Writer) error) func(*Globals) *cobra.Command {
	return func(g *Globals) *cobra.Command {
		var options ServeOptions
		var savedEnvironment bool
		cmd := &cobra.Command{
			Use: "serve", Short: "Run the gateway, with its worker, Temporal and PostgreSQL", Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) (err error) {
				if options.Home, err = g.Home(); err != nil {
					return err
				}
				if savedEnvironment {
					if err := service.Restore(options.Home); err != nil {
						return err
					}
				}
				options.JSON = g.JSON
				return serve(cmd.Context(), options, cmd.OutOrStdout())
			},
		}
		cmd.Flags().StringVar(&options.ConfigFile, "config", "", "read this `file` instead of the home's config.yaml")
		cmd.Flags().BoolVar(&options.InstallPostgres, "install-postgres", false, "install PostgreSQL with the system's package manager if it is missing")
		cmd.Flags().StringVar(&options.Role, "role", "", "be one `role` of a cluster, gateway or worker, instead of all (cluster.role)")
		cmd.Flags().StringVar(&options.HostID, "host-id", "", "the `id` by which a cluster knows this process after a restart (cluster.host_id; default: the machine's name)")
		cmd.Flags().BoolVar(&savedEnvironment, "saved-environment", false, "use the variables that were saved when the service was installed")
		return cmd
	}
}
