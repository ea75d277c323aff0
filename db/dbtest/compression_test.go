package dbtest

import (
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestLargeTextIsStoredWithLZ4(t *testing.T) {
	ctx, url := t.Context(), pgtest.URL(t)
	store, err := db.Open(ctx, url, []byte("test key"))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	RunWithCall(t, store, "write_file", `{"content":"`+strings.Repeat("word ", 20_000)+`"}`)

	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(ctx) }()
	var method string
	var size int
	require.NoError(t, conn.QueryRow(ctx, "SELECT pg_column_compression(data), pg_column_size(data) FROM step_content ORDER BY 2 DESC LIMIT 1").Scan(&method, &size))
	require.Equal(t, "lz4", method)
	require.Less(t, size, 10_000)
}
