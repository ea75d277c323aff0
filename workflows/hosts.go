package workflows

import (
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast/internal/domain"
)

// Nothing here needs a version: it all follows from a failure that earlier histories never hold.

type hostKey struct{}

// rememberingHost sends the context's later activities straight to the host that an earlier one was sent to.
func rememberingHost(ctx workflow.Context) workflow.Context {
	return workflow.WithValue(ctx, hostKey{}, new(domain.Elsewhere))
}

// execute runs an activity on any worker, or on the host that it asks for. If that host does
// not take it in time, any worker is asked again, and decides whether the host is lost.
func execute(ctx workflow.Context, activity string, in, out any) error {
	at, remembered := ctx.Value(hostKey{}).(*domain.Elsewhere)
	if !remembered {
		at = new(domain.Elsewhere)
	}
	for {
		routed := ctx
		if at.Host != "" {
			routed = workflow.WithScheduleToStartTimeout(workflow.WithTaskQueue(ctx, domain.HostQueue(at.Host)), at.Wait)
		}
		err := workflow.ExecuteActivity(routed, activity, in).Get(ctx, out)
		// A time-out comes first: it can carry an earlier attempt's failure as its cause.
		if late, ok := errors.AsType[*temporal.TimeoutError](err); ok && at.Host != "" && late.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START {
			*at = domain.Elsewhere{}
			continue
		}
		moved, ok := errors.AsType[*temporal.ApplicationError](err)
		if !ok || moved.Type() != domain.FailureElsewhere {
			return err
		}
		if err := moved.Details(at); err != nil {
			return err
		}
	}
}
