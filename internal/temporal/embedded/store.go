package embedded

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/iancoleman/strcase"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/jmoiron/sqlx"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	v12 "go.temporal.io/server/schema/postgresql/v12"
	"golang.org/x/sync/errgroup"

	"holdfast/db"
)

// store is one of the server's two sets of tables. All services share its
// pool; left alone, each would open several, at a process for each connection.
type store struct {
	schema   string // in PostgreSQL
	source   string // in the server's embedded SQL
	version  string
	maxConns int32
	// byKey says that every query goes by primary key, so one plan serves all its arguments.
	byKey bool
	pool  *pgxpool.Pool
}

type stores struct{ main, visibility *store }

func newStores() stores {
	return stores{
		main:       &store{schema: "temporal", source: "postgresql/v12/temporal", version: v12.Version, maxConns: 6, byKey: true},
		visibility: &store{schema: "temporal_visibility", source: "postgresql/v12/visibility", version: v12.VisibilityVersion, maxConns: 2},
	}
}

func openStores(ctx context.Context, databaseURL string, logger log.Logger) (stores, error) {
	s := newStores()
	var group errgroup.Group
	group.Go(func() error { return s.main.open(ctx, databaseURL, logger) })
	group.Go(func() error { return s.visibility.open(ctx, databaseURL, logger) })
	err := group.Wait()
	if err != nil {
		s.close()
	}
	return s, err
}

func (s stores) close() {
	for _, each := range []*store{s.main, s.visibility} {
		if each.pool != nil {
			each.pool.Close()
		}
	}
}

func (s *store) open(ctx context.Context, databaseURL string, logger log.Logger) error {
	cfg, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		// The cause may quote a password.
		return errors.New("the database URL cannot be read; it should look like postgres://user:password@host:5432/name")
	}
	cfg.ConnConfig.RuntimeParams["search_path"] = s.schema
	if s.byKey {
		cfg.ConnConfig.RuntimeParams["plan_cache_mode"] = "force_generic_plan"
	}
	cfg.MaxConns, cfg.MinConns = s.maxConns, 0
	db.CloseIdleConnections(cfg)
	cfg.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		// As in the server's own driver: it stores durations as integers.
		conn.TypeMap().RegisterDefaultPgType(time.Duration(0), "int8")
		conn.TypeMap().RegisterDefaultPgType((*time.Duration)(nil), "int8")
		return nil
	}
	if s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), cfg); err == nil {
		err = s.migrate(ctx, logger)
	}
	if err != nil {
		return fmt.Errorf("prepare the database schema %s: %w", s.schema, err)
	}
	return nil
}

func (s *store) config() config.DataStore {
	return config.DataStore{SQL: &config.SQL{
		PluginName: postgresql.PluginNamePGX,
		// With Connect set this is only a label in the tables, so it stays
		// right when a backup is restored into a database of another name.
		DatabaseName: s.schema,
		Connect: func(*config.SQL) (*sqlx.DB, error) {
			shared := sqlx.NewDb(stdlib.OpenDBFromPool(s.pool), "pgx")
			shared.MapperFunc(strcase.ToSnake)
			return shared, nil
		},
		ConnectAddr:     s.pool.Config().ConnConfig.Host,
		ConnectProtocol: "tcp",
	}}
}
