package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

const (
	deadlockDetected = "40P01"
	maxTxAttempts    = 3
	commitTimeout    = 30 * time.Second
)

// Commit is what a transaction leaves for others to act on. The rows say the
// same, so a commit that nobody heard of is made up for by the sweeper.
type Commit struct {
	Events []domain.Event
	// Released runs need their workflow started.
	Released []domain.Run
	Wakes    []Wake
	Starts   []Start
	// Users are those whose right to sign in may have changed.
	Users []string
	// SignIn says that tokens, devices or the password have changed.
	SignIn bool
	// InDoubt says only that some steps may have been committed unheard.
	InDoubt bool
}

// Wake is a signal that a run's workflow is owed.
type Wake struct {
	Run domain.Run
	due int
}

// Tx is one transaction. It is not safe for concurrent use.
type Tx struct {
	Reader
	// held is q for statements that can wait for the next round trip, where their failure then shows.
	held       *dbgen.Queries
	journalKey []byte
	runs       []*RunTx
	triggers   []Trigger
	steps      []appendedStep
	starts     []Start
	users      []string
	signIn     bool
}

type appendedStep struct {
	run  *RunTx
	step domain.Step
}

// RunTx is a run whose conversation the transaction has locked.
type RunTx struct {
	*Tx
	row      dbgen.Run
	author   domain.User
	dirty    bool
	released bool
	wake     bool
	// happenedAt dates the steps of a turn that took place in another product.
	happenedAt time.Time
}

// Tx runs work in a transaction, then tells the listeners what it committed.
// After a deadlock work runs again, so it must have no effects outside the database.
func (s *Store) Tx(ctx context.Context, work func(*Tx) error) error {
	for attempt := 1; ; attempt++ {
		commit, err := s.tryTx(ctx, work)
		if err == nil {
			s.Hear(commit)
			return nil
		}
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != deadlockDetected || attempt == maxTxAttempts {
			return err
		}
	}
}

func (s *Store) tryTx(ctx context.Context, work func(*Tx) error) (Commit, error) {
	conn, err := begin(ctx, s.pool)
	if err != nil {
		return Commit{}, err
	}
	end := sync.OnceFunc(func() { conn.end(ctx) })
	defer end()
	tx := &Tx{Reader: newReader(conn), held: conn.holding(), journalKey: s.journalKey, triggers: s.triggers}
	if err := work(tx); err != nil {
		return Commit{}, err
	}
	if err := tx.saveRuns(ctx); err != nil {
		return Commit{}, err
	}
	commit := tx.commit()
	if err := s.announce(ctx, tx, commit); err != nil {
		return Commit{}, err
	}
	// A commit goes through even if its caller hangs up. Unless we wait for it,
	// no client hears of it, and a stop leaves its command running.
	committing, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	err = conn.commit(committing)
	end() // Looking for the commit takes a connection too.
	if err != nil && s.wentThrough(committing, tx, err) {
		err = nil
	}
	return commit, err
}

// NoteSignInChange has the commit tell other processes to read tokens, devices and the password again.
func (tx *Tx) NoteSignInChange() { tx.signIn = true }

// InRun runs work in a transaction that has locked the run.
func (s *Store) InRun(ctx context.Context, id domain.RunID, work func(*RunTx) error) error {
	return s.Tx(ctx, func(tx *Tx) error {
		run, err := tx.LockRun(ctx, id)
		if err != nil {
			return err
		}
		return work(run)
	})
}

// LockRun locks the run's conversation until the transaction ends.
func (tx *Tx) LockRun(ctx context.Context, id domain.RunID) (*RunTx, error) {
	if i := slices.IndexFunc(tx.runs, func(run *RunTx) bool { return run.row.ID == id }); i >= 0 {
		return tx.runs[i], nil
	}
	if err := tx.held.ConversationLockByRun(ctx, id); err != nil {
		return nil, fmt.Errorf("lock run %s: %w", id, err)
	}
	row, err := tx.runRow(ctx, id)
	if err != nil {
		return nil, err
	}
	return tx.track(ctx, row)
}

func (tx *Tx) track(ctx context.Context, row dbgen.Run) (*RunTx, error) {
	author, err := tx.authorNow(ctx, row.Author)
	if err != nil {
		return nil, err
	}
	run := &RunTx{Tx: tx, row: row, author: author}
	tx.runs = append(tx.runs, run)
	return run, nil
}

// Run returns the run with this transaction's changes.
func (r *RunTx) Run() domain.Run {
	run := runOf(r.row)
	run.AuthorNow = r.author
	return run
}

func (r *RunTx) save(ctx context.Context) error {
	if !r.dirty {
		return nil
	}
	wakes := 0
	if r.wake {
		wakes = 1
	}
	r.dirty = false
	err := r.held.RunSave(ctx, dbgen.RunSaveParams{
		ID: r.row.ID, State: r.row.State, Reply: r.row.Reply, Error: r.row.Error, StreamEndSeq: r.row.StreamEndSeq,
		ReleasedAt: r.row.ReleasedAt, Wakes: wakes, HeadSeq: r.row.HeadSeq, HeadHash: r.row.HeadHash,
		StartedAt: r.row.StartedAt, EndedAt: r.row.EndedAt,
	})
	if err != nil {
		return fmt.Errorf("save run %s: %w", r.row.ID, err)
	}
	r.row.WakesDue += wakes
	return nil
}

func (tx *Tx) saveRuns(ctx context.Context) error {
	for _, run := range tx.runs {
		if err := run.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) commit() Commit {
	commit := Commit{Starts: tx.starts, Users: tx.users, SignIn: tx.signIn}
	for _, appended := range tx.steps {
		commit.Events = append(commit.Events, domain.Event{Run: appended.run.Run(), Step: &appended.step})
	}
	for _, run := range tx.runs {
		if run.released && !run.row.State.Closed() {
			commit.Released = append(commit.Released, run.Run())
		}
		if run.wake {
			commit.Wakes = append(commit.Wakes, Wake{Run: run.Run(), due: run.row.WakesDue})
		}
	}
	return commit
}
