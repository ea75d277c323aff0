package guard

import (
	"context"
	"encoding/json"

	"holdfast/activities/guard/rules"
	"holdfast/db"
	"holdfast/internal/domain"
)

// MaxScenarioCalls bounds what one explanation can cost in calls to the judge.
const MaxScenarioCalls = 20

// play takes a call through the guard in memory, and leaves the session as if it had run.
func (s *session) play(ctx context.Context, action domain.Action) (Case, weighed, error) {
	classification, err := s.classify(ctx, action)
	if err != nil {
		return Case{}, weighed{}, err
	}
	call := s.caseOf(action, classification)
	if err := s.consultOnRules(ctx, call); err != nil {
		return call, weighed{}, err
	}
	findings, marks, err := s.assess(ctx, call)
	w := weighed{findings: findings, marks: marks}
	if err == nil {
		err = s.applyGrants(ctx, call, &w)
	}
	for _, mark := range marks {
		s.marks[mark] = true
	}
	verdict := domain.Strictest(w.findings)
	if verdict != domain.Block {
		s.labels = union(s.labels, classification.Labels)
	}
	if verdict == domain.Ask {
		for _, mark := range credentialMarks(action) {
			s.marks[mark] = true
		}
	}
	return call, w, err
}

// Explain says what would become of each call, and why. It runs and records nothing.
func (g *Guard) Explain(ctx context.Context, who domain.Principal, scenario domain.Scenario) ([]domain.Explanation, error) {
	if len(scenario.Calls) == 0 || len(scenario.Calls) > MaxScenarioCalls {
		return nil, domain.Errorf(domain.Invalid, "Give 1 to %d calls.", MaxScenarioCalls)
	}
	// Whoever tries an edit must not be shown the rules from before it.
	if err := g.rules.Err(); err != nil {
		return nil, domain.Errorf(domain.Invalid, "%v", err)
	}
	s, err := g.visit(ctx, g.options.Store.Reader, who, scenario.Conversation)
	if err != nil {
		return nil, err
	}
	s.request, s.withoutGrants = scenario.Request, scenario.IgnoreGrants
	for _, kind := range scenario.Labels {
		if kind != domain.Untrusted && kind != domain.Sensitive {
			return nil, domain.Errorf(domain.Invalid, "There is no label %q. The labels are untrusted and sensitive.", domain.Clip(string(kind), 80))
		}
		s.labels = union(s.labels, []domain.Label{{Kind: kind, Source: "this example"}})
	}
	explanations := make([]domain.Explanation, len(scenario.Calls))
	for i, trial := range scenario.Calls {
		if explanations[i], err = s.explain(ctx, trial); err != nil {
			return nil, err
		}
	}
	return explanations, nil
}

func (s *session) explain(ctx context.Context, trial domain.TrialCall) (domain.Explanation, error) {
	if len(trial.Arguments) == 0 || string(trial.Arguments) == "null" {
		trial.Arguments = json.RawMessage("{}")
	}
	if trial.Tool == planToolName {
		return domain.Explanation{}, domain.Errorf(domain.Invalid, "A plan is judged by its steps. Give those as the calls.")
	}
	action, err := s.options.Tools.Describe(ctx, s.run, domain.ToolCall{Name: trial.Tool, Arguments: trial.Arguments})
	if err != nil {
		return domain.Explanation{}, err
	}
	call, w, err := s.play(ctx, action)
	return domain.Explanation{
		Tool: action.Tool, Summary: action.Summary, Verdict: domain.Strictest(w.findings), Classification: call.Classification,
		Findings: w.findings, Activated: activated(w.marks), JudgeFailure: s.failure,
	}, err
}

// visit opens one of who's conversations outside any run. No name gives a fresh one.
func (g *Guard) visit(ctx context.Context, reader db.Reader, who domain.Principal, name string) (*session, error) {
	run := domain.Run{Owner: who.ID, Author: who.ID, Kind: domain.KindTurn, Conversation: name}
	var err error
	if run.AuthorNow, err = reader.User(ctx, who.ID); err != nil {
		return nil, err
	}
	if name != "" {
		conversation, err := reader.FindConversation(ctx, who, name)
		if err != nil {
			return nil, err
		}
		run.ConversationID = conversation.ID
	}
	return g.open(ctx, reader, run)
}

// Rules returns the rules as they stand in one of who's conversations, or with no name in a fresh one.
func (g *Guard) Rules(ctx context.Context, who domain.Principal, conversation string) ([]domain.RuleStatus, error) {
	s, err := g.visit(ctx, g.options.Store.Reader, who, conversation)
	if err != nil {
		return nil, err
	}
	return s.statuses(), nil
}

// The states of a rule.
const (
	stateActive   = "active"
	stateInactive = "inactive"
	stateDisabled = "disabled"
)

func (s *session) statuses() []domain.RuleStatus {
	statuses := make([]domain.RuleStatus, len(s.rules))
	for i, rule := range s.rules {
		statuses[i] = domain.RuleStatus{
			ID: rule.ID, Trigger: rule.Trigger, Effect: rule.Effect, Mode: rule.Mode, Description: rule.Summary(), State: s.stateOf(rule), ByCode: rule.ByCode(),
		}
	}
	return statuses
}

func (s *session) stateOf(rule rules.Rule) string {
	switch {
	case s.marked(domain.MarkDisabled, rule.ID):
		return stateDisabled
	case rule.Always(), s.marked(domain.MarkActivated, rule.ID), holds(s.labels, rule.Label()):
		return stateActive
	default:
		return stateInactive
	}
}
