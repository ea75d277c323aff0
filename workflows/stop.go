package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

// StopEffects ends the commands of a run that closed without their results. It stands apart
// from the turn, whose workflow may have been terminated or have given up on the call.
func StopEffects(ctx workflow.Context, in domain.TurnInput) error {
	ctx = workflow.WithActivityOptions(ctx, activityOptions("stop what the run left running", time.Minute))
	return execute(ctx, domain.ActivityStopEffects, in, nil)
}
