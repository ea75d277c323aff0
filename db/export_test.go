package db

import (
	"context"

	"holdfast/db/dbgen"
)

// Measure returns how many rows and blocks of our tables and indexes work reads. Its writes are undone.
func (s *Store) Measure(ctx context.Context, work func(*Tx) error) (rows, blocks int64, err error) {
	const readSoFar = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint - $1, sum(pg_stat_get_xact_blocks_fetched(oid))::bigint - $2
		FROM pg_class WHERE relnamespace = 'public'::regnamespace`
	conn, err := s.pool.Begin(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = conn.Rollback(ctx) }()
	if err := conn.QueryRow(ctx, readSoFar, 0, 0).Scan(&rows, &blocks); err != nil {
		return 0, 0, err
	}
	if err := work(&Tx{Reader: newReader(conn), held: dbgen.New(conn)}); err != nil {
		return 0, 0, err
	}
	err = conn.QueryRow(ctx, readSoFar, rows, blocks).Scan(&rows, &blocks)
	return rows, blocks, err
}
