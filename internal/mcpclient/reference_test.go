package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/prereq"
)

// startEverything runs the MCP project's own server. It is given a socket, since with a port it listens on every interface.
func startEverything(t *testing.T, socket string) (kill func()) {
	_ = os.Remove(socket)
	server := exec.CommandContext(t.Context(), prereq.MCPServer(t, "everything"), "streamableHttp")
	server.Env = append(os.Environ(), "PORT="+socket)
	output, err := server.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	kill = sync.OnceFunc(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	t.Cleanup(kill)
	for lines := bufio.NewScanner(output); !strings.Contains(lines.Text(), "listening"); {
		require.True(t, lines.Scan(), "the server has ended")
	}
	return kill
}

func TestTheReferenceServerOverHTTPAcrossItsRestart(t *testing.T) {
	t.Parallel()
	folder, err := os.MkdirTemp("", "mcp")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	socket, working := filepath.Join(folder, "socket"), make(chan struct{})
	kill := startEverything(t, socket)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "localhost" },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	// up is held during a restart, so that the client meets the new server and not the gap.
	var up sync.RWMutex
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		up.RLock()
		body, _ := io.ReadAll(r.Body)
		up.RUnlock()
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("trigger-long-running-operation")) {
			w = &announcing{w, sync.OnceFunc(func() { close(working) })}
		}
		proxy.ServeHTTP(w, r)
	})
	hub := newHub(t, "mcp_servers: [{name: all, url: "+address+"/mcp}]\n")
	adds := func() {
		text, err := call(t, hub, "all__get-sum", `{"a": 2, "b": 3}`)
		require.NoError(t, err)
		require.Contains(t, text, "is 5")
	}
	adds()

	ended := make(chan error, 1)
	go func() {
		_, err := call(t, hub, "all__trigger-long-running-operation", `{"duration": 600}`)
		ended <- err
	}()
	select {
	case <-working:
	case err := <-ended:
		require.FailNow(t, "the call ended by itself", err)
	}
	func() {
		up.Lock()
		defer up.Unlock()
		kill()
		startEverything(t, socket)
	}()
	require.ErrorIs(t, <-ended, ErrNoAnswer, "the server had begun the call")
	adds()
}

// announcing tells of the first bytes of an answer.
type announcing struct {
	http.ResponseWriter
	announce func()
}

func (a *announcing) Write(data []byte) (int, error) {
	defer a.announce()
	return a.ResponseWriter.Write(data)
}

func (a *announcing) Unwrap() http.ResponseWriter { return a.ResponseWriter }
