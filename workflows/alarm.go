package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

// alarmRounds keeps an alarm's history to a few hundred events.
const alarmRounds = 25

// Alarm watches a time that no turn waits for: the end of a long sleep, or the deadline of a run
// in the background. The activity reads the row, does what is due and says when to look again.
func Alarm(ctx workflow.Context, in domain.AlarmInput) error {
	ctx = workflow.WithActivityOptions(ctx, activityOptions("alarm for run "+string(in.Run), time.Minute))
	for range alarmRounds {
		var progress domain.AlarmProgress
		if err := workflow.ExecuteActivity(ctx, domain.ActivityRingAlarm, in).Get(ctx, &progress); err != nil {
			progress.Wait = jobFaultPause // The activity has logged the fault, and the promise must outlive it.
		}
		if progress.Wait <= 0 {
			return nil
		}
		if err := workflow.Sleep(ctx, progress.Wait); err != nil {
			return err
		}
	}
	return workflow.NewContinueAsNewError(ctx, domain.WorkflowAlarm, in)
}
