package intake

import (
	"context"
	"slices"

	"holdfast/db"
	"holdfast/internal/domain"
)

// Stop cancels one of who's runs, and reports whether it was still open. The
// commit itself closes the run, so a stop never waits for a model or a tool.
func (in *Intake) Stop(ctx context.Context, who domain.Principal, id domain.RunID) (run domain.Run, stopped bool, err error) {
	if _, err := in.store.FindRun(ctx, who, id); err != nil {
		return run, false, db.ExplainOutage(err)
	}
	err = in.store.InRun(ctx, id, func(locked *db.RunTx) error {
		stopped = !locked.Run().State.Closed()
		err := locked.Cancel(ctx, in.bus.Live(id))
		run = locked.Run()
		return err
	})
	return run, stopped, db.ExplainOutage(err)
}

// StopConversation cancels every open turn of who's conversation, and returns them.
func (in *Intake) StopConversation(ctx context.Context, who domain.Principal, name string) ([]domain.Run, error) {
	conversation, err := in.store.FindConversation(ctx, who, name)
	if domain.CodeOf(err) == domain.NotFound {
		return nil, nil
	}
	var stopped []domain.Run
	if err == nil {
		err = in.store.Tx(ctx, func(tx *db.Tx) (err error) {
			stopped, err = in.stopTurns(ctx, tx, conversation.ID)
			return err
		})
	}
	return stopped, db.ExplainOutage(err)
}

func (in *Intake) stopTurns(ctx context.Context, tx *db.Tx, conversationID string) ([]domain.Run, error) {
	open, err := tx.OpenTurns(ctx, conversationID)
	if err != nil {
		return nil, err
	}
	// Agents at work in the background, and turns to come after a sleep, are the conversation's too.
	delegated, err := tx.OpenDelegations(ctx, conversationID)
	if err != nil {
		return nil, err
	}
	open = append(delegated, open...)
	if _, err := tx.EndSleepsIn(ctx, conversationID); err != nil {
		return nil, err
	}
	var stopped []domain.Run
	// Newest first, so that closing one never releases another.
	for _, turn := range slices.Backward(open) {
		run, err := tx.LockRun(ctx, turn.ID)
		if err != nil {
			return nil, err
		}
		if run.Run().State.Closed() {
			continue
		}
		if err := run.Cancel(ctx, in.bus.Live(turn.ID)); err != nil {
			return nil, err
		}
		stopped = append(stopped, run.Run())
	}
	return stopped, nil
}
