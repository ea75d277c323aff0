package team

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"holdfast/activities/tools"
	"holdfast/internal/domain"
	"holdfast/internal/schedule"
	"holdfast/internal/teams"
)

// longestNap is the longest sleep that keeps its turn open.
const longestNap = 5 * time.Second

type askInput struct {
	Question string `json:"question"`
}

type asker struct{ keyed }

func (asker) Spec() domain.ToolSpec {
	return tools.SpecFor[askInput]("ask_user", "Ask the user something that you need in the middle of a task, and wait for the answer, for days if need be. Not for approvals.")
}

func (asker) OfferedTo(run domain.Run) bool { return run.PersonAt() != nil && teams.ReachesLater(run) }

func (asker) Describe(_ context.Context, _ domain.Run, arguments json.RawMessage) (domain.Action, error) {
	in, err := tools.Arguments[askInput](arguments)
	if err == nil && (strings.TrimSpace(in.Question) == "" || len(in.Question) > teams.MaxQuestionBytes) {
		err = domain.Errorf(domain.Invalid, "The question must have from 1 to %d bytes.", teams.MaxQuestionBytes)
	}
	return harmless(fmt.Sprintf("Ask you: %q", domain.Clip(in.Question, 300))), err
}

func (a asker) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	in, err := tools.Arguments[askInput](call.Action.Arguments)
	if err != nil {
		return tools.Result{}, err
	}
	inquiry, wait, err := a.teams.Ask(ctx, call.Run, call.Effect.ID, strings.TrimSpace(in.Question))
	if inquiry.Answer != nil {
		return tools.Result{Text: "The user answered: " + *inquiry.Answer}, err
	}
	return tools.Result{Park: wait, IsError: true, Text: "The user did not answer in time. Do not assume an answer: finish what you can, and say what is left open."}, err
}

type sleepInput struct {
	Until string `json:"until" jsonschema:"In the user's time zone: 'in 20m', 'tomorrow 09:00' or '2030-03-01 09:00'"`
	Note  string `json:"note,omitempty" jsonschema:"What to do then"`
}

type sleeper struct{ keyed }

func (sleeper) Spec() domain.ToolSpec {
	return tools.SpecFor[sleepInput]("sleep", "Carry on with this task later, in this conversation. It ends your turn, so call it last. The user can chat meanwhile.")
}

// OfferedTo leaves out a delegated run, whose parent waits for its reply, and a direct call, which has no model to carry on.
// A turn that follows background tasks ends its line, or one message could lead to turns that double.
func (sleeper) OfferedTo(run domain.Run) bool {
	return run.Options.Lineage == nil && !run.Options.Direct && run.Options.After == "" && teams.ReachesLater(run)
}

// wakeTime counts a delay from since, and a day from when the message was sent, so that a late approval cannot move it.
func (s sleeper) wakeTime(run domain.Run, arguments json.RawMessage, since time.Time) (schedule.Plan, error) {
	in, err := tools.Arguments[sleepInput](arguments)
	if err != nil {
		return schedule.Plan{}, err
	}
	if !strings.HasPrefix(strings.ToLower(strings.TrimSpace(in.Until)), "in ") {
		since = run.CreatedAt
	}
	plan, err := schedule.Parse(domain.Schedule{Text: in.Until, Since: since}, run.By().Location(s.teams.Config().Location()))
	switch {
	case err != nil:
	case !plan.Once():
		err = domain.Errorf(domain.Invalid, "Give one time, such as 'in 2h'. For something that repeats there is schedule_job.")
	case plan.At.Sub(since) > teams.MaxSleep:
		err = domain.Errorf(domain.Invalid, "A sleep lasts at most a year.")
	case len(in.Note) > teams.MaxQuestionBytes:
		err = domain.Errorf(domain.TooLarge, "The note is longer than %d bytes.", teams.MaxQuestionBytes)
	case run.Options.Sleeps >= teams.MaxSleeps:
		err = domain.Errorf(domain.RateLimited, "This task has slept %d times, which is the limit. Tell the user where it stands.", teams.MaxSleeps)
	}
	return plan, err
}

func (s sleeper) Describe(_ context.Context, run domain.Run, arguments json.RawMessage) (domain.Action, error) {
	now := time.Now()
	plan, err := s.wakeTime(run, arguments, now)
	if err != nil {
		return domain.Action{}, err
	}
	if plan.At.Before(now) {
		_, err = plan.First(now)
	}
	return harmless("Carry on at " + schedule.Local(plan.At, plan.Zone)), err
}

func (s sleeper) Run(ctx context.Context, call tools.Call) (tools.Result, error) {
	plan, err := s.wakeTime(call.Run, call.Action.Arguments, call.Effect.ClaimedAt)
	if err != nil {
		return tools.Result{}, err
	}
	if plan.At.Sub(call.Effect.ClaimedAt) <= longestNap {
		return tools.Result{Park: time.Until(plan.At), Text: "The time has come."}, nil
	}
	when := schedule.Local(plan.At, plan.Zone)
	return tools.Result{Text: "Asleep until " + when + ".", Closing: "I will carry on with this on " + when + "."}, s.teams.Sleep(ctx, call.Ref, plan.At)
}
