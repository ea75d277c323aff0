// Package service has systemd or launchd run the gateway from boot, with nobody logged in.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"holdfast/internal/atomicfile"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

// Machine is where a service is installed, and for whom.
type Machine struct {
	// OS is as runtime.GOOS.
	OS string
	// User runs the gateway. UserHome and ConfigDir are that user's.
	User, UserHome, ConfigDir string
	// Root is true for the superuser, who gets a system unit unless UserUnit is set or one exists.
	Root, UserUnit bool
	// Prefix goes before the system's folders. Only tests set it.
	Prefix string
}

// ThisMachine describes the machine and user of this process.
func ThisMachine() (Machine, error) {
	account, err := user.Current()
	if err != nil {
		return Machine{}, fmt.Errorf("find out who you are: %w", err)
	}
	m := Machine{OS: runtime.GOOS, User: account.Username, Root: os.Geteuid() == 0, ConfigDir: os.Getenv("XDG_CONFIG_HOME")}
	if m.UserHome, err = home.ExpandTilde("~", os.Environ()); m.ConfigDir == "" {
		m.ConfigDir = filepath.Join(m.UserHome, ".config")
	}
	return m, err
}

// Status describes one home's service.
type Status struct {
	Manager   string `json:"manager"`
	Name      string `json:"name"`
	File      string `json:"file"`
	Installed bool   `json:"installed"`
	Running   bool   `json:"running"`
	// State is in the manager's own words.
	State string `json:"state,omitempty"`
	// Logs is the command that shows what the gateway printed.
	Logs string `json:"logs"`
	// BootFix, unless empty, is the command without which it would not start at boot.
	BootFix string `json:"boot_fix,omitempty"`
}

// manager is what differs between systemd and launchd.
type manager interface {
	describe() Status
	install(ctx context.Context, command []string) error
	// start restarts a service that is running if again is set.
	start(ctx context.Context, again bool) error
	stop(ctx context.Context) error
	uninstall(ctx context.Context) error
	inspect(ctx context.Context, status *Status) error
}

// Service is the service of one home. Several homes can each have one.
type Service struct {
	home    home.Dir
	manager manager
}

// For returns the service of a home, installed or not.
func For(dir home.Dir, m Machine) (*Service, error) {
	name := "holdfast"
	if string(dir) != filepath.Join(m.UserHome, ".holdfast") {
		name = fmt.Sprintf("holdfast-%.4x", sha256.Sum256([]byte(dir)))
	}
	switch m.OS {
	case "linux":
		return &Service{dir, newSystemd(name, m)}, nil
	case "darwin":
		return &Service{dir, newLaunchd(name, dir, m)}, nil
	}
	return nil, fmt.Errorf("services need systemd or launchd, and this is %s; have your own supervisor run `holdfast serve`", m.OS)
}

// Install saves the variables and defines the service, without starting it. It may be repeated.
func (s *Service) Install(ctx context.Context, binary string, variables map[string]string) error {
	// --json keeps the sign-in link out of the system's log.
	command := []string{binary, "serve", "--json", "--home", string(s.home), "--saved-environment"}
	if strings.ContainsFunc(strings.Join(command, ""), unicode.IsControl) {
		return errors.New("a service cannot use a path that holds a control character; move the home or the program")
	}
	_, wasSaved := os.Stat(s.home.State(savedFile))
	if err := save(s.home, Saved{Binary: binary, Variables: variables}); err != nil {
		return err
	}
	err := s.manager.install(ctx, command)
	if err != nil && wasSaved != nil && !s.installed() {
		return errors.Join(err, forget(s.home))
	}
	return err
}

func (s *Service) installed() bool { return exists(s.manager.describe().File) }

func (s *Service) ifInstalled(act func() error) error {
	if !s.installed() {
		return domain.Errorf(domain.NotFound, "no service is installed for %s; run `holdfast service install`", s.home)
	}
	return act()
}

// Start starts the service unless it is running.
func (s *Service) Start(ctx context.Context) error {
	return s.ifInstalled(func() error { return s.manager.start(ctx, false) })
}

// Restart starts the service, stopping it first if it is running.
func (s *Service) Restart(ctx context.Context) error {
	return s.ifInstalled(func() error { return s.manager.start(ctx, true) })
}

// Stop stops the service until the next start or boot.
func (s *Service) Stop(ctx context.Context) error {
	return s.ifInstalled(func() error { return s.manager.stop(ctx) })
}

// Uninstall stops and removes the service and its saved variables. The home's data stays.
func (s *Service) Uninstall(ctx context.Context) error {
	if s.installed() {
		if err := s.manager.uninstall(ctx); err != nil {
			return err
		}
	}
	return forget(s.home)
}

// Status asks the manager only about a service that is installed.
func (s *Service) Status(ctx context.Context) (Status, error) {
	status := s.manager.describe()
	if status.Installed = s.installed(); !status.Installed {
		return status, nil
	}
	err := s.manager.inspect(ctx, &status)
	return status, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// run returns a program's output, and an error that quotes its complaint.
func run(ctx context.Context, command ...string) (string, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("`%s` failed (%w): %s", strings.Join(command, " "), err, domain.Clip(strings.Join(strings.Fields(complaint.String()), " "), 500))
	}
	return string(output), nil
}

// writeDefinition writes a file for a service manager to read.
func writeDefinition(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), atomicfile.Options{Mode: 0o644})
}
