package db_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
)

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

var turns = flag.Int("turns", 5000, "the length of the history that queries are tried on")

type query = func(*db.Tx) error

func errOf[T any](_ T, err error) error { return err }

// At the default length, a scan of a table that grows with use reads 500 rows or more. With -v, it shows what each query read.
func TestQueriesReadLittleOfALongHistory(t *testing.T) {
	t.Parallel()
	const mostRows, mostBlocks = 300, 600
	url := pgtest.URL(t)
	dbtest.FillHistory(t, url, *turns)
	excused := map[string]int64{}
	if *turns < 50_000 {
		// Tables this small are cheaper to scan, and so many names cheaper to read than to look up by trigram.
		url += "&enable_seqscan=off"
		names := int64(*turns/10 + *turns/100)
		excused["conversations zeppelin"], excused["conversations ze"] = names, names
	}
	store, err := db.Open(t.Context(), url+"&pool_max_conns=1", nil)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	queries := listQueries(t, store)
	maps.Copy(queries, turnAndSweepQueries(t, store))
	for _, name := range slices.Sorted(maps.Keys(queries)) {
		var rows, blocks int64
		for range 7 { // From its sixth use on, a prepared statement may get a plan that ignores its parameters.
			read, fetched, err := store.Measure(t.Context(), queries[name])
			require.NoError(t, err, name)
			rows, blocks = max(rows, read), max(blocks, fetched)
		}
		t.Logf("%6d rows %6d blocks  %s", rows, blocks, name)
		if rows-excused[name] > mostRows || blocks > mostBlocks || blocks == 0 {
			t.Errorf("%s read %d rows in %d blocks", name, rows, blocks)
		}
	}
}

func listQueries(t *testing.T, store *db.Store) map[string]query {
	ctx, who, page := t.Context(), domain.Owner, db.Paging{Limit: 10}
	main, lately := domain.Conversation{ID: "id-main"}, time.Now().Add(-22*time.Minute)
	queries := map[string]query{
		"background jobs": func(tx *db.Tx) error { return errOf(tx.BackgroundJobs(ctx, who, "", page)) },
		"changed turns": func(tx *db.Tx) error {
			_, _, err := tx.PastTurnsSince(ctx, who, lately, 2000)
			return err
		},
		"firings": func(tx *db.Tx) error { return errOf(tx.Firings(ctx, domain.Job{ID: "job-10"}, page)) },
		"forks":   func(tx *db.Tx) error { return errOf(tx.Forks(ctx, domain.Run{ID: "run-30", Owner: who.ID})) },
		"grants":  func(tx *db.Tx) error { return errOf(tx.Grants(ctx, who, page)) },
		"hosts":   func(tx *db.Tx) error { return errOf(tx.HostGrants(ctx, who, page)) },
		"history": func(tx *db.Tx) error {
			_, _, err := tx.History(ctx, main, 100, page.Limit)
			return err
		},
		"jobs":      func(tx *db.Tx) error { return errOf(tx.Jobs(ctx, who, false, page)) },
		"jobs left": func(tx *db.Tx) error { return errOf(tx.Jobs(ctx, who, true, page)) },
		"messages":  func(tx *db.Tx) error { return errOf(tx.Messages(ctx, main, page)) },
		"questions": func(tx *db.Tx) error { return errOf(tx.OpenInquiries(ctx, who, "", page)) },
		"said":      func(tx *db.Tx) error { return errOf(tx.PastMessages(ctx, []domain.RunID{"run-100", "run-200"})) },
		"sessions": func(tx *db.Tx) error {
			_, _, err := tx.Conversations(ctx, who, 0, page.Limit)
			return err
		},
		"sleeps":   func(tx *db.Tx) error { return errOf(tx.Sleeps(ctx, who, page)) },
		"spaces":   func(tx *db.Tx) error { return errOf(tx.Spaces(ctx, who, page)) },
		"surfaces": func(tx *db.Tx) error { return errOf(tx.Surfaces(ctx, main.ID)) },
		"tree":     func(tx *db.Tx) error { return errOf(tx.Tree(ctx, "run-30")) },
		"webhooks": func(tx *db.Tx) error { return errOf(tx.WebhookDeliveries(ctx, who, "", "", page)) },
		"refusals": func(tx *db.Tx) error { return errOf(tx.WebhookDeliveries(ctx, who, "", "refused", page)) },
	}
	add := func(list string, filter any, read query) { queries[fmt.Sprintf("%s %v", list, filter)] = read }
	for _, filter := range []db.RunFilter{
		{}, {State: domain.RunFailed}, {State: domain.RunRunning}, {State: domain.RunAwaitingApproval}, {State: domain.RunCompleted}, {Kind: domain.KindNotice},
		{Conversation: "rare"}, {Conversation: "main"}, {Conversation: "main", Kind: domain.KindNotice},
		{Source: "job:rare"}, {Source: "webhook:github"}, {Origin: "cron"}, {Origin: "rest"}, {Since: lately},
	} {
		add("runs", filter, func(tx *db.Tx) error { return errOf(tx.Runs(ctx, who, filter, page)) })
	}
	for _, filter := range []db.ApprovalFilter{
		{}, {State: domain.ApprovalPending}, {State: domain.ApprovalDenied}, {AskedIn: "rare"}, {AskedIn: "main"}, {AskedIn: "chat-5", State: domain.ApprovalPending},
	} {
		add("approvals", filter, func(tx *db.Tx) error { return errOf(tx.Approvals(ctx, who, filter, page)) })
	}
	for _, state := range []domain.DeliveryState{"", domain.DeliveryDead} {
		add("deliveries", state, func(tx *db.Tx) error { return errOf(tx.Deliveries(ctx, who, state, page)) })
	}
	for _, filter := range []db.SpendFilter{{User: who.ID, Since: lately}, {Since: lately}, {User: who.ID, ConversationID: "id-rare"}} {
		filter.Until = time.Now()
		add("spend", filter, func(tx *db.Tx) error { return errOf(tx.Spend(ctx, filter)) })
	}
	for _, filter := range []db.ConversationFilter{{}, {HideDelegated: true}, {UsedSince: lately}} {
		add("conversations", filter, func(tx *db.Tx) error { return errOf(tx.FindConversations(ctx, who, filter, "", page.Limit)) })
	}
	most, err := store.FindConversations(ctx, who, db.ConversationFilter{}, "", *turns/10-2*page.Limit)
	require.NoError(t, err)
	add("conversations", "far down", func(tx *db.Tx) error {
		return errOf(tx.FindConversations(ctx, who, db.ConversationFilter{}, most.Next, page.Limit))
	})
	for _, text := range []string{"zeppelin", "ze", "東京"} {
		add("conversations", text, func(tx *db.Tx) error {
			return errOf(tx.FindConversations(ctx, who, db.ConversationFilter{Text: text}, "", page.Limit))
		})
	}
	return queries
}

