package db

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func effectOf(row dbgen.Effect) domain.Effect {
	return domain.Effect{ID: row.ID, Tool: row.Tool, CallHash: row.CallHash, Place: row.Place, Outcome: row.Outcome, ClaimedAt: row.ClaimedAt}
}

// Effect returns the claim on a call, if an attempt has made one.
func (r Reader) Effect(ctx context.Context, ref domain.CallRef) (domain.Effect, bool, error) {
	row, err := r.q.EffectGet(ctx, ref.EffectID())
	if noRows(err) {
		return domain.Effect{}, false, nil
	}
	return effectOf(row), err == nil, err
}

// Effects returns a run's effects that have the outcome; "" selects those under way.
func (r Reader) Effects(ctx context.Context, run domain.RunID, outcome domain.Outcome) ([]domain.Effect, error) {
	rows, err := r.q.EffectListByOutcome(ctx, run, outcome)
	return mapped(rows, effectOf), err
}

// CallsMentioning returns those of who's newest calls since a time that hold a word, in any letter case. A call counts from its claim.
func (r Reader) CallsMentioning(ctx context.Context, who domain.Principal, word string, since time.Time, among int) ([]domain.ToolCall, error) {
	rows, err := r.q.EffectListClaimsMentioning(ctx, dbgen.EffectListClaimsMentioningParams{Owner: who.ID, Since: since, Among: among, Word: domain.CleanText(word)})
	if err != nil {
		return nil, fmt.Errorf("search the recent calls: %w", err)
	}
	var calls []domain.ToolCall
	for _, row := range rows {
		var claim domain.EffectStep
		if err := json.Unmarshal(row, &claim); err == nil && claim.ToolCall != nil {
			calls = append(calls, *claim.ToolCall)
		}
	}
	return calls, nil
}

// ClaimEffect reports whether this attempt is the first to claim the effect.
func (r *RunTx) ClaimEffect(ctx context.Context, effect domain.Effect, call domain.ToolCall) (bool, error) {
	inserted, err := r.q.EffectClaim(ctx, dbgen.EffectClaimParams{
		ID: effect.ID, RunID: r.row.ID, Owner: r.row.Owner, Tool: effect.Tool,
		CallHash: effect.CallHash, Place: effect.Place, ClaimedAt: effect.ClaimedAt,
	})
	if err != nil {
		return false, fmt.Errorf("claim effect %s: %w", effect.ID, err)
	}
	if inserted == 0 {
		return false, nil
	}
	_, err = r.Append(ctx, NewStep{Type: domain.StepEffectClaimed, Key: effect.ID, Data: domain.EffectStep{Effect: effect, ToolCall: &call}})
	return err == nil, err
}

// FinishEffect records how an effect ended, even after its run has closed.
func (r *RunTx) FinishEffect(ctx context.Context, id string, outcome domain.Outcome) error {
	row, err := r.q.EffectFinish(ctx, outcome, id)
	if noRows(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("finish effect %s: %w", id, err)
	}
	_, err = r.Append(ctx, NewStep{Type: domain.StepEffectFinished, Key: id, Data: domain.EffectStep{Effect: effectOf(row)}})
	return err
}
