package dbtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
)

// cutter relays connections to PostgreSQL, and cuts the one that next carries its trigger, without passing that on.
type cutter struct{ trigger atomic.Pointer[[]byte] }

var (
	// The driver names a prepared statement by the hash of its text.
	commitRequest = fmt.Appendf(nil, "%x", sha256.Sum256([]byte("commit")))[:32]
	commitAnswer  = []byte("COMMIT\x00")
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
		if trigger := c.trigger.Load(); err != nil || trigger != nil && bytes.Contains(buffer[:n], *trigger) && c.trigger.CompareAndSwap(trigger, nil) {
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
