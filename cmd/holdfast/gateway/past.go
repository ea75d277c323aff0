package gateway

import (
	"context"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"

	"holdfast/activities/fork"
	"holdfast/activities/guard"
	"holdfast/api/auth"
	"holdfast/api/temporalui"
	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/replay"
	"holdfast/workflows"
)

func (g *Gateway) wireForks(context.Context) error {
	g.guard.AddCheck(guard.CheckFunc(fork.Check))
	g.store.OnStep(db.EraseFromForks)
	return nil
}

// past implements rest.Past.
type past struct{ *Gateway }

func (p past) Replay(ctx context.Context, run domain.Run) (domain.Replay, error) {
	return replay.Code(workflows.RegisterForReplay).Run(ctx, p.temporal, run)
}

func (p past) Backtest(ctx context.Context, who domain.Principal, asked domain.Backtest) (report domain.BacktestReport, err error) {
	var policies guard.Candidate
	if asked.Rules == nil || len(asked.Policies) > 0 {
		if policies, err = p.policy.With(asked.Policies); err != nil {
			return report, err
		}
	}
	return p.guard.Backtest(ctx, who, asked, policies)
}

// followChange brings our records in line with what an admin has done in the Temporal UI.
func (g *Gateway) followChange(ctx context.Context, change temporalui.Change) {
	g.logger.Info("a workflow was changed in the Temporal UI", "operation", change.Operation, "workflow", change.WorkflowID, "by", auth.Who(ctx).ID)
	var err error
	switch reset := change.Operation == temporalui.Reset; {
	case change.Workflow == domain.WorkflowBackground: // To this one a signal means kill.
	case change.Workflow == domain.WorkflowHook:
		if !reset {
			err = g.abandonHook(ctx, change.WorkflowID)
		}
	case reset:
		// It may have been put back into a wait that a timer had ended.
		err = g.temporal.SignalWorkflow(ctx, change.WorkflowID, "", domain.SignalWake, nil)
	case change.Workflow == domain.WorkflowTurn:
		err = g.queue.Reconcile(ctx, domain.RunID(strings.TrimPrefix(change.WorkflowID, "turn-")))
	}
	if err != nil {
		g.logger.Info("nothing followed from the change at once", "workflow", change.WorkflowID, "cause", err)
	}
}

func (g *Gateway) abandonHook(ctx context.Context, workflowID string) error {
	events := g.temporal.GetWorkflowHistory(ctx, workflowID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !events.HasNext() {
		return nil
	}
	first, err := events.Next()
	if err != nil {
		return err
	}
	var in domain.HookInput
	if err := converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &in); err != nil {
		return err
	}
	return g.hookEngine.Abandon(ctx, in)
}
