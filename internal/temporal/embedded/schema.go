package embedded

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/log/tag"
	"go.temporal.io/server/tools/common/schema"
)

// migrate creates or upgrades the store's tables in one transaction, so that a
// crash at any point leaves the old schema or the new one.
func (s *store) migrate(ctx context.Context, logger log.Logger) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		// The session of a process that was just killed may still be at work.
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1))", "holdfast schema "+s.schema); err != nil {
			return err
		}
		db := &migration{ctx: ctx, tx: tx, name: s.schema, logger: logger}
		var exists bool
		if err := tx.QueryRow(ctx, "SELECT to_regclass('schema_version') IS NOT NULL").Scan(&exists); err != nil {
			return err
		}
		if !exists {
			if _, err := tx.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+s.schema); err != nil {
				return err
			}
			return schema.NewSetupSchemaTask(db, &schema.SetupConfig{SchemaName: s.source, InitialVersion: s.version}, logger).Run()
		}
		version, err := db.ReadSchemaVersion()
		if err != nil || version == s.version {
			return err
		}
		if err := s.refuseNewer(version); err != nil {
			return err
		}
		return schema.NewUpdateSchemaTask(db, &schema.UpdateConfig{SchemaName: s.source}, logger).Run()
	})
}

// migration lets Temporal's schema tasks run inside our transaction. It
// implements schema.DB, whose methods take no context.
type migration struct {
	ctx    context.Context
	tx     pgx.Tx
	name   string
	logger log.Logger
}

// Exec uses a savepoint because the tasks carry on after some errors.
func (m *migration) Exec(statement string, args ...any) error {
	// A transaction cannot hold a concurrent build, and nobody else is writing.
	statement = strings.ReplaceAll(statement, "INDEX CONCURRENTLY", "INDEX")
	err := pgx.BeginFunc(m.ctx, m.tx, func(savepoint pgx.Tx) error {
		_, err := savepoint.Exec(m.ctx, statement, args...)
		return err
	})
	if err != nil && strings.Contains(statement, "CREATE EXTENSION") {
		return fmt.Errorf("add the btree_gin extension, which comes with PostgreSQL's contrib package: %w", err)
	}
	return err
}

func (m *migration) CreateSchemaVersionTables() error {
	return m.Exec(`CREATE TABLE schema_version (
		version_partition int NOT NULL DEFAULT 0, db_name varchar(255) NOT NULL, creation_time timestamp DEFAULT now(),
		curr_version varchar(64), min_compatible_version varchar(64), PRIMARY KEY (version_partition, db_name))`)
}

func (m *migration) ReadSchemaVersion() (version string, err error) {
	err = m.tx.QueryRow(m.ctx, "SELECT curr_version FROM schema_version WHERE db_name = $1", m.name).Scan(&version)
	return version, err
}

func (m *migration) UpdateSchemaVersion(version, minCompatible string) error {
	return m.Exec(`INSERT INTO schema_version (db_name, curr_version, min_compatible_version) VALUES ($1, $2, $3)
		ON CONFLICT (version_partition, db_name) DO UPDATE SET curr_version = $2, min_compatible_version = $3`,
		m.name, version, minCompatible)
}

func (m *migration) WriteSchemaUpdateLog(from, to, _, description string) error {
	m.logger.Warn("Changing the schema", tag.String("schema", m.name), tag.String("from", from), tag.String("to", to), tag.String("why", description))
	return nil
}

func (*migration) DropAllTables() error { return errors.New("refusing to drop Temporal's tables") }

func (*migration) Type() string { return "sql" }

// Close leaves the transaction to migrate.
func (*migration) Close() {}
