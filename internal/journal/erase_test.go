package journal_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
)

func (f *fixture) erase(request domain.EraseRequest) domain.Erased {
	f.t.Helper()
	erased, err := f.Erase(f.t.Context(), domain.Owner, request)
	require.NoError(f.t, err)
	return erased
}

func (f *fixture) reply(id domain.RunID) string {
	f.t.Helper()
	run, err := f.store.LoadRun(f.t.Context(), id)
	require.NoError(f.t, err)
	return run.Reply
}

func TestErasingTakesWholeClosedRunsAndLeavesTheChainValid(t *testing.T) {
	f := newFixture(t)
	closed, other, open := f.finished("a"), f.finished("b"), f.start("a", 1)
	f.checkpoint()
	require.Equal(t, domain.Erased{Runs: 1, Busy: 1}, f.erase(domain.EraseRequest{Conversation: "a", DryRun: true}))
	require.Equal(t, "private", f.reply(closed))
	require.Equal(t, domain.Erased{Runs: 1, Busy: 1}, f.erase(domain.EraseRequest{Conversation: "a"}))
	require.Equal(t, domain.Erased{Busy: 1}, f.erase(domain.EraseRequest{Conversation: "a"}))
	require.Equal(t, []string{"", "private"}, []string{f.reply(closed), f.reply(other)})

	run, err := f.store.LoadRun(t.Context(), open)
	require.NoError(t, err)
	transcript, err := f.store.Transcript(t.Context(), run)
	require.NoError(t, err)
	require.Len(t, transcript, 1)
	report := f.verify()
	require.True(t, report.OK)
	require.Equal(t, 1, report.ErasedRuns)
}

func TestNoTableKeepsACopyOfWhatWasErased(t *testing.T) {
	f := newFixture(t)
	ctx, id := t.Context(), f.start("a", 1)
	ref := domain.CallRef{Run: id, Step: 1}
	require.NoError(t, f.store.InRun(ctx, id, func(run *db.RunTx) error {
		_, err := run.RequestApproval(ctx, ref, domain.Question{Prompt: "private", Action: domain.Action{Diff: "private"}}, time.Hour)
		require.NoError(t, err)
		_, _, err = run.ResolveApproval(ctx, ref.ApprovalID(), db.Resolution{State: domain.ApprovalDenied, Decision: domain.Decision{Reason: "private"}})
		require.NoError(t, err)
		return run.Fail(ctx, "private")
	}))
	f.sql(`INSERT INTO judge_answer SELECT id, 'q', '"private"' FROM conversation;
		INSERT INTO node (id, owner, name, code_hash, code_until, expires_at) VALUES ('n', 'owner', 'n', '', now(), now());
		INSERT INTO node_call (id, node_id, run_id, owner, request, result, wait_until) SELECT id, 'n', id, owner, '"private"', '"private"', now() FROM run;
		INSERT INTO delivery (id, owner, kind, target, run_id, seq, approval_id, cause, text, state)
		SELECT 'd', owner, 'notice', '{}', id, 0, '', '', 'private', 'dead' FROM run;
		INSERT INTO guard_grant (id, owner, approval_id, scope, tool, terms, conversation_id, conversation, source, source_version, revoked_at)
		SELECT 'g', a.owner, a.id, 'always', 'bash', '"private"', c.id, c.name, '', '', now() FROM approval a, conversation c`)
	holders := func() (tables []string) {
		require.NoError(t, f.raw.QueryRow(ctx, `SELECT array_agg(tablename::text ORDER BY tablename) FROM pg_tables WHERE schemaname = 'public'
			AND query_to_xml(format('SELECT x::text FROM %I.%I x', schemaname, tablename), true, false, '')::text LIKE '%private%'`).Scan(&tables))
		return tables
	}
	require.Equal(t, []string{"approval", "delivery", "guard_grant", "judge_answer", "node_call", "run", "step_content"}, holders())
	f.erase(domain.EraseRequest{Before: new(time.Now())})
	require.Empty(t, holders())
	require.True(t, f.verify().OK)
}

func TestErasingDoesNotHideEarlierDamage(t *testing.T) {
	f := newFixture(t)
	id := f.finished("a")
	f.sql("UPDATE step_content SET data = '{}' WHERE seq = 2")
	require.Equal(t, 1, f.erase(domain.EraseRequest{Conversation: "a"}).Runs)
	require.Equal(t, []domain.Damage{{Kind: domain.ContentChanged, Run: id, Seq: 2, Type: typeOf(2)}}, f.verify().Damage)
}

func TestAnErasureCannotBeFaked(t *testing.T) {
	f := newFixture(t)
	id := f.finished("a")
	f.sql("DELETE FROM step_content; UPDATE run SET erased_at = now()")
	require.Equal(t, []domain.Damage{{Kind: domain.ContentMissing, Run: id, Seq: 1, Type: typeOf(1)}}, f.verify().Damage)
}

func TestRetentionErasesOnlyOldRunsThatNothingNeeds(t *testing.T) {
	f := newFixture(t)
	old, owed, recent := f.finished("a"), f.finished("a"), f.finished("a")
	f.sql("UPDATE run SET ended_at = now() - interval '31 days' WHERE id <> '%s'", recent)
	f.sql(`INSERT INTO delivery (id, owner, kind, target, run_id, seq, approval_id, cause, text) VALUES ('d', 'owner', 'reply', '{}', '%s', 3, '', '', '')`, owed)
	require.NoError(t, f.Retain(t.Context(), 0))
	require.Equal(t, "private", f.reply(old))
	require.NoError(t, f.Retain(t.Context(), 30))
	require.Equal(t, []string{"", "private", "private"}, []string{f.reply(old), f.reply(owed), f.reply(recent)})
}

func TestAVagueOrMistakenRequestErasesNothing(t *testing.T) {
	f := newFixture(t)
	id := f.finished("a")
	for want, request := range map[string]domain.EraseRequest{
		"Say what to erase": {}, "in the future": {Before: new(time.Now().AddDate(1, 0, 0))}, `no conversation "A"`: {Conversation: "A"},
	} {
		_, err := f.Erase(t.Context(), domain.Owner, request)
		require.ErrorContains(t, err, want)
	}
	erased, err := f.Erase(t.Context(), domain.Principal{ID: "guest"}, domain.EraseRequest{Before: new(time.Now())})
	require.NoError(t, err)
	require.Zero(t, erased)
	require.Equal(t, "private", f.reply(id))
}

func TestRetentionLeavesAnOpenRunHoweverOld(t *testing.T) {
	f := newFixture(t)
	old, young, open := f.finished("a"), f.finished("a"), f.start("a", 1)
	f.sql("UPDATE run SET created_at = now() - interval '200 days'")
	f.sql("UPDATE run SET ended_at = now() - interval '91 days' WHERE id = '%s'", old)
	f.sql("UPDATE run SET ended_at = now() - interval '89 days' WHERE id = '%s'", young)
	require.NoError(t, f.Retain(t.Context(), 90))
	require.Equal(t, []string{"", "private"}, []string{f.reply(old), f.reply(young)})
	var kept bool
	require.NoError(t, f.raw.QueryRow(t.Context(), "SELECT EXISTS (SELECT 1 FROM message WHERE run_id = $1)", string(open)).Scan(&kept))
	require.True(t, kept)
}
