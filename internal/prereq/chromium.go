package prereq

import (
	"os/exec"
	"testing"
)

// Chromium makes a test need the browser.
func Chromium(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		Missing(t, "chromium")
	}
}
