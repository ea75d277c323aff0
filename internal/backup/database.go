package backup

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"holdfast/internal/postgres"
)

// temporalSchemas are the embedded server's.
var temporalSchemas = []string{"temporal", "temporal_visibility"}

// connect fixes the settings that COPY's text depends on, and lifts time limits meant for other work.
func connect(ctx context.Context, url string) (*pgx.Conn, error) {
	conn, err := postgres.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	_, err = conn.Exec(ctx, `SET client_encoding = UTF8; SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC;
		SET extra_float_digits = 3; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0`)
	if err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// tablesIn lists the tables of Holdfast's schema and of the others given, less their computed columns.
func tablesIn(ctx context.Context, conn *pgx.Conn, others []string) ([]Table, error) {
	rows, _ := conn.Query(ctx, `
		SELECT CASE WHEN n.nspname = current_schema() THEN '' ELSE n.nspname::text END, c.relname::text, array_agg(a.attname::text ORDER BY a.attnum)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
		WHERE c.relkind = 'r' AND (n.nspname = current_schema() OR n.nspname = ANY($1::text[])) AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
		GROUP BY 1, 2 ORDER BY 1, 2`, others)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Table])
}

func column[T any](ctx context.Context, conn *pgx.Conn, query string, args ...any) ([]T, error) {
	rows, _ := conn.Query(ctx, query, args...) // CollectRows returns the error.
	return pgx.CollectRows(rows, pgx.RowTo[T])
}

func (t Table) copyStatement(direction string) string {
	columns := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		columns[i] = pgx.Identifier{name}.Sanitize()
	}
	return fmt.Sprintf("COPY %s (%s) %s", t.identifier(), strings.Join(columns, ", "), direction)
}
