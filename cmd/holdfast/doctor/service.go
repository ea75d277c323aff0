package doctor

import (
	"context"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"holdfast/internal/service"
	"holdfast/internal/vault"
)

// service looks for what works in this shell but would not after a reboot.
func (e Exam) service(ctx context.Context) (findings []Finding) {
	const reinstall = "Run `holdfast service install` again, from a shell in which Holdfast works."
	machine, err := service.ThisMachine()
	if err != nil {
		return nil
	}
	own, err := service.For(e.Files.Home, machine)
	if err != nil {
		return nil
	}
	status, err := own.Status(ctx)
	switch {
	case err != nil:
		return []Finding{{"service", Warn, err.Error(), "Log in as the service's user directly, not through su or sudo."}}
	case !status.Installed:
		return []Finding{fine("service", "not installed; `holdfast service install` starts Holdfast at boot")}
	case status.Running:
		findings = append(findings, fine("service", "%s is running", status.Name))
	default:
		findings = append(findings, Finding{"service", Warn, status.Name + " is " + status.State + ".", "Run `holdfast service start`. `" + status.Logs + "` says why it stopped."})
	}
	if status.BootFix != "" {
		findings = append(findings, Finding{"service", Fail, "It will not start at boot.", "Run `" + status.BootFix + "`."})
	}
	if key, err := e.Settings.Vault(e.Files.Home).Status(); err == nil && key.KeyStore == vault.InKeychain && key.Secrets > 0 {
		findings = append(findings, Finding{"service", Fail, "The vault's key is in the keychain, which is locked after a reboot.", reinstall})
	}
	saved, err := service.ReadSaved(e.Files.Home)
	if err == nil {
		_, err = exec.LookPath(saved.Binary)
	}
	if err != nil {
		return append(findings, Finding{"service", Fail, err.Error(), reinstall})
	}
	now, _ := service.Capture(e.Files.Home, e.Files.Environ, nil) // Only extra names make it fail.
	maps.DeleteFunc(now, func(name, value string) bool {
		return name == "PATH" || name == "LANG" || saved.Variables[name] == value
	})
	if len(now) > 0 {
		findings = append(findings, Finding{"service", Warn, "The service lacks this shell's value of " + strings.Join(slices.Sorted(maps.Keys(now)), ", ") + ".", reinstall})
	}
	return findings
}
