package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Recollection is a transcript in its two parts.
type Recollection struct {
	// Compaction is the latest summary, made At that time. It is empty if there is none.
	domain.Compaction
	At time.Time
	// Entries are what the summary does not cover.
	Entries []domain.Entry
	// Recalled and Offered hold what memory added to the runs of those entries.
	Recalled map[domain.RunID]domain.Recalled
	Offered  map[domain.RunID]bool
}

// Recollect returns what the model may read during a run.
func (r Reader) Recollect(ctx context.Context, run domain.Run) (Recollection, error) {
	all := Recollection{Recalled: map[domain.RunID]domain.Recalled{}, Offered: map[domain.RunID]bool{}}
	rows, err := r.q.MessageListForModel(ctx, run.ConversationID, run.Number)
	if err != nil {
		return all, fmt.Errorf("read the transcript: %w", err)
	}
	said := make([]dbgen.MessageListLatestRow, 0, len(rows))
	for _, row := range rows {
		switch id := row.RunID; domain.StepType(row.Type) {
		case domain.StepCompacted:
			all.At, err = row.At, json.Unmarshal(row.Data, &all.Compaction)
		case domain.StepRecalled:
			var recalled domain.Recalled
			err = json.Unmarshal(row.Data, &recalled)
			all.Recalled[id] = recalled
		case domain.StepFactsOffered:
			all.Offered[id] = true
		default:
			said = append(said, dbgen.MessageListLatestRow{RunID: id, Audience: domain.Everyone, At: row.At, Data: row.Data})
		}
		if err != nil {
			return all, fmt.Errorf("decode %s of run %s: %w", row.Type, row.RunID, err)
		}
	}
	all.Entries, err = entriesOf(said)
	return all, err
}

// Transcript is the latest summary if there is one, the runs since then, and the run so far.
func (all Recollection) Transcript() []domain.Entry {
	if all.Summary == "" {
		return all.Entries
	}
	opening := mapped(all.Messages(), func(message domain.Message) domain.Entry {
		return domain.Entry{At: all.At, Audience: domain.Everyone, Message: message}
	})
	return append(opening, all.Entries...)
}

// Transcript returns the messages that the model may read during a run.
func (r Reader) Transcript(ctx context.Context, run domain.Run) ([]domain.Entry, error) {
	all, err := r.Recollect(ctx, run)
	return all.Transcript(), err
}

// Compacting returns how far the run's summary had come, or the zero value.
func (r Reader) Compacting(ctx context.Context, run domain.RunID) (domain.Compacting, error) {
	row, err := r.q.StepGetLast(ctx, run, domain.StepCompacting)
	if noRows(err) {
		return domain.Compacting{}, nil
	}
	if err != nil {
		return domain.Compacting{}, fmt.Errorf("read a summary in progress: %w", err)
	}
	return domain.DataOf[domain.Compacting](stepOf(row))
}

// Compacted reports whether the run committed a summary.
func (r Reader) Compacted(ctx context.Context, run domain.RunID) (bool, error) {
	_, found, err := Lookup[struct{}](ctx, r, run, domain.StepCompacted, domain.CompactedKey)
	return found, err
}

// Compact puts a summary in place of the runs before this one. The run's first summary stands.
func (r *RunTx) Compact(ctx context.Context, compaction domain.Compaction) error {
	if done, err := r.Compacted(ctx, r.row.ID); done || err != nil {
		return err
	}
	step, err := r.Append(ctx, NewStep{Type: domain.StepCompacted, Key: domain.CompactedKey, Data: compaction})
	if err != nil {
		return err
	}
	return r.q.CompactionInsert(ctx, dbgen.CompactionInsertParams{ConversationID: r.row.ConversationID, RunNumber: r.row.Number, RunID: r.row.ID, Seq: step.Seq})
}
