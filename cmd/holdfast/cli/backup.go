package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/backup"
	"holdfast/internal/config"
	"holdfast/internal/service"
)

const passphraseVariable = "HOLDFAST_BACKUP_PASSPHRASE"

func backupCommand(g *Globals) *cobra.Command {
	var encrypt bool
	var configFile string
	cmd := &cobra.Command{
		Use: "backup [FILE|FOLDER]", Short: "Save the home and its database in one file, while Holdfast runs or not", Args: asInUse,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options := backup.CreateOptions{Version: cmd.Root().Version}
			if options.Home, err = g.Home(); err != nil {
				return err
			}
			// They may name the database, and a shell or cron seldom has them.
			if err := service.Restore(options.Home); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if options.Settings, err = config.Load(config.Options{Home: options.Home, File: configFile, Environ: os.Environ()}); err != nil {
				return err
			}
			if encrypt = encrypt || os.Getenv(passphraseVariable) != ""; encrypt {
				if options.Passphrase, err = g.newPassphrase(cmd); err != nil {
					return err
				}
			}
			options.File = backupFile(strings.Join(args, ""), encrypt)
			ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer release()
			made, err := backup.Create(ctx, options)
			if err != nil {
				return err
			}
			return show(g, cmd, made, func(p *printer) {
				p.line("Saved %d files and %d rows in %s.", made.Files, made.Rows, made.Path)
				if !made.Encrypted {
					p.line("It holds your keys and conversations in the clear. Keep it private, or use --encrypt.")
				}
				p.indented("", strings.Join(made.Notes, "\n"))
			})
		},
	}
	cmd.Flags().BoolVar(&encrypt, "encrypt", false, "ask for a passphrase; setting $"+passphraseVariable+" encrypts without asking")
	cmd.Flags().StringVar(&configFile, "config", "", "read this `file` instead of the home's config.yaml")
	return cmd
}

// backupFile names the archive by the time, unless the user has named it.
func backupFile(given string, encrypted bool) string {
	given = cmp.Or(given, ".")
	if info, err := os.Stat(given); !strings.HasSuffix(given, "/") && (err != nil || !info.IsDir()) {
		return given
	}
	name := "holdfast-" + time.Now().Format("20060102-150405") + ".tar.gz"
	if encrypted {
		name += ".age"
	}
	return filepath.Join(given, name)
}

func (g *Globals) passphrase(cmd *cobra.Command, prompt string) (passphrase string, err error) {
	if passphrase = os.Getenv(passphraseVariable); passphrase == "" {
		passphrase, err = g.readUnseen(cmd, prompt)
	}
	if err == nil && passphrase == "" {
		err = fmt.Errorf("a passphrase is needed; type it, give it on standard input or set %s", passphraseVariable)
	}
	return passphrase, err
}

func (g *Globals) newPassphrase(cmd *cobra.Command) (string, error) {
	first, err := g.passphrase(cmd, "Passphrase (not shown): ")
	if err != nil || !g.terminal {
		return first, err
	}
	again, err := g.passphrase(cmd, "Once more: ")
	if err == nil && again != first {
		err = errors.New("the two passphrases differ; no backup was made")
	}
	return first, err
}
