package temporalui

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"holdfast/internal/domain"
)

const settleTimeout = 10 * time.Second

// Operation is something that an admin may do to a workflow.
type Operation string

// The operations.
const (
	Cancel    Operation = "cancel"
	Terminate Operation = "terminate"
	Reset     Operation = "reset"
)

// Change is an operation that Temporal has accepted.
type Change struct {
	Operation  Operation
	WorkflowID string
	// Workflow is the type's name.
	Workflow string
}

var (
	// changeable workflows have rows that follow whatever happens to them. Nothing would make up for a lost alarm or stop.
	changeable = []string{domain.WorkflowTurn, domain.WorkflowJob, domain.WorkflowDelivery, domain.WorkflowHook, domain.WorkflowBackground}
	// sending workflows cannot tell whether an interrupted attempt arrived.
	sending = []string{domain.WorkflowDelivery, domain.WorkflowHook}
)

// refuse avoids 401 and 403, to which the UI responds by leaving for a sign-in page of its own.
func refuse(why string) error { return status.Error(codes.FailedPrecondition, why) }

// intercept lets reads through, and of all changes only those that leave our records right.
func (o Options) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	for _, verb := range []string{"Get", "List", "Describe", "Count", "Query"} {
		if strings.HasPrefix(path.Base(method), verb) {
			return invoke(ctx, method, request, reply, conn, options...)
		}
	}
	operation, asked := operationOf(request)
	if operation == "" || o.Changed == nil || asked.GetNamespace() != o.Endpoint.Namespace {
		return refuse("only Holdfast's own workflows can be changed here, and only by cancel, terminate and reset")
	}
	change := Change{Operation: operation, WorkflowID: asked.GetWorkflowExecution().GetWorkflowId()}
	described, err := workflowservice.NewWorkflowServiceClient(conn).DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: asked.GetNamespace(), Execution: &common.WorkflowExecution{WorkflowId: change.WorkflowID},
	})
	if err != nil {
		return err
	}
	change.Workflow = described.GetWorkflowExecutionInfo().GetType().GetName()
	switch {
	case !slices.Contains(changeable, change.Workflow):
		return refuse("this kind of workflow cannot be changed here; stop its run, or cancel its sleep, through Holdfast")
	case slices.Contains(sending, change.Workflow) && slices.ContainsFunc(described.GetPendingActivities(), started):
		return refuse("this workflow is sending right now, and interrupting it could send twice; try again in a moment")
	}
	if err := invoke(ctx, method, request, reply, conn, options...); err != nil {
		return err
	}
	// The change has happened, even if the browser hangs up.
	settling, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	o.Changed(settling, change)
	return nil
}

func started(activity *workflow.PendingActivityInfo) bool {
	return activity.GetState() == enums.PENDING_ACTIVITY_STATE_STARTED
}

type aimed interface {
	GetNamespace() string
	GetWorkflowExecution() *common.WorkflowExecution
}

func operationOf(request any) (Operation, aimed) {
	switch request := request.(type) {
	case *workflowservice.RequestCancelWorkflowExecutionRequest:
		return Cancel, request
	case *workflowservice.TerminateWorkflowExecutionRequest:
		return Terminate, request
	case *workflowservice.ResetWorkflowExecutionRequest:
		// Our signals only say to look at a row, and a workflow that lost one would wait for what has already happened.
		request.ResetReapplyType, request.ResetReapplyExcludeTypes = enums.RESET_REAPPLY_TYPE_ALL_ELIGIBLE, nil //nolint:staticcheck // The server still obeys it.
		if len(request.GetPostResetOperations()) == 0 {
			return Reset, request
		}
	}
	return "", nil
}
