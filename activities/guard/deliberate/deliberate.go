// Package deliberate holds the checks that ask whatever the rules and grants say:
// for a client's own question, and for an action in a retried turn.
package deliberate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"holdfast/activities/guard"
	"holdfast/activities/tools"
	"holdfast/internal/domain"
)

// The ids under which Check asks.
const (
	RuleQuestion = "client-question"
	RuleRetry    = "retry"
)

// Check is a guard.CheckFunc.
func Check(ctx context.Context, call guard.Case) ([]domain.Finding, error) {
	ask := func(rule, reason string) []domain.Finding {
		return []domain.Finding{{Check: "deliberate", Rule: rule, Verdict: domain.Ask, Reason: reason}}
	}
	if call.Action.Tool == domain.ClientQuestionTool {
		return ask(RuleQuestion, "A client asks for leave to run this itself. Holdfast only passes your answer on."), nil
	}
	if call.Run.Options.RetryOf == 0 || !call.Classification.Acts(call.Action.Tool) {
		return nil, nil
	}
	// A model may do the same thing with other arguments or another tool, so any earlier call counts.
	used, err := call.Reader.ToolsUsedSince(ctx, call.Run, call.Run.Options.RetryOf)
	if err != nil || len(used) == 0 {
		return nil, err
	}
	return ask(RuleRetry, fmt.Sprintf("This is a retry, and an earlier answer already ran %s. This call may do something a second time.", strings.Join(used, ", "))), nil
}

// Question is the tool behind intake.Ask. It runs nothing, and no model is offered it.
type Question struct{}

// OfferedTo implements tools.Conditional.
func (Question) OfferedTo(run domain.Run) bool {
	return run.Options.Direct && run.Options.ApprovalWait > 0
}

// Spec implements tools.Tool.
func (Question) Spec() domain.ToolSpec {
	return tools.SpecFor[domain.ClientQuestion](domain.ClientQuestionTool, "Ask the user a client's question. It runs nothing.")
}

// Retry implements tools.Tool.
func (Question) Retry() tools.Retry { return tools.Repeatable }

// Describe implements tools.Tool.
func (Question) Describe(context.Context, domain.Run, json.RawMessage) (domain.Action, error) {
	return domain.Action{Summary: "Let a client run a command of its own", Operation: domain.ReadLocal, Settled: true}, nil
}

// Run implements tools.Tool.
func (Question) Run(context.Context, tools.Call) (tools.Result, error) {
	return tools.Result{Text: "The client has leave. Holdfast ran nothing."}, nil
}
