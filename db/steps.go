package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// NewStep describes a step to append.
type NewStep struct {
	Type domain.StepType
	// Key, if set, may be used once for each run and type. Look it up first.
	Key  string
	Data any
	// Audience, if set, puts the "message" field of Data in the transcript.
	Audience domain.Audience
	// Labels mark the message and its conversation.
	Labels []domain.Label
}

// Append adds a step to the run's tape. Subscribers hear of it after the commit.
func (r *RunTx) Append(ctx context.Context, next NewStep) (domain.Step, error) {
	if next.Data == nil {
		next.Data = struct{}{}
	}
	data, err := json.Marshal(next.Data)
	if err != nil {
		return domain.Step{}, fmt.Errorf("encode %s: %w", next.Type, err)
	}
	// PostgreSQL keeps microseconds, and the hash must cover what it keeps.
	step := domain.Step{Seq: r.row.HeadSeq + 1, Type: next.Type, At: time.Now().UTC().Truncate(time.Microsecond), Data: data}
	if !r.happenedAt.IsZero() {
		step.At = r.happenedAt.UTC().Truncate(time.Microsecond)
	}
	link := dbgen.Step{RunID: r.row.ID, Seq: step.Seq, Type: step.Type, Key: next.Key, At: step.At}
	link.ContentHash = contentHash(r.journalKey, link, data)
	link.Hash = chainHash(r.journalKey, r.row.HeadHash, link)
	err = r.held.StepInsert(ctx, dbgen.StepInsertParams{
		RunID: link.RunID, Seq: link.Seq, Type: link.Type, Key: link.Key, At: link.At,
		ContentHash: link.ContentHash, Hash: link.Hash, Data: data,
	})
	if err != nil {
		return step, fmt.Errorf("append %s: %w", next.Type, err)
	}
	if step.Type == domain.StepAttached {
		step.Data = []byte(attachedView)
	}
	r.row.HeadSeq, r.row.HeadHash, r.dirty = link.Seq, link.Hash, true
	if step.EndsStream() {
		r.row.Partial, r.row.StreamEndSeq = domain.Partial{}, step.Seq
	}
	r.steps = append(r.steps, appendedStep{run: r, step: step})
	if next.Audience != "" {
		if err := r.addToTranscript(ctx, step, next); err != nil {
			return step, err
		}
	}
	if err := r.AddLabels(ctx, next.Labels); err != nil {
		return step, err
	}
	for _, trigger := range r.triggers {
		if err := trigger(ctx, r, step); err != nil {
			return step, err
		}
	}
	return step, nil
}

// Head returns the number of the run's newest step.
func (r *RunTx) Head() int { return r.row.HeadSeq }

func stepOf[Row dbgen.StepGetByKeyRow | dbgen.StepGetLastRow | dbgen.StepListRow](from Row) domain.Step {
	row := dbgen.StepListRow(from)
	if row.Data == nil && row.Type == domain.StepAttached {
		row.Data = []byte(attachedView)
	}
	if row.Data == nil {
		row.Data = []byte("null") // erased
	}
	return domain.Step{Seq: row.Seq, Type: row.Type, At: row.At.UTC(), Data: row.Data}
}

// Recorded is the decoded data of a step, with its place on the tape.
type Recorded[T any] struct {
	Seq  int
	Data T
}

// Lookup returns the step that was appended under a key, if there is one.
func Lookup[T any](ctx context.Context, r Reader, run domain.RunID, stepType domain.StepType, key string) (Recorded[T], bool, error) {
	row, err := r.q.StepGetByKey(ctx, run, stepType, key)
	if noRows(err) {
		return Recorded[T]{}, false, nil
	}
	if err != nil {
		return Recorded[T]{}, false, fmt.Errorf("look up %s %s: %w", stepType, key, err)
	}
	data, err := domain.DataOf[T](stepOf(row))
	return Recorded[T]{Seq: row.Seq, Data: data}, err == nil, err
}

// Tape returns up to limit steps of a run, in order, from after a sequence number on.
func (r Reader) Tape(ctx context.Context, run domain.Run, after, limit int) ([]domain.Step, error) {
	rows, err := r.q.StepList(ctx, run.ID, after, limit)
	return mapped(rows, stepOf), err
}
