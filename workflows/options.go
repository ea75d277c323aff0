package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

// Registry is a worker, or a replayer.
type Registry interface {
	RegisterWorkflowWithOptions(fn any, options workflow.RegisterOptions)
}

var _ Registry = worker.Worker(nil)

// Register adds every workflow under its stored name.
func Register(registry Registry) {
	registry.RegisterWorkflowWithOptions(Turn, workflow.RegisterOptions{Name: domain.WorkflowTurn})
	registry.RegisterWorkflowWithOptions(Delivery, workflow.RegisterOptions{Name: domain.WorkflowDelivery})
	registry.RegisterWorkflowWithOptions(Job, workflow.RegisterOptions{Name: domain.WorkflowJob})
	registry.RegisterWorkflowWithOptions(Background, workflow.RegisterOptions{Name: domain.WorkflowBackground})
	registry.RegisterWorkflowWithOptions(StopEffects, workflow.RegisterOptions{Name: domain.WorkflowStopEffects})
	registry.RegisterWorkflowWithOptions(Alarm, workflow.RegisterOptions{Name: domain.WorkflowAlarm})
	registry.RegisterWorkflowWithOptions(Hook, workflow.RegisterOptions{Name: domain.WorkflowHook})
}

// RegisterForReplay is Register for a replayer.
func RegisterForReplay(replayer worker.WorkflowReplayer) { Register(replayer) }

// activityOptions retries quickly at first, and then for about an hour, which
// rides out a database outage. Activities end other failures much sooner.
func activityOptions(summary string, timeout time.Duration) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: timeout,
		HeartbeatTimeout:    10 * time.Second,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: 100 * time.Millisecond, BackoffCoefficient: 2, MaximumInterval: 10 * time.Second, MaximumAttempts: 360,
			NonRetryableErrorTypes: []string{"PanicError"},
		},
	}
}

// sleepUntilWoken waits for a signal or for the time to pass, and uses up every signal that has come.
func sleepUntilWoken(ctx workflow.Context, wakes workflow.ReceiveChannel, limit time.Duration, summary string) error {
	_, err := workflow.AwaitWithOptions(ctx,
		workflow.AwaitOptions{Timeout: max(limit, time.Millisecond), TimerOptions: workflow.TimerOptions{Summary: summary}},
		func() bool { return wakes.Len() > 0 })
	drain(wakes)
	return err
}

func drain(wakes workflow.ReceiveChannel) {
	for wakes.Len() > 0 {
		wakes.ReceiveAsync(nil)
	}
}

// rootMessage returns a failure's own words, without the layers that Temporal adds.
func rootMessage(err error) string {
	var failure *temporal.ApplicationError
	if errors.As(err, &failure) {
		return failure.Message()
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}
