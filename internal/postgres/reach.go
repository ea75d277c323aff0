package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const reachWithin = 10 * time.Second

// Reach connects to an outside server once.
func Reach(ctx context.Context, url string) error {
	conn, err := Connect(ctx, url)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Connect opens one connection to a URL that may also hold a pool's settings. Its error is one line that names the server, and never the password.
func Connect(ctx context.Context, url string) (*pgx.Conn, error) {
	parsed, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errors.New("database.url is not a PostgreSQL connection string")
	}
	settings := parsed.ConnConfig
	bounded, cancel := context.WithTimeout(ctx, max(reachWithin, settings.ConnectTimeout))
	defer cancel()
	conn, err := pgx.ConnectConfig(bounded, settings)
	if err == nil {
		return conn, nil
	}
	server := net.JoinHostPort(settings.Host, strconv.Itoa(int(settings.Port)))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, fmt.Errorf("the database at %s refused Holdfast: %s. Check the user, password and name in database.url", server, refusal.Message)
	}
	if bounded.Err() != nil {
		err = errors.New("no answer in time")
	}
	return nil, fmt.Errorf("the database at %s cannot be reached: %w. Check that it is running, and that database.url is right", server, rootCause(err))
}

// rootCause skips pgx's account of each attempt.
func rootCause(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 {
		return rootCause(joined.Unwrap()[0])
	}
	if cause := errors.Unwrap(err); cause != nil {
		return rootCause(cause)
	}
	return err
}

// Inspect returns the programs that Start would use on a state folder, or why it would fail. It changes nothing.
func Inspect(stateDir string) (Installation, error) {
	dataDir := filepath.Join(stateDir, "data")
	if _, err := accountFor(dataDir); err != nil {
		return Installation{}, err
	}
	if isNew(stateDir) {
		return Find()
	}
	major, err := readMajor(dataDir)
	if err != nil {
		return Installation{}, err
	}
	return matching(installations(), major, dataDir)
}

// RoomNeeded is the free space below which a server would fail half way: that for two
// segments of its log, and at the first start for the cluster and its tables too.
func RoomNeeded(stateDir string) uint64 {
	if isNew(stateDir) {
		return 128 << 20
	}
	return 32 << 20
}

func isNew(stateDir string) bool {
	_, err := os.Lstat(filepath.Join(stateDir, "data"))
	return errors.Is(err, fs.ErrNotExist)
}
