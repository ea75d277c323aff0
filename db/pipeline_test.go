package db

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/postgres/pgtest"
)

const (
	insertNumber = "-- name: NumberInsert :exec\nINSERT INTO number VALUES ($1)"
	listNumbers  = "SELECT n FROM number ORDER BY position"
)

// numbersPool has one connection, so a transaction that leaves it unfit spoils the next.
func numbersPool(t *testing.T) *pgxpool.Pool {
	config, err := pgxpool.ParseConfig(pgtest.URL(t))
	require.NoError(t, err)
	config.MaxConns = 1
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	_, err = pool.Exec(t.Context(), "CREATE TABLE number (n int PRIMARY KEY, position serial)")
	require.NoError(t, err)
	return pool
}

func collectNumbers(rows pgx.Rows, err error) ([]int, error) {
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[int])
}

// The work ignores every error, as the worst of callers would.
func TestPipelineCommitsAllInOrderOrNothing(t *testing.T) {
	t.Parallel()
	ctx, pool := t.Context(), numbersPool(t)
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	rapid.Check(t, func(t *rapid.T) {
		_, err := pool.Exec(ctx, "DELETE FROM number")
		require.NoError(t, err)
		conn, err := begin(ctx, pool)
		require.NoError(t, err)
		written, seen, sound := []int{}, map[int]bool{}, true
		write := func(exec func(context.Context, string, ...any) (pgconn.CommandTag, error)) {
			n := rapid.IntRange(0, 30).Draw(t, "n")
			_, _ = exec(ctx, insertNumber, n)
			written, sound, seen[n] = append(written, n), sound && !seen[n], true
		}
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 5), 0, 8).Draw(t, "moves") {
			switch move {
			case 0, 1:
				write(holder{conn}.Exec)
			case 2:
				write(conn.Exec)
			case 3:
				query := rapid.SampledFrom([]func(context.Context, string, ...any) (pgx.Rows, error){conn.Query, plannedEachTime{conn}.Query}).Draw(t, "query")
				read, err := collectNumbers(query(ctx, listNumbers))
				if require.Equal(t, sound, err == nil, "%v", err); sound {
					require.Equal(t, written, read)
				}
			case 4:
				err := conn.QueryRow(ctx, "SELECT n FROM number WHERE n < 0").Scan(new(int))
				require.Equal(t, sound, noRows(err), "%v", err)
			case 5:
				// What was held is lost without the server knowing, and that may be the "begin".
				if len(conn.held) > 0 {
					_, _ = conn.Exec(cancelled, "SELECT 1")
					sound = false
				}
			}
		}
		commits := rapid.Bool().Draw(t, "commits")
		if commits {
			require.Equal(t, sound, conn.commit(ctx) == nil)
		}
		conn.end(ctx)
		if !commits || !sound {
			written = []int{}
		}
		stored, err := collectNumbers(pool.Query(ctx, listNumbers))
		require.NoError(t, err)
		require.Equal(t, written, stored)
	})
}

func TestHeldStatementFailsUnderItsOwnName(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	conn, err := begin(ctx, numbersPool(t))
	require.NoError(t, err)
	defer conn.end(ctx)
	for range 2 {
		_, err := holder{conn}.Exec(ctx, insertNumber, 1)
		require.NoError(t, err)
	}
	err = conn.commit(ctx)
	require.ErrorContains(t, err, "NumberInsert: ")
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	require.True(t, ok)
	require.Equal(t, "23505", refusal.Code)
}
