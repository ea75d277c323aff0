package db_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
)

func namesFound(t *testing.T, store *db.Store, who domain.Principal, filter db.ConversationFilter, pageSize int) (names []string) {
	for cursor := ""; ; {
		page, err := store.FindConversations(t.Context(), who, filter, cursor, pageSize)
		require.NoError(t, err)
		for _, conversation := range page.Items {
			names = append(names, conversation.Name)
		}
		if cursor = page.Next; cursor == "" {
			return names
		}
	}
}

func TestSearchFindsATurnBeforeAndAfterIndexingUntilItIsErased(t *testing.T) {
	t.Parallel()
	t.Run("with pg_trgm", func(t *testing.T) { findUntilErased(t, "", true) })
	t.Run("without the right to add it", func(t *testing.T) { findUntilErased(t, "tenant_"+domain.NewID(), false) })
}

// findUntilErased connects under a role, if it is given one, that may do no more than create tables.
func findUntilErased(t *testing.T, role string, indexed bool) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	admin, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer func() { _ = admin.Close(ctx) }()
	if role != "" {
		require.NoError(t, errOf(admin.Exec(ctx, fmt.Sprintf("CREATE ROLE %[1]q; GRANT CREATE ON SCHEMA public TO %[1]q", role))))
		url += "&role=" + role
	}
	store, err := db.Open(ctx, url, nil)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	var hasIndex bool
	require.NoError(t, admin.QueryRow(ctx, "SELECT to_regclass('turn_text_trigrams') IS NOT NULL").Scan(&hasIndex))
	require.Equal(t, indexed, hasIndex)
	var id domain.RunID
	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
		run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: "trip", Kind: domain.KindTurn})
		require.NoError(t, err)
		id = run.Run().ID
		return errOf(run.Append(ctx, db.NewStep{Type: domain.StepReceived, Data: domain.Received{Message: domain.TextMessage(domain.RoleUser, "Is <Zürich> \"50%\" off?\x00")}}))
	}))
	finds := func(want map[string]bool) {
		t.Helper()
		for _, when := range []string{"before indexing", "after"} {
			for text, found := range want {
				require.Equal(t, found, namesFound(t, store, domain.Owner, db.ConversationFilter{Text: text}, 10) != nil, "%q %s", text, when)
				require.Empty(t, namesFound(t, store, domain.Principal{ID: "guest"}, db.ConversationFilter{Text: text}, 10))
			}
			require.NoError(t, store.IndexTurns(ctx))
		}
	}
	finds(map[string]bool{`<zürich> "50%"`: true, "?": true, "5_%": false, "parts": false, "sadly": false})
	require.NoError(t, store.InRun(ctx, id, func(run *db.RunTx) error { return run.Answer(ctx, "Sadly not.") }))
	finds(map[string]bool{"zürich": true, "sadly": true})
	require.NoError(t, store.InRun(ctx, id, func(run *db.RunTx) error { return run.Erase(ctx, domain.Owner.ID) }))
	finds(map[string]bool{"zürich": false, "sadly": false, "TRIP": true})
}

func TestSearchPagesThroughRareAndCommonText(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	dbtest.FillHistory(t, url, 2200)
	store, err := db.Open(ctx, url, nil)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(ctx) }()
	require.NoError(t, errOf(conn.Exec(ctx, "UPDATE conversation SET updated_at = date_trunc('day', updated_at)")), "so that pages end among ties")
	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
		return errOf(tx.ChangeSettings(ctx, domain.Owner.ID, "empty", func(*domain.Settings) error { return nil }))
	}))

	const withTurns, delegated = 220, 22
	for filter, want := range map[db.ConversationFilter]int{
		{}: withTurns + 1, {Text: "GARDEN"}: withTurns, {Text: "garden", HideDelegated: true}: withTurns - delegated,
		{Text: "garden", TitlesOnly: true}: 0, {Text: "harbour"}: 22, {Text: "airship", TitlesOnly: true}: 1,
	} {
		whole := namesFound(t, store, domain.Owner, filter, db.MaxPageSize)
		require.Len(t, whole, want, fmt.Sprint(filter))
		require.Equal(t, whole, namesFound(t, store, domain.Owner, filter, 70))
	}
	for _, cursor := range []string{"50", "x_y", "-1_y", "999999999999999999_y", "1_\x00"} {
		require.Equal(t, domain.Invalid, domain.CodeOf(errOf(store.FindConversations(ctx, domain.Owner, db.ConversationFilter{}, cursor, 1))), cursor)
	}
}

func TestSearchFindsJustTheConversationsThatHoldTheText(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), dbtest.Open(t)
	letters := rapid.RuneFrom([]rune(`abAü% _\東京🙂`))
	texts := rapid.StringOfN(letters, 1, 12, -1)
	holds := map[string][]string{}
	for i := range 30 {
		name, label, reply := fmt.Sprintf("%d%s.", i, texts.Example(3*i)), texts.Example(3*i+1), texts.Example(3*i+2)
		holds[name] = []string{name, label, reply}
		require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
			run, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: name, Kind: domain.KindTurn})
			require.NoError(t, err)
			require.NoError(t, run.Answer(ctx, reply))
			return errOf(tx.ChangeSettings(ctx, domain.Owner.ID, name, func(settings *domain.Settings) error {
				settings.Label = label
				return nil
			}))
		}))
	}
	require.NoError(t, store.IndexTurns(ctx))
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.StringOfN(letters, 1, 4, -1).Draw(r, "text")
		var want []string
		for name, parts := range holds {
			if strings.Contains(strings.ToLower(strings.Join(parts, "\n")), strings.ToLower(text)) {
				want = append(want, name)
			}
		}
		require.ElementsMatch(r, want, namesFound(t, store, domain.Owner, db.ConversationFilter{Text: text}, 100))
	})
}

func TestTurnsThatWereCopiedBeforeAnUpgradeAreStillFound(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	conn, err := pgx.Connect(ctx, url)
	require.NoError(t, err)
	defer func() { _ = conn.Close(ctx) }()
	createSchemaBefore(t, conn, 38)
	require.NoError(t, errOf(conn.Exec(ctx, `
		INSERT INTO conversation (id, owner, name) VALUES ('id', 'owner', 'trip');
		INSERT INTO run (id, owner, author, conversation_id, conversation, number, kind, origin, source, key, options, state, indexed_state, reply)
		VALUES ('run', 'owner', 'owner', 'id', 'trip', 1, 'turn', 'rest', '', '', '{}', 'completed', 'completed', 'Fly to 東京.');
		INSERT INTO turn_text VALUES ('run', 'owner', 'id', 'Fly to 東京.')`)))
	store, err := db.Open(ctx, url, nil)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	for range 2 {
		for _, text := range []string{"fly", "東京"} {
			require.Equal(t, []string{"trip"}, namesFound(t, store, domain.Owner, db.ConversationFilter{Text: text}, 10), text)
		}
		require.NoError(t, store.IndexTurns(ctx))
	}
}
