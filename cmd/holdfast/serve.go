package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"holdfast/cmd/holdfast/cli"
	"holdfast/cmd/holdfast/gateway"
	"holdfast/internal/service"
)

func serveCommand(globals *cli.Globals) *cobra.Command {
	options := gateway.Options{Version: version()}
	var savedEnvironment bool
	cmd := &cobra.Command{
		Use: "serve", Short: "Run the gateway, with its worker, Temporal and PostgreSQL", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Home, err = globals.Home(); err != nil {
				return err
			}
			if savedEnvironment {
				if err := service.Restore(options.Home); err != nil {
					return err
				}
			}
			return serve(cmd.Context(), options, cmd.OutOrStdout(), globals.JSON)
		},
	}
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "read this `file` instead of the home's config.yaml")
	cmd.Flags().BoolVar(&options.InstallPostgres, "install-postgres", false, "install PostgreSQL with the system's package manager if it is missing")
	cmd.Flags().StringVar(&options.Role, "role", "", "be one `role` of a cluster, gateway or worker, instead of all (cluster.role)")
	cmd.Flags().StringVar(&options.HostID, "host-id", "", "the `id` by which a cluster knows this process after a restart (cluster.host_id; default: the machine's name)")
	cmd.Flags().BoolVar(&savedEnvironment, "saved-environment", false, "use the variables that were saved when the service was installed")
	return cmd
}

func serve(ctx context.Context, options gateway.Options, out io.Writer, asJSON bool) error {
	ctx, restoreSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer restoreSignals()
	running, err := gateway.Start(ctx, options)
	if err != nil {
		return err
	}
	running.Announce(ctx, out, asJSON)
	err = running.Wait(ctx)
	// From here a second signal ends the process at once, which loses nothing either.
	restoreSignals()
	if !asJSON {
		_, _ = fmt.Fprintln(out, "Stopping. Unfinished work goes on at the next start.")
	}
	if closeErr := running.Close(); err == nil {
		err = closeErr
	}
	return err
}
