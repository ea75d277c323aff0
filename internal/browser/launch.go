package browser

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/chromedp/chromedp"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	windowWidth  = 1280
	windowHeight = 900
)

var programs = []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"}

// Find returns the browser's program, or says why none can be started.
func Find(settings config.Browser) (string, error) {
	candidates := programs
	if settings.Command != "" {
		candidates = []string{settings.Command}
	}
	for _, name := range candidates {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if os.Geteuid() == 0 && !settings.NoSandbox {
			return "", domain.Errorf(domain.Unavailable, "Chromium's sandbox does not work for root. Run Holdfast as another user, or set browser.no_sandbox.")
		}
		return path, nil
	}
	return "", domain.Errorf(domain.Unavailable, "%s was not found. Install Chromium, or name it in browser.command.", cmp.Or(settings.Command, "A browser"))
}

// flags leave the proxy as the only way out. No debugging port is given, so chromedp speaks over a pipe.
func flags(program, profile, proxy string, settings config.Browser) []chromedp.ExecAllocatorOption {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.Headless, chromedp.NoFirstRun, chromedp.NoDefaultBrowserCheck, chromedp.DisableGPU,
		chromedp.WindowSize(windowWidth, windowHeight), chromedp.UserDataDir(filepath.Join(profile, "data")),
		// The gateway's own variables hold secrets.
		chromedp.NoInheritEnv, chromedp.Env("HOME="+profile, "PATH="+filepath.Join(profile, "bin")+":/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"),
		chromedp.Flag("no-sandbox", settings.NoSandbox),
		chromedp.ProxyServer("http://" + proxy),
		// Otherwise loopback and link-local addresses would go round the proxy.
		chromedp.Flag("proxy-bypass-list", "<-loopback>"),
		// A look-up is traffic too, and a page can ask for any.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND , EXCLUDE 127.0.0.1"),
		// Chrome reads the first of these, and its headless shell the second.
		chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"), chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"),
		chromedp.Flag("disable-features", "WebRtcHideLocalIpsWithMdns,MediaRouter,Translate,OptimizationHints,AutofillServerCommunication,NetworkTimeServiceQuerying,BackForwardCache"),
		chromedp.Flag("js-flags", "--max-old-space-size=512"), chromedp.Flag("disk-cache-size", "33554432"), chromedp.Flag("password-store", "basic"),
	}
	for _, name := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-extensions", "disable-default-apps",
		"disable-component-extensions-with-background-pages", "disable-breakpad", "disable-dev-shm-usage", "disable-renderer-backgrounding",
		"disable-backgrounding-occluded-windows", "deny-permission-prompts", "use-mock-keychain", "enable-automation", "hide-crash-restore-bubble",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	return options
}

// claimProfile prepares the folder, and holds it against other gateways until the file is closed.
func claimProfile(profile string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Join(profile, "bin"), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(profile)
	if err != nil {
		return nil, err
	}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		_ = lock.Close()
		return nil, domain.Errorf(domain.Conflict, "This conversation's browser is open elsewhere, or still closing. Try again shortly.")
	}
	// A killed browser leaves its own lock behind.
	for _, name := range []string{"SingletonLock", "SingletonSocket", "SingletonCookie"} {
		if failure := os.Remove(filepath.Join(profile, "data", name)); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	// Chromium hands links such as mailto: to these, which would start a program of the user's.
	for _, name := range []string{"xdg-open", "xdg-email"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(profile, "bin", name), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
