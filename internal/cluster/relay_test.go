package cluster_test

import (
	"context"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/bus"
	"holdfast/internal/cluster"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/prereq"
	"holdfast/internal/signin"
)

const patience = time.Minute

func TestMain(m *testing.M) {
	prereq.SeedProperties()
	os.Exit(pgtest.Main(m))
}

type process struct {
	store    *db.Store
	bus      *bus.Bus
	accounts *signin.Service
}

func openStore(t *testing.T, url string) *db.Store {
	store, err := db.Open(t.Context(), url, []byte("key"))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return store
}

func join(t *testing.T, url string, gateway bool) process {
	p := process{store: openStore(t, url), bus: bus.New()}
	var err error
	p.accounts, err = signin.Open(t.Context(), signin.Options{Store: p.store})
	require.NoError(t, err)
	relay := cluster.New(cluster.Options{Store: p.store, Bus: p.bus, Accounts: p.accounts, Logger: slog.New(slog.DiscardHandler), Gateway: gateway})
	p.store.OnCommit(func(commit db.Commit) { p.bus.Publish(commit.Events...) })
	stop, err := relay.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(stop)
	return p
}

func execute(t *testing.T, url, statement string) {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), statement)
	require.NoError(t, err)
	require.NoError(t, conn.Close(t.Context()))
}

// stream opens a run on a worker, and returns its context and a way to stream its text so far.
func (p process) stream(t *testing.T) (domain.Run, context.Context, func(string)) {
	run, err := p.store.LoadRun(t.Context(), dbtest.RunWithCall(t, p.store, "read_file", "{}").Run)
	require.NoError(t, err)
	open, release := p.bus.WhileOpen(t.Context(), run.ID)
	t.Cleanup(release)
	return run, open, func(text string) {
		p.bus.Publish(domain.Event{Run: run, Delta: &domain.Delta{Partial: domain.Partial{Step: 2, Attempt: 1, Text: text}}})
	}
}

func cancel(t *testing.T, store *db.Store, run domain.RunID) {
	require.NoError(t, store.InRun(t.Context(), run, func(locked *db.RunTx) error { return locked.Cancel(t.Context(), domain.Partial{}) }))
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, 5*time.Millisecond)
}

func TestALateGatewayGetsTheWholeTextAndThenTheEnd(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	worker, early := join(t, url, false), join(t, url, true)
	run, _, say := worker.stream(t)
	text := strings.Repeat("€", 20_000)
	say(text)
	eventually(t, func() bool { return early.bus.Live(run.ID).Text == text })
	late := join(t, url, true)
	eventually(t, func() bool { return late.bus.Live(run.ID).Text == text })

	events := late.bus.Subscribe(domain.Owner, run.ID)
	defer events.Close()
	say(text + " last words")
	cancel(t, worker.store, run.ID)
	waiting, giveUp := context.WithTimeout(t.Context(), patience)
	defer giveUp()
	var heard string
	for closed := false; !closed; {
		batch, err := events.Next(waiting)
		require.NoError(t, err)
		for _, event := range batch {
			if event.Delta != nil {
				heard += event.Delta.Text[event.Delta.Offset:]
			} else {
				closed = closed || event.Step.Closes()
			}
		}
	}
	require.Equal(t, " last words", heard)
}

func TestWhatWentUnheardIsMadeUpFor(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	worker, gateway := join(t, url, false), join(t, url, true)
	run, open, _ := worker.stream(t)
	require.NoError(t, gateway.accounts.SetPassword(t.Context(), domain.Owner, "the first password"))
	eventually(t, worker.accounts.HasPassword)
	session, err := gateway.accounts.ByPassword("peer", "the first password")
	require.NoError(t, err)
	events := gateway.bus.Subscribe(domain.Owner, "another run")
	defer events.Close()

	// This store announces nothing, so its commits are like those made while a connection is down.
	silent := openStore(t, url)
	cancel(t, silent, run.ID)
	require.NoError(t, silent.Tx(t.Context(), func(tx *db.Tx) error { return tx.SetPasswordHash(t.Context(), "another") }))
	require.NoError(t, open.Err())
	execute(t, url, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")

	eventually(t, func() bool { return open.Err() != nil && session.Revoked() })
	require.ErrorIs(t, context.Cause(open), bus.ErrRunClosed)
	_, err = events.Next(t.Context())
	require.ErrorIs(t, err, bus.ErrTooSlow)
}

func TestAHostIsLostOnlyWhileOthersCouldReport(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	store := openStore(t, url)
	report := func(host string) {
		require.NoError(t, store.ReportMember(t.Context(), domain.Member{Role: domain.ProcessWorker, Host: host}))
	}
	holderFor := func(asker string) string {
		host, _, err := store.Place(t.Context(), "thing", asker, time.Hour)
		require.NoError(t, err)
		return host
	}
	report("a")
	report("b")
	require.Equal(t, "a", holderFor("a"))
	require.Equal(t, "a", holderFor("b"))

	execute(t, url, "UPDATE member SET seen_at = now() - interval '2 hours', steady_since = now() - interval '3 hours'")
	report("b")
	require.Equal(t, "a", holderFor("b"), "everyone was away")

	execute(t, url, "UPDATE member SET steady_since = now() - interval '3 hours', seen_at = now() + interval '1 minute' WHERE host = 'b'")
	require.Equal(t, "b", holderFor("b"))
	report("a")
	require.Equal(t, "b", holderFor("a"), "a host that returns gets nothing back")
}
