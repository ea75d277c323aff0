package db

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"holdfast/internal/domain"
)

// Wake has the run's workflow look again at what it waits for.
func (r *RunTx) Wake() {
	if !r.row.State.Closed() {
		r.wake, r.dirty = true, true
	}
}

// AnswerEarly is Answer for a turn whose last model reply may have calls left, which are not run.
func (r *RunTx) AnswerEarly(ctx context.Context, reply string) error {
	if r.row.State.Closed() {
		return nil
	}
	if err := r.answerOpenCalls(ctx); err != nil {
		return err
	}
	return r.Answer(ctx, reply)
}

// CountDelegations returns how many runs this one has delegated, and how many its whole tree has.
// Both hold until the transaction ends.
func (r *RunTx) CountDelegations(ctx context.Context) (own, tree int, err error) {
	root := string(r.Run().Root())
	if err := r.q.DelegationLockTree(ctx, root); err != nil {
		return 0, 0, fmt.Errorf("lock the tree of run %s: %w", root, err)
	}
	counts, err := r.q.DelegationCount(ctx, string(r.row.ID), root)
	return int(counts.OfParent), int(counts.InTree), err
}

// RecordDelegation enters a new run in the tree that its lineage names.
func (r *RunTx) RecordDelegation(ctx context.Context) error {
	lineage := r.row.Options.Lineage
	return r.q.DelegationInsert(ctx, r.row.ID, string(lineage.Parent), lineage.Root)
}

// Children returns the runs that one has delegated, oldest first.
func (r Reader) Children(ctx context.Context, parent domain.RunID) ([]domain.Run, error) {
	rows, err := r.q.DelegationListChildren(ctx, string(parent))
	return mapped(rows, runOf), err
}

// Tree returns every run below a root, oldest first.
func (r Reader) Tree(ctx context.Context, root domain.RunID) ([]domain.Run, error) {
	rows, err := r.q.DelegationListTree(ctx, string(root))
	return mapped(rows, runOf), err
}

// OpenDelegations returns the unfinished runs that a conversation's own turns have delegated.
func (r Reader) OpenDelegations(ctx context.Context, conversationID string) ([]domain.Run, error) {
	rows, err := r.q.DelegationListOpen(ctx, conversationID)
	return mapped(rows, runOf), err
}

// LastWaitForPerson returns when a run, or one below it, last stopped waiting for an approval or an answer.
// While one waits, that is the time at which it would give up.
func (r Reader) LastWaitForPerson(ctx context.Context, run domain.RunID) (time.Time, error) {
	return r.q.DelegationLastWait(ctx, string(run))
}

// CostOfRelatives sums, in US dollars, the model calls of the other runs that share a run's budget.
func (r Reader) CostOfRelatives(ctx context.Context, run domain.Run) (float64, error) {
	return r.q.DelegationCost(ctx, string(run.ID), string(cmp.Or(run.Continues(), run.Root())))
}

// DeadlineAlarm starts the workflow that fails a background child whose time is up.
func DeadlineAlarm(child domain.RunID) Start {
	return Start{WorkflowID: "deadline-" + string(child), Workflow: domain.WorkflowAlarm, Input: domain.AlarmInput{Run: child}}
}

// SaveRuns lets the transaction's own queries see its changes to runs.
func (tx *Tx) SaveRuns(ctx context.Context) error { return tx.saveRuns(ctx) }
