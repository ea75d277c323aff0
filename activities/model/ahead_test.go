package model

import (
	"errors"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/activities/tools"
	"holdfast/db"
	"holdfast/db/dbtest"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/postgres/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestEarlyReadingIsUsedOnceAndOnlyWhileItHolds(t *testing.T) {
	settings := new(config.Config)
	chat := domain.Run{ID: "chat", AuthorNow: domain.User{ID: "guest", UserSettings: domain.UserSettings{Folders: []string{"photos"}}}}
	demoted, job, fork := chat, chat, chat
	demoted.AuthorNow.Folders, job.Source, fork.StartedAt = nil, "job", new(time.Now())
	for name, test := range map[string]struct {
		released, begun domain.Run
		config          *config.Config
		after           time.Duration
		err             error
		want            bool
	}{
		"fresh":            {released: chat, begun: chat, config: settings, want: true},
		"late":             {released: chat, begun: chat, config: settings, after: freshFor},
		"a changed config": {released: chat, begun: chat, config: new(config.Config)},
		"a lost right":     {released: chat, begun: demoted, config: settings},
		"a failed read":    {released: chat, begun: chat, config: settings, err: errors.New("the database is away")},
		"an automation":    {released: job, begun: job, config: settings},
		"a fork":           {released: fork, begun: fork, config: settings},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, ahead := t.Context(), NewAhead()
			go func() {
				select {
				case early := <-ahead.idle:
					early.config, early.system, early.err = settings, []string{"prompt"}, test.err
					close(early.done)
				case <-ctx.Done():
				}
			}()
			synctest.Wait()
			ahead.Hear(db.Commit{Released: []domain.Run{test.released}})
			time.Sleep(test.after)
			synctest.Wait()

			known, fresh := ahead.take(ctx, test.begun, test.config)
			if require.Equal(t, test.want, fresh, name); fresh {
				require.Equal(t, []string{"prompt"}, known.system)
			}
			_, again := ahead.take(ctx, test.begun, test.config)
			require.False(t, again, name)
		})
	}
}

func TestCommitNeverWaitsForAReader(t *testing.T) {
	ahead, chat := NewAhead(), domain.Run{ID: "chat"}
	ahead.Hear(db.Commit{Released: []domain.Run{chat}})
	_, fresh := ahead.take(t.Context(), chat, nil)
	require.False(t, fresh)
}

// firstAttempt is the one that begins a new turn of the conversation "main".
func firstAttempt(t *testing.T, store *db.Store, options domain.RunOptions) *attempt {
	settings := new(config.Config)
	caller := &Caller{Store: store, Tools: new(tools.Registry), Ahead: NewAhead(), Config: func() *config.Config { return settings }}
	first := &attempt{Caller: caller, config: settings, step: 1, first: true}
	require.NoError(t, store.Tx(t.Context(), func(tx *db.Tx) error {
		run, err := tx.CreateRun(t.Context(), domain.Owner, db.NewRun{Conversation: "main", Kind: domain.KindTurn, Options: options})
		if err == nil {
			first.run = run.Run()
		}
		return err
	}))
	return first
}

func leaveReading(a *attempt, prompt string) {
	early := &earlyReading{run: a.run, config: a.config, reading: reading{system: []string{prompt}}, done: make(chan struct{})}
	close(early.done)
	a.Ahead.byRun.Store(a.run.ID, early)
}

func TestRequestReadBeforeAnErasureIsNotKept(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), dbtest.Open(t)
	keptSteps := func(a *attempt) []int {
		a.began = time.Now()
		known, err := a.readOrTake(ctx)
		require.NoError(t, err)
		a.sent = &db.SentRequest{System: known.system}
		require.NoError(t, store.InRun(ctx, a.run.ID, func(run *db.RunTx) error { return a.keepRequest(ctx, run) }))
		steps, err := store.RequestSteps(ctx, a.run)
		require.NoError(t, err)
		return steps
	}
	earlier := firstAttempt(t, store, domain.RunOptions{}).run
	require.NoError(t, store.InRun(ctx, earlier.ID, func(run *db.RunTx) error { return run.Answer(ctx, "A secret.") }))

	var overtaken *attempt
	require.NoError(t, store.Tx(ctx, func(tx *db.Tx) error {
		// The erasure begins before the message comes, and gets the conversation's lock after it.
		_, err := tx.LoadRun(ctx, earlier.ID)
		require.NoError(t, err)
		overtaken = firstAttempt(t, store, domain.RunOptions{})
		leaveReading(overtaken, "A secret.")
		run, err := tx.LockRun(ctx, earlier.ID)
		require.NoError(t, err)
		return run.Erase(ctx, domain.Owner.ID)
	}))
	require.Empty(t, keptSteps(overtaken))

	later := firstAttempt(t, store, domain.RunOptions{})
	leaveReading(later, "No secret.")
	require.Equal(t, []int{1}, keptSteps(later))
}

// An attempt reads again after a compaction, which a reading that came late may be older than.
func TestOnlyAnAttemptsFirstReadingMayBeEarly(t *testing.T) {
	t.Parallel()
	first := firstAttempt(t, dbtest.Open(t), domain.RunOptions{Compact: true})
	_, err := first.readOrTake(t.Context())
	require.NoError(t, err)
	leaveReading(first, "stale")
	known, err := first.readOrTake(t.Context())
	require.NoError(t, err)
	require.Empty(t, known.system)
}
