package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"holdfast/db"
)

const (
	ownSchemas = `(SELECT oid FROM pg_namespace WHERE nspname = current_schema() OR nspname = ANY($1::text[]))`
	// dropStatements would remove the tables and functions of those schemas, less any extension's.
	dropStatements = `
		SELECT format('DROP TABLE IF EXISTS %s CASCADE', oid::regclass) FROM pg_class
		WHERE relkind IN ('r', 'p') AND relnamespace IN ` + ownSchemas + ` AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
		UNION ALL SELECT format('DROP ROUTINE IF EXISTS %s CASCADE', oid::regprocedure) FROM pg_proc
		WHERE pronamespace IN ` + ownSchemas + ` AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')`
	// keyStatements drop each foreign key, and add it again. Adding checks every row.
	keyStatements = `
		SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
			format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname, pg_get_constraintdef(oid))
		FROM pg_constraint WHERE contype = 'f' AND connamespace IN ` + ownSchemas

	undoWithin = time.Minute
)

// loader fills an empty database. From the archive it takes only rows, and names that its own schema has.
type loader struct {
	conn     *pgx.Conn
	manifest Manifest
	root     *os.Root
	summary  *Summary
}

// load leaves the database empty if it or then fails.
func (l *loader) load(ctx context.Context, url string, prepare PrepareTemporal, then func() error) (err error) {
	if l.conn, err = connect(ctx, url); err != nil {
		return err
	}
	defer func() { _ = l.conn.Close(ctx) }()
	if found, err := column[string](ctx, l.conn, dropStatements, temporalSchemas); err != nil {
		return err
	} else if len(found) > 0 {
		return errors.New("the database is not empty; restore into a new one")
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, empty(ctx, url))
		}
	}()
	if err := prepare(ctx, url, l.manifest.Temporal); err != nil {
		return err
	}
	if err := db.CreateSchemaAsOf(ctx, l.conn.Config(), l.manifest.Migrations); err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	if err := pgx.BeginFunc(ctx, l.conn, func(pgx.Tx) error { return l.fill(ctx) }); err != nil {
		return fmt.Errorf("load the backup's rows: %w", err)
	}
	return then()
}

func empty(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoWithin)
	defer cancel()
	conn, err := connect(ctx, url)
	if err != nil {
		return fmt.Errorf("remove the tables again: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	statements, err := column[string](ctx, conn, dropStatements, temporalSchemas)
	if err == nil {
		_, err = conn.Exec(ctx, strings.Join(statements, ";"))
	}
	return err
}

func (l *loader) fill(ctx context.Context) error {
	tables, err := tablesIn(ctx, l.conn, temporalSchemas)
	if err != nil {
		return err
	}
	var before, after []string
	var drop, add string
	keys, _ := l.conn.Query(ctx, keyStatements, temporalSchemas)
	if _, err := pgx.ForEachRow(keys, []any{&drop, &add}, func() error {
		before, after = append(before, drop), append(after, add)
		return nil
	}); err != nil {
		return err
	}
	for _, table := range tables {
		if !slices.ContainsFunc(l.manifest.Tables, table.same) && table.Name != retiredTable {
			return damaged("it lacks the table %s", table.Name)
		}
		// The rows that migrations and triggers would add are in the archive already.
		before = append(before, "ALTER TABLE "+table.identifier()+" DISABLE TRIGGER USER", "DELETE FROM "+table.identifier())
		after = append(after, "ALTER TABLE "+table.identifier()+" ENABLE TRIGGER USER", "ANALYZE "+table.identifier())
	}
	if _, err := l.conn.Exec(ctx, strings.Join(before, ";")); err != nil {
		return err
	}
	for index, table := range l.manifest.Tables {
		if err := l.copyRows(ctx, index, table, tables); err != nil {
			return err
		}
	}
	if _, err := l.conn.Exec(ctx, strings.Join(after, ";")); err != nil {
		return err
	}
	_, err = l.conn.Exec(ctx, `SELECT setval(format('%I.%I', schemaname, sequencename), value::bigint)
		FROM pg_sequences JOIN json_each_text($1) ON key = sequencename WHERE schemaname = current_schema()`, l.manifest.Sequences)
	return err
}

// retiredTable is one that Temporal's upgrades keep and its first set-up does not make.
const retiredTable = "cluster_metadata"

func (t Table) same(other Table) bool { return t.Schema == other.Schema && t.Name == other.Name }

func (l *loader) copyRows(ctx context.Context, index int, table Table, known []Table) error {
	rows, err := l.root.Open(rowsFile(index))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _, _ = rows.Close(), l.root.Remove(rowsFile(index)) }()
	at := slices.IndexFunc(known, table.same)
	if at < 0 {
		if table.Name != retiredTable {
			l.summary.Notes = append(l.summary.Notes, fmt.Sprintf("The table %.100q is not one of Holdfast's, and was not restored.", table.Name))
		}
		return nil
	}
	if !slices.Equal(slices.Sorted(slices.Values(table.Columns)), slices.Sorted(slices.Values(known[at].Columns))) {
		return damaged("its table %s has the wrong columns", table.Name)
	}
	copied, err := l.conn.PgConn().CopyFrom(ctx, rows, table.copyStatement("FROM STDIN"))
	if err != nil {
		return fmt.Errorf("table %s: %w", table.Name, err)
	}
	l.summary.Rows += copied.RowsAffected()
	return nil
}
