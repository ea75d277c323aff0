package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"holdfast/internal/domain"
)

// approvedStep is a plan step that is still good for its one use.
type approvedStep struct {
	domain.PlanStep
	name string
	used domain.Mark
}

// applyAnswers holds a call against what the person has said in this turn:
// an approved plan step lifts its asks, and what was denied is not asked again.
// A denial binds every agent at work on the request, and a step is leave only for the run that asked.
func (s *session) applyAnswers(ctx context.Context, call Case, w *weighed) error {
	asks := standing(w.findings, domain.Ask)
	matters := len(asks) > 0 || call.Classification.Writes || call.Classification.Outbound || call.Action.Tool == planToolName
	if s.run.ID == "" || !matters {
		return nil
	}
	answered, err := s.reader.AnsweredApprovals(ctx, s.run.Root())
	if err != nil {
		return fmt.Errorf("read this turn's approvals: %w", err)
	}
	steps, denied := s.sortAnswers(answered, call.Action)
	if len(steps) == 0 && denied {
		w.findings = append(w.findings, domain.Finding{
			Check: checkAnswers, Rule: RuleDenied, Verdict: domain.Block,
			Reason: "The user has already denied this in this turn, and is not asked again.",
		})
	}
	if len(steps) == 0 || len(asks) == 0 {
		return nil
	}
	fits := slices.IndexFunc(steps, func(step approvedStep) bool {
		foreseen := standing(step.Findings, domain.Ask)
		return !slices.ContainsFunc(asks, func(ask domain.Finding) bool { return !among(foreseen, ask) })
	})
	// A step that has to ask after all is used up too, or the call could then be made twice.
	w.step = &steps[max(fits, 0)]
	for i, finding := range w.findings {
		if fits >= 0 && finding.Verdict == domain.Ask && finding.LiftedBy == "" {
			w.findings[i].LiftedBy = w.step.name
		}
	}
	return nil
}

// sortAnswers finds the unused approved steps that an action fits, and whether it has been turned down.
func (s *session) sortAnswers(answered []domain.Approval, action domain.Action) (steps []approvedStep, denied bool) {
	var arguments map[string]json.RawMessage
	_ = json.Unmarshal(action.Arguments, &arguments) // The registry made them, from an object.
	for _, approval := range answered {
		asked := approval.Question.Action
		if approval.State != domain.ApprovalApproved && asked.Tool == action.Tool && bytes.Equal(asked.Arguments, action.Arguments) {
			denied = true
		}
		for _, step := range approval.Question.Plan {
			name := fmt.Sprintf("step %d of plan %s", step.Number, approval.ID)
			used := domain.Mark{Kind: domain.MarkStepUsed, Name: name}
			switch {
			case !fitsStep(step, action, arguments):
			case approval.State != domain.ApprovalApproved || !approval.Decision.Includes(step.Number):
				// A vague step stands for many calls, and the person may want one of the others.
				denied = denied || !step.Vague
			case approval.Call.Run == s.run.ID && !s.marks[used]:
				steps = append(steps, approvedStep{PlanStep: step, name: name, used: used})
			}
		}
	}
	// The closest fit goes first, which leaves the looser steps for the calls that need them.
	slices.SortStableFunc(steps, func(a, b approvedStep) int { return len(a.Open) - len(b.Open) })
	return steps, denied
}

func fitsStep(step domain.PlanStep, action domain.Action, arguments map[string]json.RawMessage) bool {
	if step.Problem != "" || step.Tool != action.Tool || step.SkillHash != action.SkillHash || step.Definition != action.Definition ||
		step.Object != action.Object || step.Path != "" && step.Path != action.Path {
		return false
	}
	for name, pinned := range step.Pinned {
		if !bytes.Equal(pinned, arguments[name]) {
			return false
		}
	}
	for name := range arguments {
		if _, pinned := step.Pinned[name]; !pinned && !slices.Contains(step.Open, name) {
			return false
		}
	}
	return true
}
