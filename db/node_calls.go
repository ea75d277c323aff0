package db

import (
	"context"
	"encoding/json"
	"fmt"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func nodeCallOf(row dbgen.NodeCall) domain.NodeCall {
	return domain.NodeCall{ID: row.ID, Node: row.NodeID, Run: row.RunID, Request: row.Request, State: row.State, Ledger: row.Ledger, Result: row.Result, WaitUntil: row.WaitUntil}
}

// NodeCall returns the call of an effect, if it has been queued.
func (r Reader) NodeCall(ctx context.Context, id string) (domain.NodeCall, bool, error) {
	row, err := r.q.NodeCallGet(ctx, domain.CleanText(id))
	if noRows(err) {
		return domain.NodeCall{}, false, nil
	}
	return nodeCallOf(row), err == nil, err
}

// OpenNodeCalls returns a node's calls that have not ended, oldest first and without their content.
func (r Reader) OpenNodeCalls(ctx context.Context, node string) ([]domain.NodeCall, error) {
	rows, err := r.q.NodeCallListOpen(ctx, node)
	return mapped(rows, func(row dbgen.NodeCallListOpenRow) domain.NodeCall {
		return domain.NodeCall{ID: row.ID, Node: node, Run: row.RunID, State: row.State, Ledger: row.Ledger, WaitUntil: row.WaitUntil, Abandoned: row.Abandoned}
	}), err
}

// QueueNodeCall adds a call of the run.
func (r *RunTx) QueueNodeCall(ctx context.Context, call domain.NodeCall) (domain.NodeCall, error) {
	row, err := r.q.NodeCallInsert(ctx, dbgen.NodeCallInsertParams{
		ID: call.ID, NodeID: call.Node, RunID: r.row.ID, Owner: r.row.Owner, Request: call.Request, WaitUntil: call.WaitUntil,
	})
	if err != nil {
		return domain.NodeCall{}, fmt.Errorf("queue call %s: %w", call.ID, err)
	}
	return nodeCallOf(row), r.q.NodeNotify(ctx, call.Node)
}

// SendNodeCall reports whether the session may hand a queued call to its node. From then on the call may have run.
func (s *Store) SendNodeCall(ctx context.Context, id, session, ledger string) (bool, error) {
	sent, err := s.q.NodeCallSend(ctx, ledger, id, session)
	return sent > 0, err
}

// WithdrawNodeCall gives a call that has no result one of the two. One that was sent is then owed a stop.
func (tx *Tx) WithdrawNodeCall(ctx context.Context, id string, ifQueued, ifSent domain.NodeResult) error {
	queued, _ := json.Marshal(ifQueued) // Text and booleans always encode.
	sent, _ := json.Marshal(ifSent)
	row, err := tx.q.NodeCallWithdraw(ctx, queued, sent, id)
	if noRows(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("withdraw call %s: %w", id, err)
	}
	return tx.q.NodeNotify(ctx, row.NodeID)
}

// EndNodeCall records what came of a call that was sent, and wakes the run.
func (r *RunTx) EndNodeCall(ctx context.Context, id string, result domain.NodeResult) error {
	if r.row.State.Closed() {
		result = domain.NodeResult{} // Nobody will read it, and the run may have been erased.
	}
	encoded, _ := json.Marshal(result)
	r.Wake()
	return r.q.NodeCallEnd(ctx, encoded, id)
}

// PruneNodeCalls removes the calls that neither a run nor a node needs any more.
func (s *Store) PruneNodeCalls(ctx context.Context) error { return s.q.NodeCallPrune(ctx) }
