package db_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
)

func createSchemaBefore(t *testing.T, conn *pgx.Conn, migration int64) {
	var earlier []int64
	files, err := os.ReadDir("migrations")
	require.NoError(t, err)
	for _, file := range files {
		if version, _ := goose.NumericComponent(file.Name()); version < migration {
			earlier = append(earlier, version)
		}
	}
	require.NoError(t, db.CreateSchemaAsOf(t.Context(), conn.Config(), earlier))
}

func TestTotalsFollowAnUpgradeAndEveryChange(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(ctx) }()
	add := func(conversations string) {
		require.NoError(t, errOf(conn.Exec(ctx, `INSERT INTO message (conversation_id, run_number, run_id, seq, audience, labels)
			SELECT name, 1, 'run', 1, 'everyone', '{}' FROM string_to_table($1, ' ') name`, conversations)))
	}
	createSchemaBefore(t, conn, 37)
	add("old old")
	require.NoError(t, errOf(conn.Exec(ctx, "INSERT INTO conversation (id, owner, name, retired_at) VALUES ('old', 'owner', 'old', NULL), ('reset', 'owner', 'old', now())")))
	store, err := db.Open(ctx, url, nil)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	count := func(conversation string) int {
		_, total, err := store.History(ctx, domain.Conversation{ID: conversation}, 0, 1)
		require.NoError(t, err)
		return total
	}
	require.Equal(t, []int{2, 0}, []int{count("old"), count("copy")})
	add("old copy copy")
	require.Equal(t, []int{3, 2}, []int{count("old"), count("copy")})

	var runs [2]domain.Run
	for i := range runs {
		require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
			run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: "main", Kind: domain.KindNotice})
			require.NoError(t, err)
			runs[i] = run.Run()
			return run.Answer(ctx, "Hello.")
		}))
	}
	require.Equal(t, 2, count(runs[0].ConversationID))
	require.NoError(t, store.InRun(ctx, runs[0].ID, func(run *db.RunTx) error { return run.Erase(ctx, domain.Owner.ID) }))
	require.Equal(t, 1, count(runs[0].ConversationID))

	hasConversations := func(want int) {
		for range 2 {
			listed, total, err := store.Conversations(ctx, domain.Owner, 0, 10)
			require.NoError(t, err)
			require.Equal(t, []int{want, want}, []int{len(listed), total})
			require.NoError(t, store.FoldConversationCounts(ctx))
		}
	}
	hasConversations(2)
	require.NoError(t, store.InRun(ctx, runs[1].ID, func(run *db.RunTx) error { return run.RetireConversation(ctx) }))
	hasConversations(1)
	var rows int
	require.NoError(t, conn.QueryRow(ctx, "SELECT count(*) FROM conversation_count").Scan(&rows))
	require.Equal(t, 1, rows)
}