func turnAndSweepQueries(t *testing.T, store *db.Store) map[string]query {
	ctx := t.Context()
	run, err := store.LoadRun(ctx, domain.RunID(fmt.Sprint("run-", *turns)))
	require.NoError(t, err)
	return map[string]query{
		"turn: its whole course": func(tx *db.Tx) error {
			turn, err := tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: "main", Kind: domain.KindTurn})
			require.NoError(t, err)
			require.NoError(t, errOf(turn.Enqueue(ctx)))
			require.NoError(t, turn.Begin(ctx))
			return turn.Fail(ctx, "It went wrong.")
		},
		"turn: transcript":  func(tx *db.Tx) error { return errOf(tx.Recollect(ctx, run)) },
		"turn: grants":      func(tx *db.Tx) error { return errOf(tx.GrantsFor(ctx, run, "write_file")) },
		"turn: labels":      func(tx *db.Tx) error { return errOf(tx.Labels(ctx, run.ConversationID)) },
		"turn: refusals":    func(tx *db.Tx) error { return errOf(tx.AnsweredApprovals(ctx, run.ID)) },
		"turn: last wait":   func(tx *db.Tx) error { return errOf(tx.LastWaitForPerson(ctx, run.ID)) },
		"turn: relatives":   func(tx *db.Tx) error { return errOf(tx.CostOfRelatives(ctx, run)) },
		"turn: questions":   func(tx *db.Tx) error { return errOf(tx.OpenInquiries(ctx, domain.Owner, run.ID, db.Paging{Limit: 1})) },
		"sweep: active":     func(tx *db.Tx) error { return errOf(tx.ActiveRuns(ctx, domain.RunPending, 0, 200)) },
		"sweep: wakes":      func(tx *db.Tx) error { return errOf(tx.WakesDue(ctx, 200)) },
		"sweep: deliveries": func(tx *db.Tx) error { return errOf(tx.UnfinishedDeliveries(ctx, "", 50)) },
		"sweep: background": func(tx *db.Tx) error { return errOf(tx.UnfinishedBackgroundJobs(ctx, "", 50)) },
		"sweep: jobs":       func(tx *db.Tx) error { return errOf(tx.JobsToReconcile(ctx, "UTC")) },
		"sweep: overdue":    func(tx *db.Tx) error { return tx.WakeOverdueJobs(ctx, time.Now(), time.Minute, time.Minute) },
		"sweep: erasable": func(tx *db.Tx) error {
			return errOf(tx.ErasableRuns(ctx, db.ErasableFilter{Before: time.Now()}, db.Erasable{}, 10))
		},
	}
}
