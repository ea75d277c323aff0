package db

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"holdfast/db/dbgen"
)

// pipeline is the connection of one transaction. A round trip costs several times what a small statement does,
// so statements whose results nobody reads are held, and go ahead of the next one whose result somebody does.
// The order never changes. Once a held statement has failed, so does everything after it.
type pipeline struct {
	conn   *pgxpool.Conn
	held   []*pgx.QueuedQuery
	failed error
}

func begin(ctx context.Context, pool *pgxpool.Pool) (*pipeline, error) {
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return &pipeline{conn: conn, held: []*pgx.QueuedQuery{{SQL: "begin"}}}, nil
}

func (p *pipeline) commit(ctx context.Context) error {
	tag, err := p.Exec(ctx, "commit")
	if err == nil && tag.String() == "ROLLBACK" {
		return pgx.ErrTxCommitRollback
	}
	return err
}

// end undoes whatever was not committed.
func (p *pipeline) end(ctx context.Context) {
	const idle = 'I'
	if p.conn.Conn().PgConn().TxStatus() != idle {
		_, _ = p.conn.Exec(ctx, "rollback") // If it fails the pool closes the connection, which does as well.
	}
	p.conn.Release()
}

// send returns the results with those of the held statements read already.
func (p *pipeline) send(ctx context.Context, next ...*pgx.QueuedQuery) (pgx.BatchResults, error) {
	if p.failed != nil {
		return nil, p.failed
	}
	held := p.held
	p.held = nil
	results := p.conn.SendBatch(ctx, &pgx.Batch{QueuedQueries: append(held, next...)})
	for _, statement := range held {
		if _, err := results.Exec(); err != nil {
			_ = results.Close() // It has the same error.
			p.failed = fmt.Errorf("%s: %w", nameOf(statement.SQL), err)
			return nil, p.failed
		}
	}
	return results, nil
}

// nameOf returns sqlc's name for a statement.
func nameOf(sql string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(sql, "-- name: "), " ")
	return name
}

func (p *pipeline) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	results, err := p.send(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
	if err != nil {
		return pgconn.CommandTag{}, err
	}
	tag, err := results.Exec()
	return tag, closeAfter(err, results)
}

func (p *pipeline) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return scanner(func(into ...any) error {
		results, err := p.send(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
		if err != nil {
			return err
		}
		return closeAfter(results.QueryRow().Scan(into...), results)
	})
}

func (p *pipeline) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if len(args) > 0 && args[0] == any(unprepared) {
		return p.queryAlone(ctx, sql, args)
	}
	results, err := p.send(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
	if err != nil {
		return nil, err
	}
	rows, err := results.Query()
	if err != nil {
		return nil, closeAfter(err, results)
	}
	return &batchRows{Rows: rows, results: results}, nil
}

// queryAlone is for a query with a mode of its own, which a batch cannot have.
func (p *pipeline) queryAlone(ctx context.Context, sql string, args []any) (pgx.Rows, error) {
	results, err := p.send(ctx)
	if err == nil {
		err = results.Close()
	}
	if err != nil {
		return nil, err
	}
	return p.conn.Query(ctx, sql, args...)
}

func closeAfter(err error, results pgx.BatchResults) error {
	if closing := results.Close(); err == nil {
		return closing
	}
	return err
}

type scanner func(into ...any) error

func (s scanner) Scan(into ...any) error { return s(into...) }

// batchRows frees the connection when it is closed.
type batchRows struct {
	pgx.Rows
	results pgx.BatchResults
}

func (r *batchRows) Close() {
	r.Rows.Close()
	_ = r.results.Close() // A failure here breaks the connection, so the commit fails too.
}

// holding returns queries whose Exec only holds the statement. Its arguments must not change until the transaction ends.
func (p *pipeline) holding() *dbgen.Queries { return dbgen.New(holder{p}) }

type holder struct{ *pipeline }

func (h holder) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	h.held = append(h.held, &pgx.QueuedQuery{SQL: sql, Arguments: args})
	return pgconn.CommandTag{}, h.failed
}
