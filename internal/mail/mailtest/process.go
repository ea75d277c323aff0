// Package mailtest starts real servers on loopback for a test: Dovecot, aiosmtpd and Radicale.
package mailtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/prereq"
)

// The one account on every server.
const (
	Address  = "ada@example.org"
	Password = "app-password-7f3k9q"
)

// folder is short enough for sockets, and open to the users as which Dovecot runs.
func folder(t testing.TB) string {
	dir, err := os.MkdirTemp("/tmp", "mailtest")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func write(t testing.TB, dir, name, content string) string {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	return filepath.Join(dir, name)
}

func program(t testing.TB, debian string, candidates ...string) string {
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	prereq.Missing(t, "Debian's "+debian)
	return ""
}

// serve runs a server on free ports until the test ends. It tries again if another process takes a port first.
func serve(t testing.TB, dir string, command func(ports [2]int) *exec.Cmd) (ports [2]int) {
	for range 3 {
		var held [2]net.Listener
		for i := range ports {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			held[i], ports[i] = listener, listener.Addr().(*net.TCPAddr).Port
		}
		log, err := os.Create(filepath.Join(dir, "output"))
		require.NoError(t, err)
		cmd := command(ports)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
		_, _ = held[0].Close(), held[1].Close()
		require.NoError(t, cmd.Start())
		_ = log.Close()
		ended := make(chan struct{})
		go func() {
			_ = cmd.Wait()
			close(ended)
		}()
		if listens(ports[0], ended) {
			t.Cleanup(func() {
				_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
				<-ended
			})
			return ports
		}
		_ = cmd.Process.Kill()
	}
	output, _ := os.ReadFile(filepath.Join(dir, "output"))
	t.Fatalf("the server did not start:\n%s", output)
	return ports
}

func listens(port int, ended <-chan struct{}) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		select {
		case <-ended:
			return false
		case <-time.After(20 * time.Millisecond):
		}
		if conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return conn.Close() == nil
		}
	}
	return false
}

// Silent returns the address of a server that takes connections and never says a word.
func Silent(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}
