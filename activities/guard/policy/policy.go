// Package policy puts every tool call to Cedar: the shipped policy, and the user's own in policies/.
package policy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"

	"holdfast/activities/guard"
	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/reload"
)

const (
	checkName = "policy"
	// ruleDefaultDeny stands in for a policy id when no permit covers a call.
	ruleDefaultDeny = "default_deny"
	ruleHourlyLimit = "max_actions_per_hour"
)

// Options are what the policy works with. All are required.
type Options struct {
	Store  *db.Store
	Config func() *config.Config
	Home   home.Dir
	// Tools lists the tools that a policy may name.
	Tools func() []string
}

// Policy is a guard.Check. It is safe for concurrent use.
type Policy struct {
	options Options
	loaded  *reload.Value[*set]
}

// New loads and checks policies/. Call it once the tools are registered, and before the store is shared.
func New(options Options) (*Policy, error) {
	source := &folder{Options: options}
	loaded, err := reload.New(source.watched, source.load)
	if err != nil {
		return nil, err
	}
	p := &Policy{options: options, loaded: loaded}
	options.Store.OnStep(p.countAction)
	return p, nil
}

// InForce returns the text of the policies that decide calls now.
func (p *Policy) InForce() domain.Policies {
	inForce := domain.Policies{Files: p.loaded.Current().files}
	if err := p.loaded.Err(); err != nil {
		inForce.Problem = "The last good policies stay in force until this is fixed: " + err.Error()
	}
	return inForce
}

// Problems reports policies that no longer load.
func (p *Policy) Problems() []domain.Problem {
	if problem := p.InForce().Problem; problem != "" {
		return []domain.Problem{{Component: "policies", Message: problem}}
	}
	return nil
}

// Check implements guard.Check.
func (p *Policy) Check(ctx context.Context, call guard.Case) ([]domain.Finding, error) {
	requests, err := p.requests(ctx, call)
	if err != nil {
		return nil, err
	}
	return p.loaded.Current().decideAll(requests), nil
}

func (s *set) decideAll(requests []request) []domain.Finding {
	var findings []domain.Finding
	for _, request := range requests {
		findings = append(findings, s.decide(request)...)
	}
	// Each policy is named once, with its strictest verdict: "block" sorts after "ask".
	slices.SortFunc(findings, func(a, b domain.Finding) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(b.Verdict, a.Verdict))
	})
	return slices.CompactFunc(findings, func(a, b domain.Finding) bool { return a.Rule == b.Rule })
}

// decide asks Cedar without leave, and if that is refused, with it. What leave would change asks.
func (s *set) decide(r request) []domain.Finding {
	decision, alone := cedar.Authorize(s.policies, nil, r.withLeave(false))
	if decision == cedar.Allow || len(alone.Errors) > 0 {
		return failures(alone)
	}
	decision, approved := cedar.Authorize(s.policies, nil, r.withLeave(true))
	switch {
	case len(approved.Errors) > 0:
		return failures(approved)
	case decision == cedar.Allow && len(alone.Reasons) > 0:
		return s.findings(alone, domain.Ask)
	case decision == cedar.Allow:
		return s.findings(approved, domain.Ask) // The permits that need leave.
	case len(approved.Reasons) > 0:
		return s.findings(approved, domain.Block)
	}
	return []domain.Finding{{Check: checkName, Rule: ruleDefaultDeny, Verdict: domain.Block, Reason: "No policy permits this call."}}
}

// failures blocks where Cedar would skip: a forbid that fails must not let the call through.
func failures(diagnostic cedar.Diagnostic) []domain.Finding {
	var findings []domain.Finding
	for _, failure := range diagnostic.Errors {
		findings = append(findings, domain.Finding{
			Check: checkName, Rule: string(failure.PolicyID), Verdict: domain.Block,
			Reason: fmt.Sprintf("The policy at %s could not be evaluated: %s", place(failure.Position), domain.Clip(failure.Message, 200)),
		})
	}
	return findings
}

func (s *set) findings(diagnostic cedar.Diagnostic, verdict domain.Verdict) []domain.Finding {
	var findings []domain.Finding
	for _, reason := range diagnostic.Reasons {
		findings = append(findings, domain.Finding{
			Check: checkName, Rule: string(reason.PolicyID), Verdict: verdict, Grantable: verdict == domain.Ask,
			Reason: cmp.Or(s.reason(reason.PolicyID), "The policy at "+place(reason.Position)+" covers this call."),
		})
	}
	return findings
}

func (s *set) reason(id cedar.PolicyID) string {
	return strings.TrimSpace(string(s.policies[id].Annotations()["reason"]))
}

// countAction runs in the transaction that claims an effect. Check has seen
// the count too, but so may have the owner's other conversations at that moment.
func (p *Policy) countAction(ctx context.Context, run *db.RunTx, step domain.Step) error {
	if step.Type != domain.StepEffectClaimed {
		return nil
	}
	claimed, err := domain.DataOf[domain.EffectStep](step)
	if err != nil {
		return err
	}
	last, err := run.LastClassified(ctx)
	if err != nil || (last.Call.EffectID() == claimed.Effect.ID && !last.Classification.Writes) {
		return err
	}
	counted, err := run.CountAction(ctx, p.options.Config().Guard.MaxActionsPerHour)
	if err != nil || counted {
		return err
	}
	return domain.Errorf(domain.RateLimited, "Not run: %s", p.loaded.Current().reason(ruleHourlyLimit))
}
