package gatewaytest

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"holdfast/internal/postgres"
	"holdfast/internal/prereq"
)

// Database is a PostgreSQL that no gateway supervises. The test's end stops it.
type Database struct {
	URL string
	// Dir is its state folder.
	Dir string

	t      testing.TB
	server *postgres.Server
}

// NewDatabase starts one.
func NewDatabase(t testing.TB) *Database {
	t.Helper()
	if _, err := postgres.Find(); err != nil {
		prereq.Missing(t, err.Error())
	}
	d := &Database{t: t, Dir: filepath.Join(t.TempDir(), "postgres")}
	d.Start()
	t.Cleanup(d.Stop)
	return d
}

// Start starts it again after Stop, at the same URL.
func (d *Database) Start() {
	d.t.Helper()
	server, err := postgres.Start(d.t.Context(), postgres.Options{Dir: d.Dir})
	require.NoError(d.t, err)
	d.server, d.URL = server, server.URL()
}

// Stop ends every connection and the server.
func (d *Database) Stop() {
	if server := d.server; server != nil {
		d.server = nil
		require.NoError(d.t, server.Close())
	}
}

// Scan reads the one value that a query returns, on a connection of its own.
func (d *Database) Scan(into any, query string, arguments ...any) {
	d.t.Helper()
	conn, err := pgx.Connect(d.t.Context(), d.URL)
	require.NoError(d.t, err)
	defer func() { _ = conn.Close(context.Background()) }()
	require.NoError(d.t, conn.QueryRow(d.t.Context(), query, arguments...).Scan(into))
}

// Number is Scan for any kind of number.
func (d *Database) Number(query string) (number float64) {
	d.t.Helper()
	d.Scan(&number, "SELECT ("+query+")::float8")
	return number
}

// CutConnections ends every client's connection, as a failover does.
func (d *Database) CutConnections() {
	d.t.Helper()
	d.Number("SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")
}

// TemporalServer is the development server of Temporal's command line, on loopback. The test's end stops it.
type TemporalServer struct {
	Address string

	t   testing.TB
	dir string
	cmd *exec.Cmd
}

// NewTemporalServer starts one.
func NewTemporalServer(t testing.TB) *TemporalServer {
	t.Helper()
	free, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	s := &TemporalServer{Address: free.Addr().String(), t: t, dir: t.TempDir()}
	t.Cleanup(s.Crash)
	s.Start()
	return s
}

// Start starts it again after Crash, with the same address and histories.
func (s *TemporalServer) Start() {
	s.t.Helper()
	log := s.launch()
	for deadline := time.Now().Add(2 * Patience); ; time.Sleep(25 * time.Millisecond) {
		said, _ := os.ReadFile(log)
		if bytes.Contains(said, []byte("Server:")) {
			return
		}
		require.False(s.t, time.Now().After(deadline), "Temporal did not start: %s", said)
		// On a busy machine it can run out of the few seconds that it gives itself.
		if bytes.Contains(said, []byte("failed starting server")) && bytes.Contains(said, []byte("deadline exceeded")) {
			s.Crash()
			s.launch()
		}
	}
}

func (s *TemporalServer) launch() (logFile string) {
	s.t.Helper()
	host, port, err := net.SplitHostPort(s.Address)
	require.NoError(s.t, err)
	cmd := exec.Command(prereq.TemporalCLI(s.t), "server", "start-dev", "--headless", "--ip", host, "--port", port,
		"--db-filename", filepath.Join(s.dir, "temporal.db"), "--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=1",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
		"--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000")
	log, err := os.Create(filepath.Join(s.dir, "output.log"))
	require.NoError(s.t, err)
	defer func() { _ = log.Close() }()
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + s.dir}, log, log
	require.NoError(s.t, cmd.Start())
	s.cmd = cmd
	return log.Name()
}

// PID is the running process's.
func (s *TemporalServer) PID() int { return s.cmd.Process.Pid }

// Crash is kill -9.
func (s *TemporalServer) Crash() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill() // It fails only for a process that has ended.
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}
