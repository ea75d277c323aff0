// Package fork keeps a forked run from doing again what its original did: an
// identical call gets the recorded result, and any other that acts needs a person's leave.
package fork

import (
	"context"
	"slices"

	"holdfast/activities"
	"holdfast/activities/guard"
	"holdfast/db"
	"holdfast/internal/domain"
)

// Rule is the id under which Check asks.
const Rule = "fork"

// Check is a guard.CheckFunc. No grant lifts its ask, since a model can do the same thing with other arguments or another tool.
func Check(ctx context.Context, call guard.Case) ([]domain.Finding, error) {
	if !call.Classification.Acts(call.Action.Tool) {
		return nil, nil
	}
	root := call.Run
	if root.Options.Lineage != nil {
		var err error
		if root, err = call.Reader.LoadRun(ctx, root.Root()); err != nil {
			return nil, err
		}
	}
	if root.Options.Fork == nil {
		return nil, nil
	}
	return []domain.Finding{{
		Check: Rule, Rule: Rule, Verdict: domain.Ask,
		Reason: "This is a fork of run " + string(root.Options.Fork.Of) + ". The call would really run, and may do something a second time.",
	}}, nil
}

// Reuse answers a fork's call from the record if it can, and otherwise hands it on.
// It is safe to repeat: a call has one result, and one that the guard has taken up stays with the guard.
func Reuse(store *db.Store, classify activities.CallActivity) activities.CallActivity {
	return func(ctx context.Context, ref domain.CallRef) (domain.Progress, error) {
		run, err := store.LoadRun(ctx, ref.Run)
		if err != nil {
			return domain.Progress{}, err
		}
		if run.ForkedFrom() == nil || ref.Round > 0 {
			return classify(ctx, ref)
		}
		progress, err := store.Advance(ctx, ref.Run, func(run *db.RunTx) (domain.Progress, error) { return reuse(ctx, run, ref) })
		if err != nil || progress.Next != "" {
			return progress, err
		}
		return classify(ctx, ref)
	}
}

// reuse returns no move for a call that the record does not answer.
func reuse(ctx context.Context, run *db.RunTx, ref domain.CallRef) (none domain.Progress, err error) {
	call, err := run.LoadCall(ctx, ref)
	if progress, settled := call.Settled(); err != nil || settled {
		return progress, err
	}
	if _, taken, err := db.Lookup[struct{}](ctx, run.Reader, ref.Run, domain.StepClassified, db.RoundKey(ref)); err != nil || taken || call.Rewritten {
		return none, err
	}
	ours, err := callsLike(ctx, run.Reader, ref.Run, call.ToolCall)
	if err != nil {
		return none, err
	}
	theirs, err := callsLike(ctx, run.Reader, call.Run.Options.Fork.Of, call.ToolCall)
	// The second such call gets the second result, as when a file is read before and after an edit.
	nth := slices.Index(ours, ref)
	if err != nil || nth < 0 || nth >= len(theirs) {
		return none, err
	}
	if ran, err := run.CameOfEffect(ctx, theirs[nth]); err != nil || !ran {
		return none, err
	}
	if stale, err := outdated(ctx, run.Reader, ref.Run, theirs[nth]); err != nil || stale {
		return none, err
	}
	return run.CopyResult(ctx, theirs[nth], ref, call.ToolCall)
}

func callsLike(ctx context.Context, reader db.Reader, run domain.RunID, wanted domain.ToolCall) (refs []domain.CallRef, err error) {
	replies, err := db.StepsOf[domain.ModelReply](ctx, reader, run, domain.StepModelReply)
	for _, reply := range replies {
		for index, call := range reply.Message.Calls() {
			if call.Same(wanted) {
				refs = append(refs, domain.CallRef{Run: run, Step: reply.Step, Call: index})
			}
		}
	}
	return refs, err
}

// outdated is true of a local read once the fork has really changed something, which the model must be able to see.
func outdated(ctx context.Context, reader db.Reader, fork domain.RunID, recorded domain.CallRef) (bool, error) {
	was, found, err := db.Lookup[domain.Classified](ctx, reader, recorded.Run, domain.StepClassified, db.RoundKey(recorded))
	if err != nil || !found || was.Data.Classification.Acts(was.Data.Action.Tool) {
		return false, err
	}
	calls, err := db.StepsOf[domain.Classified](ctx, reader, fork, domain.StepClassified)
	for _, call := range calls {
		if !call.Classification.Writes {
			continue
		}
		if _, claimed, err := reader.Effect(ctx, call.Call); err != nil || claimed {
			return claimed, err
		}
	}
	return false, err
}
