// Package postgres runs the installed PostgreSQL as a supervised child, with
// its data in a folder of ours and a private unix socket as the only way in.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"holdfast/internal/sleep"
)

const (
	role     = "holdfast"
	database = "holdfast"

	firstBackOff   = 100 * time.Millisecond
	longestBackOff = 10 * time.Second

	// upkeepInterval is how often the socket's link is checked. A server that
	// has run for this long also gets a quick restart again.
	upkeepInterval = 30 * time.Second
)

// Options configures Start.
type Options struct {
	// Dir is the state folder. The caller must keep other processes from
	// starting a server on it, since Start stops any that it finds there.
	Dir string
	// LogFile receives PostgreSQL's own log. Empty means postgres.log in Dir.
	LogFile string
	// Logger hears of restarts. Nil discards.
	Logger *slog.Logger
	// Fast turns fsync off, so a power cut may destroy the data. Tests only.
	Fast bool
}

// Server is a running PostgreSQL, which is started again on the same URL
// whenever it dies. Its methods are safe for concurrent use.
type Server struct {
	options Options
	cluster *cluster
	socket  socketPath

	cancel  context.CancelFunc
	stopped chan struct{}
	stopErr error // set before stopped is closed
}

// Start creates the database if need be, and returns once it takes
// connections. The context bounds only the start.
func Start(ctx context.Context, options Options) (*Server, error) {
	if options.Dir == "" {
		return nil, errors.New("start PostgreSQL: no state folder was given")
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the database folder: %w", err)
	}
	if options.LogFile == "" {
		options.LogFile = filepath.Join(dir, "postgres.log")
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{options: options, stopped: make(chan struct{})}
	if s.cluster, err = openCluster(ctx, dir, options.Fast); err != nil {
		return nil, err
	}
	if s.socket, err = newSocketPath(s.cluster.dataDir); err != nil {
		return nil, err
	}
	running, err := s.launch(ctx)
	if err != nil {
		s.socket.remove()
		return nil, err
	}
	lifetime, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.cancel = cancel
	go func() {
		defer close(s.stopped)
		defer s.socket.remove()
		s.stopErr = s.supervise(lifetime, running)
	}()
	if err := s.ensureDatabase(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), s.Close())
	}
	return s, nil
}

// URL returns the address of the database, for pgx and libpq. It holds no secret.
func (s *Server) URL() string { return s.urlOf(database) }

// urlOf spells out the port and TLS mode so that PG* variables cannot change them.
func (s *Server) urlOf(name string) string {
	host := strings.ReplaceAll(url.QueryEscape(s.socket.dir()), "+", "%20") // to libpq, + is no space
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=%s&sslmode=disable", role, name, host, port)
}

// Close shuts the server down, ending open connections. It may be called twice.
func (s *Server) Close() error {
	s.cancel()
	<-s.stopped
	if s.stopErr != nil {
		return fmt.Errorf("stop PostgreSQL: %w", s.stopErr)
	}
	return nil
}

func (s *Server) ensureDatabase(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, s.urlOf("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	found := conn.ExecParams(ctx, "SELECT FROM pg_database WHERE datname = $1", [][]byte{[]byte(database)}, nil, nil, nil).Read()
	if found.Err != nil || found.CommandTag.RowsAffected() > 0 {
		return found.Err
	}
	return conn.Exec(ctx, "CREATE DATABASE "+database).Close()
}

// supervise keeps a server running until ctx ends, and then stops it.
func (s *Server) supervise(ctx context.Context, running *postmaster) error {
	backOff := firstBackOff
	for {
		select {
		case <-ctx.Done():
			return running.stop()
		case <-time.After(upkeepInterval):
			backOff = firstBackOff
			if err := s.socket.ensure(); err != nil {
				s.options.Logger.Error("PostgreSQL's socket cannot be reached", "error", err)
			}
		case <-running.exited:
			s.options.Logger.Warn("PostgreSQL ended; starting it again", "how", running.cmd.ProcessState.String(), "log", s.options.LogFile)
			if running, backOff = s.relaunch(ctx, backOff); running == nil {
				return nil
			}
			s.options.Logger.Info("PostgreSQL is running again")
		}
	}
}

// relaunch tries until a server runs or ctx ends, and returns the next back-off.
func (s *Server) relaunch(ctx context.Context, backOff time.Duration) (*postmaster, time.Duration) {
	for sleep.For(ctx, backOff) == nil {
		backOff = min(2*backOff, longestBackOff)
		running, err := s.launch(ctx)
		if err == nil {
			return running, backOff
		}
		if ctx.Err() == nil {
			s.options.Logger.Error("PostgreSQL did not start", "error", err, "next_try_in", backOff)
		}
	}
	return nil, backOff
}
