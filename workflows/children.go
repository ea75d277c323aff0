package workflows

import (
	"slices"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

// Nothing here needs a version: it all follows from a move and a field that earlier histories never hold.

type child struct {
	run     domain.RunID
	started workflow.Future
}

// runTool runs a call, or looks in on a parked one.
func (t *turn) runTool(ctx workflow.Context, call domain.CallRef, summary string) (domain.Progress, error) {
	return t.advanceCall(ctx, domain.ActivityRunTool, call, summary)
}

// advanceCall runs one of a call's activities, and starts the runs that it has delegated.
func (t *turn) advanceCall(ctx workflow.Context, activity string, call domain.CallRef, summary string) (domain.Progress, error) {
	progress, err := advance(ctx, activity, summary, call)
	for _, run := range progress.Children {
		t.startChild(ctx, run)
	}
	return progress, err
}

// park waits, holding no worker, and then looks in on the call.
func (t *turn) park(ctx workflow.Context, call domain.CallRef, summary string, parked domain.Progress) (domain.Progress, error) {
	waiting, endTimer := workflow.WithCancel(ctx)
	err := sleepUntilWoken(waiting, t.wakes, parked.Wait, summary)
	if endTimer(); err != nil {
		return parked, err
	}
	return t.runTool(ctx, call, summary)
}

// collect waits for the result of a call that went on alongside others. It looks before it waits,
// since another wait may have used up this call's signal.
func (t *turn) collect(ctx workflow.Context, call domain.CallRef, summary string) (domain.Progress, error) {
	drain(t.wakes)
	progress, err := t.runTool(ctx, call, summary)
	for err == nil && progress.Next == domain.MovePark {
		progress, err = t.park(ctx, call, summary, progress)
	}
	return progress, err
}

// startChild leaves the child's fate to the rows: its end wakes this turn, and the commit that stops
// this turn stops it. So it does not matter if the sweeper has started the child first.
func (t *turn) startChild(ctx workflow.Context, run domain.RunID) {
	if slices.ContainsFunc(t.children, func(known child) bool { return known.run == run }) {
		return
	}
	var attributes []temporal.SearchAttributeUpdate
	for _, name := range domain.SearchAttributes {
		key := temporal.NewSearchAttributeKeyKeyword(name)
		if value, set := workflow.GetTypedSearchAttributes(ctx).GetKeyword(key); set {
			attributes = append(attributes, key.ValueSet(value))
		}
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            domain.Run{ID: run, Kind: domain.KindTurn}.WorkflowID(),
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		ParentClosePolicy:     enums.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowTaskTimeout:   workflow.GetInfo(ctx).WorkflowTaskTimeout,
		TypedSearchAttributes: temporal.NewSearchAttributes(attributes...),
	})
	future := workflow.ExecuteChildWorkflow(ctx, domain.WorkflowTurn, domain.TurnInput{Run: run})
	t.children = append(t.children, child{run: run, started: future.GetChildWorkflowExecution()})
}

// awaitChildStarts keeps the workflow open until Temporal has started its children, which it would otherwise drop.
func (t *turn) awaitChildStarts(ctx workflow.Context) {
	for _, child := range t.children {
		_ = child.started.Get(ctx, nil) // The sweeper makes up for a start that failed.
	}
}
