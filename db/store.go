// Package db stores Holdfast's state in PostgreSQL.
//
// Methods that take a Principal serve requests, and find only what that
// principal owns. Methods that take a run serve its workflow, which acts for
// the run's owner.
package db

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	maxConnections = 8
	// idleConnection is how long an unused connection keeps its PostgreSQL process, which holds several megabytes.
	idleConnection = 15 * time.Second
)

// Reader holds the queries that change nothing. On a Tx they see its own writes.
type Reader struct {
	q *dbgen.Queries
	// filtered is q for the lists whose best index depends on their arguments.
	filtered *dbgen.Queries
}

func newReader(conn dbgen.DBTX) Reader {
	return Reader{q: dbgen.New(conn), filtered: dbgen.New(plannedEachTime{conn})}
}

const unprepared = pgx.QueryExecModeCacheDescribe

// plannedEachTime prepares no list, since PostgreSQL would in time give it one plan for all arguments.
type plannedEachTime struct{ dbgen.DBTX }

func (p plannedEachTime) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return p.DBTX.Query(ctx, sql, append([]any{unprepared}, args...)...)
}

// Store is the database. It is safe for concurrent use.
type Store struct {
	Reader
	pool       *pgxpool.Pool
	journalKey []byte
	listeners  []func(Commit)
	triggers   []Trigger
	describe   func(context.Context, Commit) ([]Notification, error)
}

// Open connects and brings the schema up to date. journalKey keys the hash
// chain of steps, and must stay the same for the life of the database.
func Open(ctx context.Context, url string, journalKey []byte) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own error quotes the URL, password included.
		return nil, errors.New("database.url is not a PostgreSQL connection string")
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = maxConnections
	}
	CloseIdleConnections(config)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	if err := migrate(ctx, pool); err != nil {
		pool.Close()
		return nil, fmt.Errorf("prepare the database: %w", err)
	}
	return &Store{Reader: newReader(pool), pool: pool, journalKey: journalKey}, nil
}

// CloseIdleConnections has a pool give up the connections that it does not use, unless its URL says when to.
func CloseIdleConnections(config *pgxpool.Config) {
	if !strings.Contains(config.ConnString(), "pool_max_conn_idle_time=") {
		config.MaxConnIdleTime, config.HealthCheckPeriod = idleConnection, idleConnection/3
	}
}

func migrator(database *sql.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 120))
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, database, files, goose.WithSessionLocker(locker))
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	provider, err := migrator(stdlib.OpenDBFromPool(pool))
	if err != nil {
		return err
	}
	defer func() { _ = provider.Close() }()
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		return fmt.Errorf("a newer Holdfast wrote it (schema %d; this one knows %d): upgrade Holdfast", stored, known)
	}
	return err
}

// OnCommit adds a listener, which must not block. Call it before the store is shared.
func (s *Store) OnCommit(listener func(Commit)) { s.listeners = append(s.listeners, listener) }

// Trigger adds its own writes to the transaction that appends a step, so that
// what must follow from the step cannot be lost. An error undoes the step.
type Trigger func(context.Context, *RunTx, domain.Step) error

// OnStep adds a trigger. Call it before the store is shared.
func (s *Store) OnStep(trigger Trigger) { s.triggers = append(s.triggers, trigger) }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Close waits for queries in progress and disconnects.
func (s *Store) Close() { s.pool.Close() }

// IsOutage reports whether err means that the database is away, so that the
// same work may succeed later.
func IsOutage(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection exceptions, exhausted resources, and shutdowns.
		return strings.HasPrefix(refused.Code, "08") || strings.HasPrefix(refused.Code, "53") || strings.HasPrefix(refused.Code, "57P")
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || pgconn.SafeToRetry(err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// diskFull is PostgreSQL's SQLSTATE for it.
const diskFull = "53100"

// ExplainOutage tells a sender that nothing was acknowledged and why, so that trying again is right. Other errors pass unchanged.
func ExplainOutage(err error) error {
	if err == nil || domain.CodeOf(err) != domain.Internal || !IsOutage(err) {
		return err
	}
	why := "The database is not answering. Try again in a moment."
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && refused.Code == diskFull {
		why = "The database's disk is full, so nothing was saved. Free some space."
	}
	return fmt.Errorf("%w: %w", domain.Errorf(domain.Unavailable, "%s", why), err)
}

func noRows(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// storable reports whether PostgreSQL can compare text. What it cannot hold names no row.
func storable(texts ...string) bool {
	for _, text := range texts {
		if domain.CleanText(text) != text {
			return false
		}
	}
	return true
}
