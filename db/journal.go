package db

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// stepsPerRead bounds the memory of a check, since a step's content can be megabytes.
const stepsPerRead = 32

// CheckpointMark identifies a checkpoint. The zero value comes before the first.
type CheckpointMark struct {
	Number int64
	Hash   string
}

// LastCheckpoint returns the newest checkpoint that the database has heard of.
func (r Reader) LastCheckpoint(ctx context.Context) (CheckpointMark, error) {
	row, err := r.q.JournalCheckpointGet(ctx)
	if noRows(err) {
		return CheckpointMark{}, nil
	}
	return CheckpointMark(row), err
}

// LockCheckpoint returns the newest checkpoint, and keeps other writers out until the transaction ends.
func (tx *Tx) LockCheckpoint(ctx context.Context) (CheckpointMark, error) {
	row, err := tx.q.JournalCheckpointLock(ctx)
	return CheckpointMark(row), err
}

// SaveCheckpoint records that a checkpoint, which is safely on disk, covers the heads.
func (tx *Tx) SaveCheckpoint(ctx context.Context, mark CheckpointMark, heads []domain.RunHead) error {
	runs, seqs := columnsOf(heads)
	if err := tx.q.JournalHeadClear(ctx, runs, seqs); err != nil {
		return err
	}
	return tx.q.JournalCheckpointSave(ctx, mark.Number, mark.Hash)
}

// UncoveredHeads returns up to limit heads that no checkpoint covers, in order of run.
func (r Reader) UncoveredHeads(ctx context.Context, after domain.RunID, limit int) ([]domain.RunHead, error) {
	rows, err := r.q.JournalHeadList(ctx, after, limit)
	return mapped(rows, func(row dbgen.JournalHead) domain.RunHead {
		return domain.RunHead{Run: row.RunID, Seq: row.Seq, Type: domain.StepType(row.Type), Hash: row.Hash}
	}), err
}

func columnsOf(heads []domain.RunHead) (runs []string, seqs []int) {
	return mapped(heads, func(head domain.RunHead) string { return string(head.Run) }), mapped(heads, func(head domain.RunHead) int { return head.Seq })
}

// Audit reads the journal as it stood at one instant.
type Audit struct {
	Reader
	key []byte
}

// Audit runs work on a snapshot, which holds up no writer.
func (s *Store) Audit(ctx context.Context, work func(Audit) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		return work(Audit{Reader: newReader(tx), key: s.journalKey})
	})
}

// Runs returns the heads that up to limit runs claim to have, in order of run.
func (a Audit) Runs(ctx context.Context, after domain.RunID, limit int) ([]domain.RunHead, error) {
	rows, err := a.q.JournalRunList(ctx, after, limit)
	return mapped(rows, func(row dbgen.JournalRunListRow) domain.RunHead {
		return domain.RunHead{Run: row.ID, Seq: row.HeadSeq, Hash: row.HeadHash}
	}), err
}

// CompareHeads returns damage for each head that is no longer a step of its run.
func (a Audit) CompareHeads(ctx context.Context, heads []domain.RunHead) ([]domain.Damage, error) {
	runs, seqs := columnsOf(heads)
	rows, err := a.q.JournalHeadCompare(ctx, runs, seqs)
	var found []domain.Damage
	for i, row := range rows {
		head := heads[i]
		damage := domain.Damage{Run: head.Run, Seq: head.Seq, Type: head.Type}
		switch {
		case !row.RunExists:
			damage = domain.Damage{Kind: domain.RunDeleted, Run: head.Run}
		case bytes.Equal(row.Hash, head.Hash):
			continue
		case row.Hash != nil:
			damage.Kind = domain.EntryChanged
		case row.LastSeq > head.Seq:
			damage.Kind = domain.EntryMissing
		case row.LastSeq+1 == head.Seq:
			damage.Kind = domain.TapeCutOff
		default:
			damage = domain.Damage{Kind: domain.TapeCutOff, Run: head.Run, Seq: row.LastSeq + 1}
		}
		found = append(found, damage)
	}
	return found, err
}

// Chain is what checking one run's tape found.
type Chain struct {
	Steps  int
	Erased bool
	// Damage is nil for a tape that is whole.
	Damage *domain.Damage

	last dbgen.Step
	// unexplained is the first step whose content is gone with no erasure after it, so far.
	unexplained *domain.Damage
}

// CheckChain recomputes a run's hashes, up to the first bad entry.
func (a Audit) CheckChain(ctx context.Context, head domain.RunHead) (Chain, error) {
	var chain Chain
	// From below 1, so that a row slipped in ahead of the first is seen.
	for after, more := math.MinInt32, true; more; after = chain.last.Seq {
		rows, err := a.q.JournalStepList(ctx, head.Run, after, stepsPerRead)
		if err != nil {
			return chain, fmt.Errorf("read the tape of run %s: %w", head.Run, err)
		}
		for _, row := range rows {
			if chain.Damage = chain.add(a.key, row.Step, row.Data); chain.Damage != nil {
				return chain, nil
			}
		}
		more = len(rows) == stepsPerRead
	}
	switch last := chain.last; {
	case last.Seq < head.Seq:
		chain.Damage = &domain.Damage{Kind: domain.TapeCutOff, Run: head.Run, Seq: last.Seq + 1}
	case last.Seq > head.Seq || !bytes.Equal(last.Hash, head.Hash):
		chain.Damage = &domain.Damage{Kind: domain.HeadChanged, Run: head.Run, Seq: last.Seq, Type: last.Type}
	default:
		chain.Damage = chain.unexplained
	}
	return chain, nil
}

func (c *Chain) add(key []byte, step dbgen.Step, content []byte) *domain.Damage {
	here := func(kind domain.DamageKind) *domain.Damage {
		return &domain.Damage{Kind: kind, Run: step.RunID, Seq: step.Seq, Type: step.Type}
	}
	switch {
	case step.Seq > c.last.Seq+1:
		return &domain.Damage{Kind: domain.EntryMissing, Run: step.RunID, Seq: c.last.Seq + 1}
	case !bytes.Equal(step.Hash, chainHash(key, c.last.Hash, step)):
		return here(domain.EntryChanged)
	case content == nil:
		if c.unexplained == nil {
			c.unexplained = here(domain.ContentMissing)
		}
	case !bytes.Equal(step.ContentHash, contentHash(key, step, content)):
		return here(domain.ContentChanged)
	case step.Type == domain.StepErased:
		erasure, err := domain.DataOf[domain.Erasure](domain.Step{Data: content})
		if err != nil {
			return here(domain.ContentChanged)
		}
		c.Erased, c.unexplained = true, erasure.Damage
	}
	c.Steps, c.last = c.Steps+1, step
	return nil
}
