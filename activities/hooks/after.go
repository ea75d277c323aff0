package hooks

import (
	"context"
	"fmt"
	"slices"

	"go.temporal.io/sdk/temporal"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/hooks"
)

// startAfterHooks promises a workflow for each hook that waits for the step, in the step's own transaction.
func (e *Engine) startAfterHooks(ctx context.Context, tx *db.RunTx, step domain.Step) error {
	all := e.configured()
	if !slices.ContainsFunc(all, func(hook config.Hook) bool { return hook.Timing == domain.HookAfter }) {
		return nil
	}
	run := tx.Run()
	found, err := eventsOf(run, step)
	if err != nil {
		return err
	}
	if _, mayHaveEnded := found[domain.OnSessionEnd]; mayHaveEnded {
		current, err := tx.FindConversation(ctx, domain.Principal{ID: run.Owner}, run.Conversation)
		if err != nil && domain.CodeOf(err) != domain.NotFound {
			return err
		}
		if current.ID == run.ConversationID {
			delete(found, domain.OnSessionEnd)
		}
	}
	for _, hook := range all {
		if data, happened := found[hook.Event]; !happened || hook.Timing != domain.HookAfter || !hook.Covers(data.Tool()) {
			continue
		}
		in := domain.HookInput{Run: run.ID, Seq: step.Seq, Event: hook.Event, Hook: hook.Name}
		if err := tx.StartWorkflow(ctx, db.Start{WorkflowID: in.WorkflowID(), Workflow: domain.WorkflowHook, Input: in}); err != nil {
			return err
		}
	}
	return nil
}

// runAfterHook is safe to repeat: a command is claimed first and never run
// again, and an HTTP call is sent again under the same id.
func (e *Engine) runAfterHook(ctx context.Context, in domain.HookInput) (domain.HookProgress, error) {
	select {
	case e.slots <- struct{}{}:
		defer func() { <-e.slots }()
	default:
		// Waiting here would hold a worker's slot that a turn may need.
		return domain.HookProgress{}, temporal.NewApplicationError("other hooks are running", "Busy")
	}
	key := keyOf(in)
	earlier, found, err := db.Lookup[domain.HookOutcome](ctx, e.store.Reader, in.Run, domain.StepHookOutcome, key)
	if err != nil || found {
		return domain.HookProgress{Action: earlier.Data.Action}, err
	}
	outcome, again, err := e.tell(ctx, in, key)
	if err != nil || again && !in.Last {
		return domain.HookProgress{}, err
	}
	outcome, _, err = recordOnce(ctx, e.store, in.Run, domain.StepHookOutcome, key, outcome)
	return domain.HookProgress{Action: outcome.Action}, err
}

func keyOf(in domain.HookInput) string { return fmt.Sprintf("%d_%s", in.Seq, in.Hook) }

// Abandon records that an after hook's workflow was stopped, unless the hook has an outcome.
func (e *Engine) Abandon(ctx context.Context, in domain.HookInput) error {
	_, _, err := recordOnce(ctx, e.store, in.Run, domain.StepHookOutcome, keyOf(in), e.caller.Missed(in, "its workflow was stopped in the Temporal UI"))
	return err
}

func (e *Engine) tell(ctx context.Context, in domain.HookInput, key string) (outcome domain.HookOutcome, again bool, err error) {
	hook, found := e.configured().For(domain.HookAfter, in.Event).Find(in.Hook)
	if !found {
		return e.caller.Missed(in, "it was removed from the config first"), false, nil
	}
	run, err := e.store.LoadRun(ctx, in.Run)
	if err != nil {
		return outcome, false, err
	}
	steps, err := e.store.Tape(ctx, run, in.Seq-1, 1)
	if err != nil {
		return outcome, false, err
	}
	if len(steps) == 0 || string(steps[0].Data) == "null" {
		return e.caller.Missed(in, "its event was erased first"), false, nil
	}
	happened, err := eventsOf(run, steps[0])
	if err != nil {
		return outcome, false, err
	}
	if len(hook.Command) > 0 {
		_, first, err := recordOnce(ctx, e.store, in.Run, domain.StepHookClaimed, key, domain.HookOutcome{Hook: in.Hook, Event: in.Event})
		if err != nil {
			return outcome, false, err
		}
		if !first {
			return e.caller.Missed(in, "it was interrupted and not run again, so its outcome is unknown"), false, nil
		}
	}
	return e.caller.Tell(ctx, hook, hooks.EventOf(run, in.EventID(), happened[in.Event]))
}
