package activities

import (
	"context"
	"errors"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
)

// CallActivity takes one tool call a step further.
type CallActivity func(context.Context, domain.CallRef) (domain.Progress, error)

// Turn holds the activities of the turn workflow.
type Turn struct {
	CallModel        func(context.Context, domain.StepRef) (domain.Progress, error)
	Classify         CallActivity
	EvaluateRules    CallActivity
	SettleApproval   CallActivity
	FetchCredentials CallActivity
	RunTool          CallActivity
}

// RegisterTurn adds the turn's activities.
func (h Host) RegisterTurn(turn Turn) {
	Register(h, domain.ActivityCallModel, func(ctx context.Context, ref domain.StepRef) (domain.Progress, error) {
		return untilStopped(ctx, h.Bus, ref.Run, ref, turn.CallModel)
	})
	for name, act := range map[string]CallActivity{
		domain.ActivityClassify:         h.delegatingAtOnce(turn),
		domain.ActivityEvaluateRules:    turn.EvaluateRules,
		domain.ActivitySettleApproval:   turn.SettleApproval,
		domain.ActivityFetchCredentials: turn.FetchCredentials,
		domain.ActivityRunTool:          turn.RunTool,
	} {
		Register(h, name, func(ctx context.Context, ref domain.CallRef) (domain.Progress, error) {
			return untilStopped(ctx, h.Bus, ref.Run, ref, act)
		})
	}
	Register(h, domain.ActivityCloseRun, h.closeRun)
}

// delegatingAtOnce is Classify, but takes a delegate call on through its verdict and the start of its child.
// A reply's calls are taken in order, so each round trip to Temporal would hold up all the children after it.
// It is safe to repeat, as each of the three is.
func (h Host) delegatingAtOnce(turn Turn) CallActivity {
	return func(ctx context.Context, ref domain.CallRef) (domain.Progress, error) {
		progress, err := turn.Classify(ctx, ref)
		if err != nil || progress.Next != domain.MoveEvaluate || progress.Operation != domain.ReadLocal {
			return progress, err
		}
		if classified, err := h.Store.Classified(ctx, ref); err != nil || classified.Action.Tool != domain.DelegateTool {
			return progress, err
		}
		if progress, err = turn.EvaluateRules(ctx, ref); err != nil || progress.Next != domain.MoveRun {
			return progress, err
		}
		return turn.RunTool(ctx, ref)
	}
}

// untilStopped interrupts act when its run closes, then calls it once more to
// find the run closed and clean up, just as a retry after a crash would.
func untilStopped[Ref any](
	ctx context.Context, events *bus.Bus, run domain.RunID, ref Ref, act func(context.Context, Ref) (domain.Progress, error),
) (domain.Progress, error) {
	open, release := events.WhileOpen(ctx, run)
	defer release()
	progress, err := act(open, ref)
	if err != nil && errors.Is(context.Cause(open), bus.ErrRunClosed) {
		return act(ctx, ref)
	}
	return progress, err
}

// closeRun is safe to repeat, because a run's first ending is final.
func (h Host) closeRun(ctx context.Context, in domain.CloseInput) (domain.Progress, error) {
	return h.Store.Advance(ctx, in.Run, func(run *db.RunTx) (domain.Progress, error) {
		if in.State == domain.RunCancelled {
			return domain.Progress{}, run.Cancel(ctx, h.Bus.Live(in.Run))
		}
		return domain.Progress{}, run.Fail(ctx, "Holdfast could not finish this turn: "+h.Scrubber.String(in.Cause))
	})
}
