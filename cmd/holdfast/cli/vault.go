package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/textfile"
	"holdfast/internal/vault"
)

// vaultCLI works on the vault's file, so only unlock needs a running gateway.
type vaultCLI struct {
	*Globals
	configFile string
	settings   *config.Config
	vault      vault.Vault
}

func vaultCommand(g *Globals) *cobra.Command {
	v := &vaultCLI{Globals: g}
	cmd := group("vault", "Keep secrets for skills and for the config",
		&cobra.Command{Use: "list", Short: "List the references, without values", Args: cobra.NoArgs, RunE: v.list},
		&cobra.Command{Use: "set SCOPE/KEY", Short: "Store a secret, from a prompt or standard input", Args: oneReference, RunE: onRef(v.set)},
		&cobra.Command{Use: "get SCOPE/KEY", Short: "Print a secret", Args: oneReference, RunE: onRef(v.get)},
		&cobra.Command{Use: "remove SCOPE/KEY", Short: "Remove a secret", Args: oneReference, RunE: onRef(v.remove)},
		&cobra.Command{Use: "rotate", Short: "Put every secret under a new key", Args: cobra.NoArgs, RunE: v.rotate},
		&cobra.Command{Use: "status", Short: "Say where the key is, and whether it can be had", Args: cobra.NoArgs, RunE: v.status},
		&cobra.Command{Use: "unlock [bitwarden|1password]", Short: "Unlock a password manager for the running gateway", Args: asInUse, RunE: v.unlock},
	)
	cmd.PersistentFlags().StringVar(&v.configFile, "config", "", "read this `file` instead of the home's config.yaml")
	cmd.PersistentPreRunE = v.open
	return cmd
}

func (v *vaultCLI) open(*cobra.Command, []string) error {
	dir, err := v.Home()
	if err != nil {
		return err
	}
	if v.settings, err = config.Load(config.Options{Home: dir, File: v.configFile, Environ: os.Environ()}); err != nil {
		return err
	}
	v.vault = v.settings.Vault(dir)
	return nil
}

func oneReference(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give one reference, such as global/api-key; a value is never an argument, since other users and the shell's history would see it")
	}
	return nil
}

func onRef(act func(*cobra.Command, vault.Ref) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ref, err := vault.ParseRef(args[0])
		if err != nil {
			return err
		}
		return act(cmd, ref)
	}
}

// readUnseen reads a line from the terminal without showing it, or else all of standard input less its last line end.
func (g *Globals) readUnseen(cmd *cobra.Command, prompt string) (string, error) {
	if g.terminal {
		notes := printTo(cmd.ErrOrStderr())
		notes.text(prompt)
		defer notes.endLine()
		return readWithoutEcho()
	}
	// UTF-16 takes twice the room.
	const limit = 2*vault.MaxValueBytes + 8
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), limit+1))
	if err != nil {
		return "", fmt.Errorf("read standard input: %w", err)
	}
	if len(data) > limit {
		return "", fmt.Errorf("a secret can have at most %d KiB", vault.MaxValueBytes>>10)
	}
	text := string(data)
	// Anything that does not announce its encoding is kept byte for byte.
	if strings.HasPrefix(text, "\uFEFF") || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		text = textfile.Decode(data)
	}
	if line := strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"); !strings.Contains(line, "\n") {
		return line, nil
	}
	return text, nil
}

// readWithoutEcho uses raw mode, in which Ctrl-C restores the terminal and a long token is not cut.
func readWithoutEcho() (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", fmt.Errorf("turn off the terminal's echo: %w", err)
	}
	defer func() { _ = term.Restore(fd, before) }()
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, io.Discard}, "").ReadPassword("")
	if err != nil {
		return "", errors.New("nothing was entered")
	}
	if len(line) >= maxTypedBytes {
		return "", errors.New("that is too long to type; give it on standard input")
	}
	return line, nil
}

// maxTypedBytes is where the line editor stops taking keys.
const maxTypedBytes = 4096

