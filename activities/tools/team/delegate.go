package team

import (
	"context"
	"encoding/json"
	"fmt"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/teams"
)

type delegateInput struct {
	Agent      string `json:"agent,omitempty" jsonschema:"By default main"`
	Task       string `json:"task" jsonschema:"All that it needs to know, since it does not see this conversation"`
	Background bool   `json:"background,omitempty" jsonschema:"Do not wait: the result is posted to this chat later"`
}

func taskOf(arguments json.RawMessage) (teams.Task, error) {
	in, err := tools.Arguments[delegateInput](arguments)
	return teams.Task{Agent: in.Agent, Text: in.Task, Background: in.Background}, err
}

type delegator struct{ keyed }

func (delegator) Spec() domain.ToolSpec {
	return tools.SpecFor[delegateInput](domain.DelegateTool, "Hand a task to another agent and get its reply. Several calls in one reply run at once.")
}

// OfferedTo keeps the tool at the deepest level, where a call gets a plain refusal that names the limit.
func (d delegator) OfferedTo(run domain.Run) bool {
	return run.Options.Lineage != nil || d.teams.MayDelegate(run)
}

func (d delegator) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	task, err := taskOf(arguments)
	if err != nil {
		return domain.Action{}, err
	}
	agent, err := d.teams.CheckTask(run, task)
	return harmless(fmt.Sprintf("Delegate to the agent %q: %q", agent, domain.Clip(task.Text, 300))), err
}

func (d delegator) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	task, err := taskOf(call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	child, standing, err := d.teams.Delegate(ctx, call.Run, call.Effect.ID, task)
	result := resultOf(standing)
	result.Data = map[string]any{"run_id": child.ID}
	if task.Background {
		result.Text = fmt.Sprintf("The agent %q is at work in the background (run %s). Its result will be posted to this chat, so do not wait for it.", child.Agent(), child.ID)
		if teams.FollowsUp(call.Run) {
			result.Text += " You get another turn once all your background tasks have ended."
		}
	} else {
		result.Text, result.IsError = teams.Outcome(child), child.State != domain.RunCompleted
	}
	return result, err
}
