// Package workflows holds Holdfast's decisions. The code is deterministic, reads
// no config and passes only references. Open histories outlive upgrades, so any
// change to what a workflow does needs workflow.GetVersion.
package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

// Turn takes one run from its message to its reply.
func Turn(ctx workflow.Context, in domain.TurnInput) (domain.Progress, error) {
	t := &turn{run: in.Run, wakes: workflow.GetSignalChannel(ctx, domain.SignalWake)}
	end, err := t.converse(ctx)
	if err != nil {
		if end, err = t.giveUp(ctx, err); err != nil {
			return end, err
		}
	}
	t.awaitChildStarts(ctx)
	showState(ctx, end.State)
	drain(t.wakes) // A stop wakes the workflow whether or not it is waiting.
	if end.State == domain.RunFailed {
		return end, temporal.NewNonRetryableApplicationError("the run failed; its tape says why", "RunFailed", nil, end)
	}
	return end, nil
}

type turn struct {
	run   domain.RunID
	wakes workflow.ReceiveChannel
	// children are the delegated runs that this workflow has started, in that order.
	children []child
}

// converse alternates the model and its calls until an activity closes the run.
func (t *turn) converse(ctx workflow.Context) (domain.Progress, error) {
	for step := 1; ; step++ {
		reply, err := advance(ctx, domain.ActivityCallModel, fmt.Sprintf("model step %d", step), domain.StepRef{Run: t.run, Step: step})
		if err != nil || reply.Next == domain.MoveEnd {
			return reply, err
		}
		if progress, err := t.carryOutAll(ctx, step, reply.Tools); err != nil || progress.Next == domain.MoveEnd {
			return progress, err
		}
	}
}

// carryOutAll takes a step's calls in order, and then collects those that went on alongside.
func (t *turn) carryOutAll(ctx workflow.Context, step int, tools []string) (progress domain.Progress, err error) {
	var alongside []domain.CallRef
	for index, tool := range tools {
		call := domain.CallRef{Run: t.run, Step: step, Call: index}
		if progress, err = t.carryOut(ctx, call, tool); err != nil || progress.Next == domain.MoveEnd {
			return progress, err
		}
		if progress.Next == domain.MovePark {
			alongside = append(alongside, call)
		}
	}
	for _, call := range alongside {
		if progress, err = t.collect(ctx, call, summarise(call, tools[call.Call])); err != nil || progress.Next == domain.MoveEnd {
			break
		}
	}
	return progress, err
}

func summarise(call domain.CallRef, tool string) string {
	return fmt.Sprintf("%s (step %d, call %d)", tool, call.Step, call.Call)
}

// carryOut follows the activities' moves until the call has its result, or goes on alongside the next.
func (t *turn) carryOut(ctx workflow.Context, call domain.CallRef, tool string) (domain.Progress, error) {
	ctx = rememberingHost(ctx)
	summary := summarise(call, tool)
	progress, err := t.advanceCall(ctx, domain.ActivityClassify, call, summary)
	for err == nil {
		switch progress.Next {
		case domain.MoveClassify:
			call.Round++
			progress, err = t.advanceCall(ctx, domain.ActivityClassify, call, summary)
		case domain.MoveEvaluate:
			progress, err = advance(ctx, domain.ActivityEvaluateRules, summary, call)
		case domain.MoveWait:
			progress, err = t.awaitApproval(ctx, call, summary, progress)
		case domain.MoveFetch:
			progress, err = advance(ctx, domain.ActivityFetchCredentials, summary, call)
		case domain.MoveRun:
			progress, err = t.runTool(ctx, call, summary)
		case domain.MovePark:
			if progress.Alongside {
				return progress, nil
			}
			progress, err = t.park(ctx, call, summary, progress)
		case domain.MoveDone, domain.MoveEnd:
			return progress, nil
		default:
			err = fmt.Errorf("an activity asked for the unknown move %q", progress.Next)
		}
	}
	return progress, err
}

// awaitApproval parks the turn until the approval's row says it is over. The
// signal carries no decision, so a stray or forged one approves nothing.
func (t *turn) awaitApproval(ctx workflow.Context, call domain.CallRef, summary string, progress domain.Progress) (domain.Progress, error) {
	showState(ctx, domain.RunAwaitingApproval)
	for progress.Next == domain.MoveWait {
		// A timer left running shows in the UI as an approval that nobody ever answered.
		waiting, endTimer := workflow.WithCancel(ctx)
		err := sleepUntilWoken(waiting, t.wakes, progress.Wait, "approval "+progress.Approval)
		if workflow.GetVersion(ctx, "end-approval-timer", workflow.DefaultVersion, 1) == 1 {
			endTimer()
		}
		if err == nil {
			progress, err = advance(ctx, domain.ActivitySettleApproval, summary, call)
		}
		if err != nil {
			return progress, err
		}
	}
	showState(ctx, domain.RunRunning)
	return progress, nil
}

// giveUp closes the run after an activity has failed for good or the workflow
// was cancelled. It retries without limit, since nobody else would be told.
func (t *turn) giveUp(ctx workflow.Context, cause error) (domain.Progress, error) {
	in := domain.CloseInput{Run: t.run, State: domain.RunFailed, Cause: rootMessage(cause)}
	if ctx.Err() != nil {
		in = domain.CloseInput{Run: t.run, State: domain.RunCancelled}
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	options := activityOptions("close the run", time.Minute)
	options.RetryPolicy.MaximumAttempts = 0
	var end domain.Progress
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), domain.ActivityCloseRun, in).Get(ctx, &end)
	return end, err
}

// advance runs one of the turn's activities. Each bounds its own work, and the
// heartbeat notices a dead worker, so the time-out here is only a backstop.
func advance(ctx workflow.Context, name, summary string, ref any) (domain.Progress, error) {
	var progress domain.Progress
	ctx = workflow.WithActivityOptions(ctx, activityOptions(summary, 7*24*time.Hour))
	err := execute(ctx, name, ref, &progress)
	return progress, err
}

func showState(ctx workflow.Context, state domain.RunState) {
	// The only error is a malformed attribute, and this one is a constant.
	_ = workflow.UpsertTypedSearchAttributes(ctx, temporal.NewSearchAttributeKeyKeyword(domain.AttributeState).ValueSet(string(state)))
}
