package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const unitTemplate = `# Written by "holdfast service install". Put your own settings in a drop-in, with "systemctl edit".
[Unit]
Description=Holdfast personal AI agent
%sStartLimitIntervalSec=0

[Service]
ExecStart=%s
Restart=always
RestartSec=5
# Sandboxed commands outlive the gateway, which collects their results after a restart.
KillMode=process
# A sandboxed command that runs out of memory must not take the gateway along.
OOMPolicy=continue
TimeoutStopSec=60

[Install]
WantedBy=%s
`

type systemd struct {
	unit, file, user string
	system           bool
}

func newSystemd(name string, m Machine) *systemd {
	s := &systemd{unit: name + ".service", user: m.User}
	s.file = filepath.Join(m.ConfigDir, "systemd", "user", s.unit)
	if s.system = m.Root && !m.UserUnit && !exists(s.file); s.system {
		s.file = filepath.Join(m.Prefix, "/etc/systemd/system", s.unit)
	}
	return s
}

func (s *systemd) scoped(program string, args ...string) []string {
	if s.system {
		return slices.Concat([]string{program}, args)
	}
	return slices.Concat([]string{program, "--user"}, args)
}

func (s *systemd) control(ctx context.Context, args ...string) error {
	_, err := run(ctx, s.scoped("systemctl", args...)...)
	return err
}

func (s *systemd) describe() Status {
	return Status{Manager: "systemd", Name: s.unit, File: s.file, Logs: strings.Join(s.scoped("journalctl", "-u", s.unit), " ")}
}

var (
	// systemd expands variables in arguments, but not in the program's path.
	programEscapes  = strings.NewReplacer("%", "%%")
	argumentEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")
)

func (s *systemd) text(command []string) string {
	words := []string{`"` + programEscapes.Replace(command[0]) + `"`}
	for _, argument := range command[1:] {
		words = append(words, `"`+argumentEscapes.Replace(argument)+`"`)
	}
	if s.system {
		return fmt.Sprintf(unitTemplate, "Wants=network-online.target\nAfter=network-online.target docker.service\n", strings.Join(words, " "), "multi-user.target")
	}
	return fmt.Sprintf(unitTemplate, "", strings.Join(words, " "), "default.target")
}

func (s *systemd) install(ctx context.Context, command []string) error {
	if strings.ContainsAny(command[0], `\"'`) {
		return fmt.Errorf("systemd refuses a program whose path holds a quote or a backslash; move %s", command[0])
	}
	if !s.system {
		// A refusal shows as Status.BootFix. Lingering also starts the user's manager, so it comes first.
		_, _ = run(ctx, "loginctl", "enable-linger", s.user)
	}
	if err := s.control(ctx, "show", "--property=Version"); err != nil {
		return fmt.Errorf("systemd cannot be reached: %w. Log in as %s directly, not through su or sudo; without systemd, have your own supervisor run `holdfast serve`", err, s.user)
	}
	if err := writeDefinition(s.file, s.text(command)); err != nil {
		return fmt.Errorf("write the unit: %w", err)
	}
	if err := s.control(ctx, "daemon-reload"); err != nil {
		return err
	}
	return s.control(ctx, "enable", s.unit)
}

func (s *systemd) start(ctx context.Context, again bool) error {
	if again {
		return s.control(ctx, "restart", s.unit)
	}
	return s.control(ctx, "start", s.unit)
}

func (s *systemd) stop(ctx context.Context) error { return s.control(ctx, "stop", s.unit) }

// uninstall leaves lingering on, since the user's other services may count on it.
func (s *systemd) uninstall(ctx context.Context) error {
	if err := s.control(ctx, "disable", "--now", s.unit); err != nil {
		return err
	}
	if err := os.Remove(s.file); err != nil {
		return fmt.Errorf("remove the unit: %w", err)
	}
	return s.control(ctx, "daemon-reload")
}

func (s *systemd) inspect(ctx context.Context, status *Status) error {
	output, err := run(ctx, s.scoped("systemctl", "show", "--property=ActiveState,SubState,UnitFileState", s.unit)...)
	if err != nil {
		return err
	}
	properties := readProperties(output, "=")
	status.Running, status.State = properties["ActiveState"] == "active", properties["ActiveState"]+" ("+properties["SubState"]+")"
	if properties["UnitFileState"] != "enabled" {
		status.BootFix = strings.Join(s.scoped("systemctl", "enable", s.unit), " ")
	} else if !s.system {
		if output, _ := run(ctx, "loginctl", "show-user", s.user, "--property=Linger"); readProperties(output, "=")["Linger"] != "yes" {
			status.BootFix = "sudo loginctl enable-linger " + s.user
		}
	}
	return nil
}

// readProperties keeps the first value of each name.
func readProperties(output, separator string) map[string]string {
	properties := map[string]string{}
	for line := range strings.Lines(output) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), separator); found && properties[name] == "" {
			properties[name] = value
		}
	}
	return properties
}
