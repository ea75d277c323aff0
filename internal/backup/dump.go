package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// pieceBytes bounds one entry of a table's rows, since tar needs a size before the content.
const pieceBytes = 4 << 20

// describe opens the one snapshot from which every table is read, Temporal's too.
// It returns the number of the newest journal checkpoint that the snapshot knows.
func (m *Manifest) describe(ctx context.Context, conn *pgx.Conn, withTemporal bool) (checkpoint int64, err error) {
	if _, err := conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return 0, err
	}
	var schemas []string
	if withTemporal {
		schemas = temporalSchemas
	}
	if m.Tables, err = tablesIn(ctx, conn, schemas); err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(m.Tables, func(table Table) bool { return table.Name == "journal_checkpoint" }) {
		return 0, errors.New("it holds no data of Holdfast's")
	}
	m.Temporal = map[string]string{}
	for _, table := range m.Tables {
		if table.Schema != "" && table.Name == "schema_version" {
			var version string
			if err := conn.QueryRow(ctx, "SELECT curr_version FROM "+table.identifier()).Scan(&version); err != nil {
				return 0, err
			}
			m.Temporal[table.Schema] = version
		}
	}
	// Sequences stand outside the snapshot, but only ever ahead of it.
	err = conn.QueryRow(ctx, `SELECT now(),
		(SELECT array_agg(DISTINCT version_id) FROM goose_db_version WHERE version_id > 0),
		(SELECT json_object_agg(sequencename, last_value) FROM pg_sequences WHERE schemaname = current_schema() AND last_value IS NOT NULL),
		(SELECT count(*) FROM approval WHERE state = 'pending'),
		(SELECT coalesce(max(number), 0) FROM journal_checkpoint)`).Scan(&m.TakenAt, &m.Migrations, &m.Sequences, &m.PendingApprovals, &checkpoint)
	m.TakenAt = m.TakenAt.UTC()
	return checkpoint, err
}

func (a *archiveWriter) addTables(ctx context.Context, conn *pgx.Conn, tables []Table) (rows int64, err error) {
	buffer := bufio.NewWriterSize(nil, pieceBytes)
	for index, table := range tables {
		buffer.Reset(&pieces{archive: a, table: index})
		copied, err := conn.PgConn().CopyTo(ctx, buffer, table.copyStatement("TO STDOUT"))
		if err == nil {
			err = buffer.Flush()
		}
		if err != nil {
			return 0, fmt.Errorf("copy the table %s: %w", table.Name, err)
		}
		rows += copied.RowsAffected()
	}
	return rows, nil
}

// pieces makes each write an entry, database/<the table's place in the manifest>/<count>.
type pieces struct {
	archive      *archiveWriter
	table, count int
}

func (p *pieces) Write(data []byte) (int, error) {
	p.count++
	return len(data), p.archive.addBytes(fmt.Sprintf("%s%d/%d", databasePrefix, p.table, p.count), data)
}
