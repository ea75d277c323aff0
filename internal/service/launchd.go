package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast/internal/home"
)

// AbandonProcessGroup lets sandboxed commands outlive the gateway.
const plistTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>UserName</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><true/>
	<key>AbandonProcessGroup</key><true/>
	<key>ExitTimeOut</key><integer>60</integer>
	<key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>8192</integer></dict>
	<key>StandardOutPath</key><string>%[4]s</string>
	<key>StandardErrorPath</key><string>%[4]s</string>
</dict>
</plist>
`

const unloadWithin = 70 * time.Second

// launchd installs a daemon that runs as the user, because an agent runs only while they are logged in.
type launchd struct {
	label, file string
	home        home.Dir
	machine     Machine
}

func newLaunchd(name string, dir home.Dir, m Machine) *launchd {
	label := "local." + name + "." + m.User
	return &launchd{label: label, file: filepath.Join(m.Prefix, "/Library/LaunchDaemons", label+".plist"), home: dir, machine: m}
}

func (l *launchd) describe() Status {
	return Status{Manager: "launchd", Name: l.label, File: l.file, Logs: "holdfast logs service"}
}

func sudo(ctx context.Context, command ...string) error {
	_, err := run(ctx, append([]string{"sudo"}, command...)...)
	return err
}

func (l *launchd) install(ctx context.Context, command []string) error {
	if l.machine.Root {
		return errors.New("run this as the user whose agent it is, without sudo; it asks for sudo where it needs to")
	}
	var arguments strings.Builder
	for _, word := range command {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	// Made now, so that it is the user's and private.
	if err := l.home.EnsureFile(filepath.Join("logs", "service.log"), nil); err != nil {
		return err
	}
	written := l.home.State(".draft-" + rand.Text())
	err := writeDefinition(written, fmt.Sprintf(plistTemplate,
		html.EscapeString(l.label), html.EscapeString(l.machine.User), arguments.String(), html.EscapeString(l.home.Logs("service.log"))))
	if err != nil {
		return fmt.Errorf("write the property list: %w", err)
	}
	defer func() { _ = os.Remove(written) }()
	if err := sudo(ctx, "install", "-m", "644", "-o", "root", "-g", "wheel", written, l.file); err != nil {
		return err
	}
	return sudo(ctx, "launchctl", "enable", "system/"+l.label)
}

// state is empty for a daemon that is not loaded.
func (l *launchd) state(ctx context.Context) string {
	output, err := run(ctx, "launchctl", "print", "system/"+l.label)
	if err != nil {
		return ""
	}
	return cmp.Or(readProperties(output, " = ")["state"], "loaded")
}

func (l *launchd) start(ctx context.Context, again bool) error {
	if !again && l.state(ctx) != "" {
		return sudo(ctx, "launchctl", "kickstart", "system/"+l.label)
	}
	// Only loading reads the property list.
	if err := l.stop(ctx); err != nil {
		return err
	}
	return sudo(ctx, "launchctl", "bootstrap", "system", l.file)
}

// stop unloads the daemon, since KeepAlive would start a killed one again.
func (l *launchd) stop(ctx context.Context) error {
	if l.state(ctx) == "" {
		return nil
	}
	if err := sudo(ctx, "launchctl", "bootout", "system/"+l.label); err != nil {
		return err
	}
	// bootout may return before the process has ended, and bootstrap fails until then.
	for deadline := time.Now().Add(unloadWithin); l.state(ctx) != ""; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s did not stop; see `launchctl print system/%[1]s`", l.label)
		}
	}
	return ctx.Err()
}

func (l *launchd) uninstall(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	return sudo(ctx, "rm", l.file)
}

func (l *launchd) inspect(ctx context.Context, status *Status) error {
	status.State = cmp.Or(l.state(ctx), "not loaded")
	status.Running = status.State == "running"
	return nil
}
