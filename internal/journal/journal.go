// Package journal proves that the runs' tapes are as they were written.
//
// The database chains each run's steps over keyed hashes. That shows a changed
// or missing step, but not a tape cut short or a run deleted whole. So signed
// checkpoints, kept outside the database, record how far each run had come.
package journal

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/home"
)

const (
	keyFile = "checkpoint.key"
	// headsPerCheckpoint bounds a file. A longer backlog takes several.
	headsPerCheckpoint = 1000
)

// Journal is safe for concurrent use, also by several processes that share a home.
type Journal struct {
	store *db.Store
	home  home.Dir
	key   ed25519.PrivateKey
	// forgetters remove what other parts keep of a conversation.
	forgetters []func(conversationID string) error
}

// Open reads the signing key, making one on first use.
func Open(store *db.Store, dir home.Dir) (*Journal, error) {
	secret, err := dir.Secret(keyFile)
	if err != nil {
		return nil, err
	}
	seed := sha256.Sum256([]byte(secret))
	return &Journal{store: store, home: dir, key: ed25519.NewKeyFromSeed(seed[:])}, nil
}

// Checkpoint signs the heads of the runs that changed since the last one. If none did, it writes nothing.
func (j *Journal) Checkpoint(ctx context.Context) (domain.Checkpointed, error) {
	var done domain.Checkpointed
	for after := domain.RunID(""); ; {
		mark, heads, err := j.checkpointFrom(ctx, after)
		if err != nil {
			return done, fmt.Errorf("write a checkpoint: %w", err)
		}
		done = domain.Checkpointed{Number: mark.Number, Hash: mark.Hash, Runs: done.Runs + len(heads)}
		if len(heads) < headsPerCheckpoint {
			return done, nil
		}
		after = heads[len(heads)-1].Run
	}
}

// checkpointFrom writes the file before the database hears of it. After a crash
// or a retry in between, the next checkpoint follows that file and covers the same heads again.
func (j *Journal) checkpointFrom(ctx context.Context, after domain.RunID) (mark db.CheckpointMark, heads []domain.RunHead, err error) {
	if heads, err = j.store.UncoveredHeads(ctx, after, 1); err != nil {
		return mark, nil, err
	}
	if len(heads) == 0 {
		mark, err = j.store.LastCheckpoint(ctx)
		return mark, nil, err
	}
	err = j.store.Tx(ctx, func(tx *db.Tx) (err error) {
		if mark, err = tx.LockCheckpoint(ctx); err != nil {
			return err
		}
		if heads, err = tx.UncoveredHeads(ctx, after, headsPerCheckpoint); err != nil || len(heads) == 0 {
			return err
		}
		if mark, err = j.newestFrom(mark); err != nil {
			return err
		}
		if mark, err = j.write(checkpoint{Number: mark.Number + 1, Previous: mark.Hash, At: time.Now().UTC(), Heads: heads}); err != nil {
			return err
		}
		return tx.SaveCheckpoint(ctx, mark, heads)
	})
	return mark, heads, err
}
