package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"holdfast/db/dbgen"
)

// Start asks for a workflow other than a turn.
type Start struct {
	WorkflowID string
	Workflow   string
	// Input must hold references only.
	Input any
	// Wake sends the workflow domain.SignalWake, and starts it if none with the
	// id is open. Without it, an id is started once and never again.
	Wake bool
	// Again starts an id whose last workflow has ended, without a signal. The outbox does not keep it.
	Again bool

	row int64
}

func startOf(row dbgen.Outbox) Start {
	return Start{WorkflowID: row.WorkflowID, Workflow: row.Workflow, Input: json.RawMessage(row.Input), Wake: row.Wake, row: row.ID}
}

// StartWorkflow promises that the workflow is started if the transaction commits.
func (tx *Tx) StartWorkflow(ctx context.Context, start Start) error {
	input, err := json.Marshal(start.Input)
	if err != nil {
		return fmt.Errorf("encode the input of %s: %w", start.WorkflowID, err)
	}
	row, err := tx.q.OutboxInsert(ctx, dbgen.OutboxInsertParams{WorkflowID: start.WorkflowID, Workflow: start.Workflow, Input: input, Wake: start.Wake})
	if err != nil {
		return fmt.Errorf("queue workflow %s: %w", start.WorkflowID, err)
	}
	tx.starts = append(tx.starts, startOf(row))
	return nil
}

// StartsDue returns up to limit starts that were promised before a time and not confirmed.
func (r Reader) StartsDue(ctx context.Context, before time.Time, limit int) ([]Start, error) {
	rows, err := r.q.OutboxList(ctx, before, limit)
	return mapped(rows, startOf), err
}

// ConfirmStart records that Temporal has the start.
func (s *Store) ConfirmStart(ctx context.Context, start Start) error {
	return s.q.OutboxDelete(ctx, start.row)
}
