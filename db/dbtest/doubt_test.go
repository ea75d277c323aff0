package dbtest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
)

// cutter relays connections to PostgreSQL, and cuts the one that next carries its trigger, without passing that on.
// A driver's request to cancel what it has lost never arrives either.
type cutter struct{ trigger atomic.Pointer[[]byte] }

var (
	// The driver names a prepared statement by the hash of its text.
	commitRequest = fmt.Appendf(nil, "%x", sha256.Sum256([]byte("commit")))[:32]
	commitAnswer  = []byte("COMMIT\x00")
	cancelRequest = []byte{0, 0, 0, 16, 0x04, 0xd2, 0x16, 0x2e}
)

// listen returns the database's URL by way of the cutter.
func (c *cutter) listen(t *testing.T, database string) string {
	address, err := url.Parse(database)
	require.NoError(t, err)
	socket := filepath.Join(address.Query().Get("host"), ".s.PGSQL."+address.Query().Get("port"))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var relaying sync.WaitGroup
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		relaying.Wait()
	})
	relaying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := new(net.Dialer).DialContext(t.Context(), "unix", socket)
			if err != nil {
				_ = near.Close()
				continue
			}
			relaying.Go(func() { c.relay(near, far) })
			relaying.Go(func() { c.relay(far, near) })
		}
	})
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	return address.String()
}

func (c *cutter) relay(from io.ReadCloser, to io.WriteCloser) {
	defer func() { _, _ = from.Close(), to.Close() }()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || bytes.HasPrefix(buffer[:n], cancelRequest) {
			return
		}
		if trigger := c.trigger.Load(); trigger != nil && bytes.Contains(buffer[:n], *trigger) && c.trigger.CompareAndSwap(trigger, nil) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func TestCommitWhoseConnectionBreaksIsReportedAsItEnded(t *testing.T) {
	ctx, line := t.Context(), new(cutter)
	store, err := db.Open(ctx, line.listen(t, pgtest.URL(t)), []byte("test key"))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	run := RunWithCall(t, store, "read_file", "{}").Run
	var heard []domain.Event
	store.OnCommit(func(commit db.Commit) { heard = append(heard, commit.Events...) })
	complete := func() error {
		return store.InRun(ctx, run, func(run *db.RunTx) error { return run.Complete(ctx, "Done.") })
	}

	line.trigger.Store(&commitRequest)
	err = complete()
	require.True(t, db.IsOutage(err), "%v", err)
	require.Empty(t, heard)

	line.trigger.Store(&commitAnswer)
	require.NoError(t, complete())
	require.Nil(t, line.trigger.Load(), "the answer was not lost")
	require.Equal(t, domain.StepCompleted, heard[len(heard)-1].Step.Type)
}

// slowCommits has each commit of a step say that it has begun, and go on once somebody waits for it.
const slowCommits = `
CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'lingering';
    FOR i IN 1..2000 LOOP
        EXIT WHEN EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid)));
        PERFORM pg_sleep(0.01);
    END LOOP;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON step INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger()`

func TestCommitThatOutlastsItsConnectionIsWaitedFor(t *testing.T) {
	ctx, line, database := t.Context(), new(cutter), pgtest.URL(t)
	store, err := db.Open(ctx, line.listen(t, database), []byte("test key"))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	conn, err := pgx.Connect(ctx, database)
	require.NoError(t, err)
	_, err = conn.Exec(ctx, slowCommits)
	require.NoError(t, errors.Join(err, conn.Close(ctx)))

	var id domain.RunID
	create := func(tx *db.Tx) (*db.RunTx, error) {
		return tx.CreateRun(ctx, domain.Owner, db.NewRun{Conversation: "main", Kind: domain.KindTurn})
	}
	for _, test := range []struct {
		name string
		open func(*db.Tx) (*db.RunTx, error)
	}{
		{"a conversation's first run", create},
		{"its second", create},
		{"a run whose conversation is reset", func(tx *db.Tx) (*db.RunTx, error) {
			run, err := create(tx)
			require.NoError(t, err)
			return run, run.RetireConversation(ctx)
		}},
		{"a later step", func(tx *db.Tx) (*db.RunTx, error) { return tx.LockRun(ctx, id) }},
	} {
		line.trigger.Store(new([]byte("lingering")))
		require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
			run, err := test.open(tx)
			require.NoError(t, err)
			id = run.Run().ID
			_, err = run.Append(ctx, db.NewStep{Type: domain.StepModelRetry})
			return err
		}), test.name)
		require.Nil(t, line.trigger.Load(), "the connection was not cut")
	}
	_, total, err := store.Conversations(ctx, domain.Owner, 0, 1)
	require.NoError(t, err)
	require.Zero(t, total, "looking left a conversation behind")
}

func TestFailedRunWarnsOfWhatMayHaveHappened(t *testing.T) {
	ctx, store := t.Context(), Open(t)
	const warned = "No model answered.\n\n[Outcome unknown: bash was interrupted and was not run again. Check whether it took effect.]"
	for name, test := range map[string]struct {
		place   string
		outcome domain.Outcome
		want    string
	}{
		"interrupted":       {outcome: domain.OutcomeUnknown, want: warned},
		"a running command": {place: "box", want: warned},
		"done":              {place: "box", outcome: domain.OutcomeDone, want: "No model answered."},
		"a parked call":     {want: "No model answered."},
	} {
		call := RunWithCall(t, store, "bash", "{}")
		require.NoError(t, store.InRun(ctx, call.Run, func(run *db.RunTx) error {
			_, err := run.ClaimEffect(ctx, domain.Effect{ID: call.EffectID(), Tool: "bash", Place: test.place}, domain.ToolCall{})
			require.NoError(t, err)
			if test.outcome != "" {
				require.NoError(t, run.FinishEffect(ctx, call.EffectID(), test.outcome))
			}
			return run.Fail(ctx, "No model answered.")
		}))
		failed, err := store.LoadRun(ctx, call.Run)
		require.NoError(t, err)
		require.Equal(t, test.want, failed.Error, name)
	}
}
