package dbtest

import (
	"context"
	_ "embed"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"holdfast/db"
)

//go:embed history.sql
var history string

// FillHistory gives the owner of an empty database that many turns, and the other tables
// rows in proportion; history.sql says which. It is quick because it signs no step.
func FillHistory(t testing.TB, url string, turns int) {
	t.Helper()
	store, err := db.Open(t.Context(), url, nil)
	require.NoError(t, err)
	defer store.Close()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(context.Background()) }()
	execute := func(sql string) {
		_, err := conn.Exec(t.Context(), sql)
		require.NoError(t, err)
	}
	execute(fmt.Sprintf("CREATE TEMP TABLE wanted AS SELECT %d AS turns;\n%s", turns, history))
	require.NoError(t, store.IndexTurns(t.Context()))
	execute("VACUUM ANALYZE")
}
