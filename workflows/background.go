package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

const (
	// longestAwait is past any job's deadline. The sandbox enforces that, with the gateway up or down.
	longestAwait         = 25 * time.Hour
	backgroundFaultPause = 10 * time.Second
)

// Background waits for a background job's command to end, and reports that. A signal kills the command.
func Background(ctx workflow.Context, in domain.BackgroundInput) (domain.BackgroundStatus, error) {
	kills := workflow.GetSignalChannel(ctx, domain.SignalWake)
	// A cancelled workflow kills its job too, and still reports.
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(lasting, func(lasting workflow.Context) {
		workflow.NewSelector(lasting).
			AddReceive(kills, func(workflow.ReceiveChannel, bool) { kills.ReceiveAsync(nil) }).
			AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {}).
			Select(lasting)
		_ = insist(lasting, domain.ActivityKillBackground, time.Minute, in, nil) // Only the workflow's end stops it.
	})
	var status domain.BackgroundStatus
	if err := insist(lasting, domain.ActivityAwaitBackground, longestAwait, in, &status); err != nil {
		return status, err
	}
	return status, insist(lasting, domain.ActivityReportBackground, time.Minute, in, nil)
}

// insist repeats an activity for about a day of faults, since each restart during a long job uses up one of its attempts.
func insist(ctx workflow.Context, activity string, timeout time.Duration, in domain.BackgroundInput, out any) error {
	ctx = workflow.WithActivityOptions(ctx, activityOptions("background job "+in.Job, timeout))
	for pause := backgroundFaultPause; ; pause *= 2 {
		err := execute(ctx, activity, in, out)
		if err == nil || pause > longestAwait {
			return err
		}
		if err := workflow.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
