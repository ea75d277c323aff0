package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/cmd/holdfast/doctor"
	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/service"
)

const serviceStartsWithin = 2 * time.Minute

type serviceCLI struct {
	*Globals
	files    config.Options
	service  *service.Service
	userUnit bool
	noStart  bool
	extra    []string
}

func serviceCommand(g *Globals) *cobra.Command {
	s := &serviceCLI{Globals: g}
	command := func(name, short string, act func(*cobra.Command) error) *cobra.Command {
		return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.open(); err != nil {
				return err
			}
			if err := act(cmd); err != nil {
				return err
			}
			return s.report(cmd, name == "status")
		}}
	}
	install := command("install", "Run Holdfast from boot, with this shell's keys and PATH", s.install)
	install.Flags().StringSliceVar(&s.extra, "env", nil, "also carry over the variable of this `name`")
	install.Flags().BoolVar(&s.noStart, "no-start", false, "do not start it now")
	install.Flags().BoolVar(&s.userUnit, "user", false, "as root, install a systemd user unit instead of a system one")
	return group("service", "Have systemd or launchd keep Holdfast running",
		command("status", "Say whether the service is installed and running", func(*cobra.Command) error { return nil }),
		install,
		command("start", "Start the service", func(cmd *cobra.Command) error { return s.start(cmd.Context(), s.service.Start) }),
		command("restart", "Stop the service and start it again", func(cmd *cobra.Command) error { return s.start(cmd.Context(), s.service.Restart) }),
		command("stop", "Stop the service until the next start or boot", func(cmd *cobra.Command) error { return s.service.Stop(cmd.Context()) }),
		command("uninstall", "Stop and remove the service, keeping your data", func(cmd *cobra.Command) error { return s.service.Uninstall(cmd.Context()) }),
	)
}

func (s *serviceCLI) open() (err error) {
	if s.files, err = s.configFiles(""); err != nil {
		return err
	}
	machine, err := service.ThisMachine()
	if machine.UserUnit = s.userUnit; err == nil {
		s.service, err = service.For(s.files.Home, machine)
	}
	return err
}

func (s *serviceCLI) install(cmd *cobra.Command) error {
	if err := prepareHome(s.files.Home); err != nil {
		return err
	}
	settings, err := config.Load(s.files)
	if err != nil {
		return err
	}
	binary, err := lastingExecutable()
	if err != nil {
		return err
	}
	variables, err := service.Capture(s.files.Home, s.files.Environ, s.extra)
	if err != nil {
		return err
	}
	notes := printTo(cmd.ErrOrStderr())
	if moved, err := service.KeepVaultKeyInFile(s.files, settings); err != nil {
		return err
	} else if moved {
		notes.line("Moved the vault's key from the keychain, which is locked after a reboot, to a file that only you can read.")
	}
	if err := s.service.Install(cmd.Context(), binary, variables); err != nil {
		return err
	}
	notes.line("The service gets these variables as they are now: %s.", strings.Join(slices.Sorted(maps.Keys(variables)), ", "))
	if s.noStart {
		return nil
	}
	if err := s.start(cmd.Context(), s.service.Restart); err != nil {
		return fmt.Errorf("the service is installed, but not started: %w", err)
	}
	return nil
}

// lastingExecutable prefers a link on the PATH to its target, which an upgrade may remove.
func lastingExecutable() (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	if strings.Contains(binary, string(filepath.Separator)+"go-build") {
		return "", errors.New("`go run` made this program, and will delete it; build or install Holdfast first")
	}
	if linked, err := exec.LookPath("holdfast"); err == nil && filepath.IsAbs(linked) {
		own, _ := os.Stat(binary)
		if other, err := os.Stat(linked); err == nil && own != nil && os.SameFile(own, other) {
			return linked, nil
		}
	}
	return binary, nil
}

// start returns once turns can run, since a manager reports success as soon as there is a process.
func (s *serviceCLI) start(ctx context.Context, act func(context.Context) error) error {
	status, err := s.service.Status(ctx)
	if err != nil {
		return err
	}
	if status.Installed && !status.Running && doctor.Begin(ctx, s.files).Gateway != nil {
		return errors.New("a gateway that is not the service runs in this home; stop it, then run `holdfast service start`")
	}
	if err := act(ctx); err != nil {
		return err
	}
	for deadline := time.Now().Add(serviceStartsWithin); ; time.Sleep(500 * time.Millisecond) {
		if gateway, err := client.ForHome(s.files.Home); err == nil && gateway.Ready(ctx) {
			if _, err := gateway.Status(ctx); err == nil {
				return nil
			}
		}
		if status, err = s.service.Status(ctx); err != nil {
			return err
		}
		// launchd takes a moment to make the process.
		if ended := !status.Running && time.Until(deadline) < serviceStartsWithin-3*time.Second; ended || time.Now().After(deadline) {
			return fmt.Errorf("the gateway did not come up, and is %s. `%s` says why, and `holdfast doctor` how to mend it", status.State, status.Logs)
		}
	}
}

func (s *serviceCLI) report(cmd *cobra.Command, mustRun bool) error {
	status, err := s.service.Status(cmd.Context())
	if err != nil {
		return err
	}
	err = show(s.Globals, cmd, status, func(p *printer) {
		if !status.Installed {
			p.line("No service is installed for %s.", s.files.Home)
			return
		}
		p.fields("Service", status.Name, "State", status.State, "File", status.File, "Output", status.Logs)
		if status.BootFix != "" {
			p.line("It will not start at boot until you run `%s`.", status.BootFix)
		}
	})
	if err == nil && mustRun && !status.Running {
		return errors.New("the service is not running")
	}
	return err
}