func (v *vaultCLI) set(cmd *cobra.Command, ref vault.Ref) error {
	value, err := v.readUnseen(cmd, fmt.Sprintf("Value of %s (not shown): ", ref))
	if err != nil {
		return err
	}
	entry, err := v.vault.Set(ref, value)
	if err != nil {
		return err
	}
	return show(v.Globals, cmd, entry, func(p *printer) { p.line("Stored %s.", entry.Ref) })
}

func (v *vaultCLI) get(cmd *cobra.Command, ref vault.Ref) error {
	value, err := v.vault.Get(ref)
	if err != nil {
		return err
	}
	if out, ok := cmd.OutOrStdout().(*os.File); v.JSON || ok && term.IsTerminal(int(out.Fd())) {
		return show(v.Globals, cmd, map[string]string{"ref": ref.String(), "value": value}, func(p *printer) { p.line("%s", value) })
	}
	// A program gets the very bytes.
	_, err = io.WriteString(cmd.OutOrStdout(), value)
	return err
}

func (v *vaultCLI) remove(cmd *cobra.Command, ref vault.Ref) error {
	entry, err := v.vault.Remove(ref)
	if err != nil {
		return err
	}
	return show(v.Globals, cmd, entry, func(p *printer) { p.line("Removed %s.", entry.Ref) })
}

func (v *vaultCLI) list(cmd *cobra.Command, _ []string) error {
	entries, err := v.vault.List()
	if err != nil {
		return err
	}
	return show(v.Globals, cmd, client.List[vault.Entry]{Items: entries}, func(p *printer) {
		if len(entries) == 0 {
			p.line("The vault is empty. Add a secret with `holdfast vault set global/NAME`.")
			return
		}
		rows := [][]string{{"REFERENCE", "UPDATED"}}
		for _, entry := range entries {
			rows = append(rows, []string{entry.Ref, localTime(entry.UpdatedAt)})
		}
		p.table(rows)
	})
}

func (v *vaultCLI) rotate(cmd *cobra.Command, args []string) error {
	if err := v.vault.Rotate(); err != nil {
		return err
	}
	printTo(cmd.ErrOrStderr()).line("The vault has a new key. Back it up again: the old key is gone.")
	return v.status(cmd, args)
}

func (v *vaultCLI) status(cmd *cobra.Command, _ []string) error {
	status, err := v.vault.Status()
	if err != nil {
		return err
	}
	err = show(v.Globals, cmd, status, func(p *printer) {
		key := "none yet"
		if status.KeyID != "" {
			key = fmt.Sprintf("%s in %s, since %s", status.KeyID, cmp.Or(status.KeyFile, "the keychain"), localTime(status.KeySince))
		}
		p.fields("Vault", status.Path, "Secrets", strconv.Itoa(status.Secrets), "Key", key, "Default backend", v.settings.Credentials.Backend)
	})
	if status.Problem != "" {
		return errors.New(status.Problem)
	}
	return err
}

func (v *vaultCLI) unlock(cmd *cobra.Command, args []string) error {
	backend := strings.ToLower(append(args, v.settings.Credentials.Backend)[0])
	switch backend {
	case "bitwarden", "vaultwarden", "1password":
	case "pass":
		return errors.New("gpg unlocks pass: run `pass show NAME >/dev/null`, and waiting turns go on")
	case "env", "vault":
		printTo(cmd.ErrOrStderr()).line("The built-in vault is open whenever its key can be had. For a password manager, name it: bitwarden or 1password.")
		return v.status(cmd, nil)
	default:
		return errors.New("name bitwarden or 1password; the password is never an argument")
	}
	gateway, err := v.Client()
	if err != nil {
		return err
	}
	password, err := v.readUnseen(cmd, "Master password (not shown): ")
	if err != nil {
		return err
	}
	unlocked, err := gateway.UnlockVault(cmd.Context(), client.VaultUnlock{Backend: backend, Password: password})
	if err != nil {
		return err
	}
	return show(v.Globals, cmd, unlocked, func(p *printer) { p.line("Unlocked. Waiting turns go on within 15 seconds.") })
}
