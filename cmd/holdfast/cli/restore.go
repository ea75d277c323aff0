package cli

import (
	"cmp"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"holdfast/internal/backup"
)

// RestoreCommand makes `holdfast restore`. It is handed Temporal's part, which this package must not link.
func RestoreCommand(prepare backup.PrepareTemporal) func(*Globals) *cobra.Command {
	return func(g *Globals) *cobra.Command {
		options := backup.RestoreOptions{PrepareTemporal: prepare}
		cmd := &cobra.Command{
			Use: "restore FILE", Short: "Make a new home from a backup", Args: asInUse,
			RunE: func(cmd *cobra.Command, args []string) error {
				options.File = args[0]
				return restore(g, cmd, options)
			},
		}
		cmd.Flags().BoolVar(&options.Resume, "resume", false, "let all unfinished work go on; only if the original has not run since the backup")
		cmd.Flags().StringVar(&options.Database, "database-url", "", "an empty outside database, as a `URL` or env:NAME (default: the home's own)")
		return cmd
	}
}

func restore(g *Globals, cmd *cobra.Command, options backup.RestoreOptions) (err error) {
	if options.Home, err = g.Home(); err != nil {
		return err
	}
	// That variable would outrank the restored config at the next start.
	if os.Getenv("HOLDFAST_DATABASE__URL") != "" {
		options.Database = cmp.Or(options.Database, "env:HOLDFAST_DATABASE__URL")
	}
	options.Passphrase = func() (string, error) { return g.passphrase(cmd, "Passphrase (not shown): ") }
	ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer release()
	made, err := backup.Restore(ctx, options)
	if err != nil {
		return err
	}
	return show(g, cmd, made, func(p *printer) {
		p.line("Restored %d files and %d rows, as of %s, into %s.", made.Files, made.Rows, localTime(made.TakenAt), made.Path)
		p.indented("", strings.Join(made.Notes, "\n"))
		if !options.Resume {
			p.line("Turns, deliveries and job runs that were under way or due will be held back, since they may have happened since.")
		}
		if made.PendingApprovals > 0 {
			p.line("Approvals waiting: %d. One that you allowed after the backup would run again if you allowed it here.", made.PendingApprovals)
		}
		p.line("Make sure that the original is stopped, then run: holdfast serve --home %q", made.Path)
	})
}
