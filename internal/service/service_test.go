package service_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zalando/go-keyring"

	"holdfast/internal/config"
	"holdfast/internal/home"
	"holdfast/internal/prereq"
	"holdfast/internal/service"
	"holdfast/internal/vault"
)

// standIns shadow every program that could touch this machine's services.
var standIns = map[string]string{
	"systemctl": `case "$*" in *ActiveState*) printf 'ActiveState=active\nSubState=running\nUnitFileState=enabled\n';; esac`,
	"loginctl":  `[ "$1" = show-user ] && echo Linger=no`,
	"sudo":      `case $1 in install) cp "$8" "$9";; *) "$@";; esac`,
	"launchctl": `case $1 in bootstrap) touch "$0.loaded";; bootout) rm "$0.loaded";; print) [ -e "$0.loaded" ] && printf '\tstate = running\n\t\tstate = active\n';; esac`,
}

type machine struct {
	*service.Service
	home          home.Dir
	binary, calls string
}

func install(t *testing.T, system string, root bool) machine {
	folder := t.TempDir()
	m := machine{home: home.Dir(filepath.Join(folder, `50% of "$HOME" <&> \x`)), binary: filepath.Join(folder, "hold fast 1%"), calls: filepath.Join(folder, "calls")}
	for name, script := range standIns {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\necho "+name+` "$@" >> '`+m.calls+"'\n"+script), 0o700))
	}
	t.Setenv("PATH", folder+":"+os.Getenv("PATH"))
	require.NoError(t, os.WriteFile(m.binary, []byte("#!/bin/sh\n"), 0o700))
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "Library/LaunchDaemons"), 0o700))
	var err error
	m.Service, err = service.For(m.home, service.Machine{OS: system, User: "ada", UserHome: folder, ConfigDir: filepath.Join(folder, ".config"), Root: root, Prefix: folder})
	require.NoError(t, err)
	require.ErrorContains(t, m.Start(t.Context()), "holdfast service install")
	for range 2 {
		require.NoError(t, m.Install(t.Context(), m.binary, map[string]string{"LAB_KEY": "made-up-key"}))
		require.NoError(t, m.Restart(t.Context()))
	}
	return m
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func tool(t *testing.T, name string, args ...string) string {
	if _, err := exec.LookPath(name); err != nil {
		prereq.Missing(t, name+" is not installed")
	}
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), "XDG_RUNTIME_DIR="+t.TempDir())
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

func (m machine) leavesNothing(t *testing.T, status service.Status) {
	require.NotContains(t, read(t, status.File), "made-up-key")
	require.NoError(t, m.Uninstall(t.Context()))
	require.NoError(t, m.Uninstall(t.Context()))
	require.NoFileExists(t, status.File)
	require.NoFileExists(t, m.home.State("service.json"))
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	for scope, bootFix := range map[string]string{"--system": "", "--user": "sudo loginctl enable-linger ada"} {
		t.Run(scope, func(t *testing.T) {
			m := install(t, "linux", scope == "--system")
			status, err := m.Status(t.Context())
			require.NoError(t, err)
			require.True(t, status.Running)
			require.Equal(t, bootFix, status.BootFix)
			require.Contains(t, read(t, m.calls), "enable "+status.Name)
			require.Contains(t, read(t, status.File), "\nKillMode=process\n")
			require.Contains(t, read(t, status.File), `/50%% of \"$$HOME\" <&> \\x"`)
			require.NotContains(t, tool(t, "systemd-analyze", scope, "verify", status.File), status.Name)
			m.leavesNothing(t, status)
		})
	}
}

func TestLaunchdGetsADaemonThatRunsAsTheUser(t *testing.T) {
	m := install(t, "darwin", false)
	status, err := m.Status(t.Context())
	require.NoError(t, err)
	require.True(t, status.Running)
	var plist struct {
		Label, UserName                           string
		ProgramArguments                          []string
		RunAtLoad, KeepAlive, AbandonProcessGroup bool
	}
	parsed := tool(t, "python3", "-c", "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))", status.File)
	require.NoError(t, json.Unmarshal([]byte(parsed), &plist))
	require.Equal(t, []string{m.binary, "serve", "--json", "--home", string(m.home), "--saved-environment"}, plist.ProgramArguments)
	require.Equal(t, []any{status.Name, "ada", true}, []any{plist.Label, plist.UserName, plist.RunAtLoad && plist.KeepAlive && plist.AbandonProcessGroup})

	require.NoError(t, m.Stop(t.Context()))
	status, err = m.Status(t.Context())
	require.NoError(t, err)
	require.False(t, status.Running)
	m.leavesNothing(t, status)
}

func TestOnlyVariablesThatHoldfastUsesAreSaved(t *testing.T) {
	dir := home.Dir(t.TempDir())
	require.NoError(t, dir.EnsureFile("config.yaml", []byte(`providers: {lab: {api_key: "env:LAB_KEY"}}`)))
	require.NoError(t, dir.EnsureFile("skills/mail/carapace.yaml", []byte("vault_path: MAIL_TOKEN # not $PWD")))
	shell := []string{"PATH=/opt/bin:.:/bin", "LAB_KEY=a", "HOLDFAST_BACKUP_PASSPHRASE=x", "MAIL_TOKEN=b", "OPENAI_API_KEY=c", "HOLDFAST_TOKEN=env:MINE", "MINE=d", "EXTRA=e", "BANK_PASSWORD=f", "PWD=/x"}
	variables, err := service.Capture(dir, shell, []string{"EXTRA"})
	require.NoError(t, err)
	require.Equal(t, map[string]string{
		"PATH": "/opt/bin:/bin", "LAB_KEY": "a", "MAIL_TOKEN": "b", "OPENAI_API_KEY": "c", "HOLDFAST_TOKEN": "env:MINE", "MINE": "d", "EXTRA": "e",
	}, variables)
	_, err = service.Capture(dir, shell, []string{"ABSENT"})
	require.ErrorContains(t, err, "export ABSENT")
}

func TestTheVaultsKeyLeavesTheKeychain(t *testing.T) {
	keyring.MockInit()
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "unused by the library's mock")
	files, ref := config.Options{Home: home.Dir(t.TempDir())}, vault.Ref{Scope: "global", Key: "key"}
	settings, err := config.Load(files)
	require.NoError(t, err)
	_, err = settings.Vault(files.Home).Set(ref, "kept")
	require.NoError(t, err)
	moved, err := service.KeepVaultKeyInFile(files, settings)
	require.NoError(t, err)
	require.True(t, moved)

	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "")
	status, err := vault.Vault{Home: files.Home}.Status()
	require.NoError(t, err)
	require.Equal(t, []string{vault.InFile, ""}, []string{status.KeyStore, status.Problem})
	require.Contains(t, read(t, files.Home.Path("config.yaml")), "key_store: file")
}
