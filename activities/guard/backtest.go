package guard

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"holdfast/activities/guard/judge"
	"holdfast/activities/guard/rules"
	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	defaultBacktestCalls = 500
	// judgingTime is how long a backtest goes on asking the judge. Its answers are kept, so the next one gets further.
	judgingTime     = 30 * time.Second
	maxSummaryBytes = 300
	// openClassification stands among the open rules for a call whose kind only the judge can say.
	openClassification = "classification"
)

// Candidate is a check to try in place of the findings that it once made.
type Candidate interface {
	Check
	Replaces(domain.Finding) bool
}

// pastCall is one round of a call, as the tape has it.
type pastCall struct {
	run    domain.Run
	at     time.Time
	judged domain.Judged
	domain.Classified
}

type backtest struct {
	*Guard
	// rules is tried if tryRules is set, and policies unless nil. All other findings stand as recorded.
	rules      []rules.Rule
	tryRules   bool
	policies   Candidate
	judgeCalls int
	judgeUntil time.Time
	report     domain.BacktestReport
}

// Backtest says which of who's past calls other rules or policies would have treated differently. It runs no tool.
func (g *Guard) Backtest(ctx context.Context, who domain.Principal, asked domain.Backtest, policies Candidate) (domain.BacktestReport, error) {
	b := &backtest{
		Guard: g, judgeCalls: asked.JudgeCalls, judgeUntil: time.Now().Add(judgingTime),
		report: domain.BacktestReport{Changed: []domain.PastCall{}, Undecided: []domain.PastCall{}},
	}
	var err error
	if asked.Rules != nil {
		b.rules, err = rules.Parse(*asked.Rules)
		b.tryRules = true
	} else if len(asked.Policies) == 0 {
		b.rules, b.tryRules, err = g.rules.Current(), true, g.rules.Err()
	}
	if err != nil {
		return b.report, domain.Errorf(domain.Invalid, "%v", err)
	}
	b.policies = policies
	limit := cmp.Or(asked.Limit, defaultBacktestCalls)
	past, err := g.options.Store.PastVerdicts(ctx, who, asked.Conversation, asked.Since, limit+1)
	if err != nil {
		return b.report, err
	}
	if b.report.More = len(past) > limit; b.report.More {
		past = past[:limit]
	}
	conversations, err := b.group(ctx, past)
	for _, calls := range conversations {
		if err == nil {
			err = b.playConversation(ctx, calls)
		}
	}
	for _, list := range [][]domain.PastCall{b.report.Changed, b.report.Undecided} {
		slices.SortFunc(list, func(a, b domain.PastCall) int { return b.At.Compare(a.At) })
	}
	return b.report, err
}

// group puts each conversation's calls in order, the latest conversation first. Their actions, which can be large, are loaded later.
func (b *backtest) group(ctx context.Context, past []db.PastVerdict) (conversations [][]pastCall, err error) {
	reader, places := b.options.Store.Reader, map[string]int{}
	var run domain.Run
	for _, verdict := range past {
		if run.ID != verdict.RunID {
			if run, err = reader.LoadRun(ctx, verdict.RunID); err != nil {
				return nil, err
			}
		}
		judged, _, err := db.Lookup[domain.Judged](ctx, reader, run.ID, domain.StepVerdict, verdict.Key)
		if err != nil {
			return nil, err
		}
		// A plan is judged by its steps, which are calls of their own once they run.
		if judged.Data.Verdict == "" || judged.Data.Plan != nil {
			continue
		}
		place, known := places[run.ConversationID]
		if !known {
			place, places[run.ConversationID], conversations = len(conversations), len(conversations), append(conversations, nil)
		}
		conversations[place] = append(conversations[place], pastCall{run: run, at: verdict.At, judged: judged.Data})
	}
	for _, calls := range conversations {
		slices.Reverse(calls)
	}
	return conversations, nil
}

func (b *backtest) playConversation(ctx context.Context, calls []pastCall) error {
	store := b.options.Store
	s, err := b.open(ctx, store.Reader, calls[0].run)
	if err != nil {
		return err
	}
	s.rules = b.rules
	// What these calls brought into force was not in force before them.
	for _, call := range calls {
		for _, id := range call.judged.Activated {
			delete(s.marks, domain.Mark{Kind: domain.MarkActivated, Name: id})
		}
	}
	for _, call := range calls {
		if call.Classified, err = store.Classified(ctx, call.judged.Call); err != nil {
			return err
		}
		if err := b.playCall(ctx, s, call); err != nil {
			return err
		}
	}
	if len(s.fresh) == 0 {
		return nil
	}
	return store.InRun(ctx, calls[0].run.ID, func(run *db.RunTx) error { return run.AddJudgeAnswers(ctx, s.fresh) })
}

func (b *backtest) playCall(ctx context.Context, s *session, past pastCall) (err error) {
	s.run, s.request = past.run, ""
	if s.labels, err = s.reader.LabelsAt(ctx, past.run.ConversationID, past.at); err != nil {
		return err
	}
	call := s.caseOf(past.Action, past.Classification)
	findings := slices.DeleteFunc(slices.Clone(past.judged.Findings), func(finding domain.Finding) bool {
		return b.tryRules && finding.Check == checkRules || b.policies != nil && b.policies.Replaces(finding)
	})
	var anew []domain.Finding
	var open []string
	if b.tryRules {
		if anew, open, err = b.ruleOn(ctx, s, &call, past.judged); err != nil {
			return err
		}
	}
	if b.policies != nil {
		found, err := b.policies.Check(ctx, call)
		if err != nil {
			return err
		}
		anew = append(anew, found...)
	}
	for _, finding := range anew {
		// A grant or plan that answered this very ask would have again.
		for _, was := range past.judged.Findings {
			if finding.Verdict == domain.Ask && was.Check == finding.Check && was.Rule == finding.Rule {
				finding.LiftedBy = was.LiftedBy
			}
		}
		findings = append(findings, finding)
	}
	b.note(past, withoutIdleRefusal(findings), open)
	return nil
}

func (b *backtest) note(past pastCall, findings []domain.Finding, open []string) {
	was, now := past.judged.Verdict, domain.Strictest(findings)
	entry := domain.PastCall{
		Run: past.run.ID, Conversation: past.run.Conversation, At: past.at, Tool: past.Action.Tool, Summary: domain.Clip(past.Action.Summary, maxSummaryBytes),
		Was: was, Now: now, WasRules: ruleIDs(standing(past.judged.Findings, was)), NowRules: ruleIDs(standing(findings, now)),
	}
	b.report.Calls++
	switch {
	case len(open) > 0 && now != domain.Block:
		entry.NeedsJudge = open
		b.report.Undecided = append(b.report.Undecided, entry)
	case was != now:
		b.report.Changed = append(b.report.Changed, entry)
	}
}

// ruleOn returns the findings of the rules that can be settled, and the ids of those that cannot.
func (b *backtest) ruleOn(ctx context.Context, s *session, call *Case, was domain.Judged) (findings []domain.Finding, open []string, err error) {
	rewind(s, call.Action, was)
	if classified, err := b.classify(ctx, s, call); err != nil {
		return nil, nil, err
	} else if !classified {
		open = append(open, openClassification)
	}
	all, err := s.rulings(ctx, *call)
	if err == nil && len(open) == 0 && slices.ContainsFunc(all, ruling.open) {
		if err = b.consult(ctx, s, func() error { return s.consultOnRules(ctx, *call) }); err == nil {
			all, err = s.rulings(ctx, *call)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	for _, r := range all {
		// An open trigger matters only to the calls that the rule covers.
		switch finding, objects := s.objection(r); {
		case !objects || r.coverKnown && !r.covers:
		case r.open() || !r.inForce:
			open = append(open, r.ID)
		default:
			findings = append(findings, finding)
		}
	}
	_, marks, err := s.applyRules(ctx, *call)
	for _, mark := range slices.Concat(marks, credentialMarks(call.Action)) {
		s.marks[mark] = true
	}
	return findings, open, err
}

// rewind takes off today's marks that the recorded findings show to have come later.
func rewind(s *session, action domain.Action, was domain.Judged) {
	for _, finding := range was.Findings {
		if finding.Check != checkRules {
			continue
		}
		delete(s.marks, domain.Mark{Kind: domain.MarkDisabled, Name: finding.Rule})
		if finding.Rule == rules.CredentialRule {
			for _, mark := range credentialMarks(action) {
				delete(s.marks, mark)
			}
		}
	}
}

// classify adds the judge's view to a call that was recorded without it, and reports whether the kind of call is now known.
func (b *backtest) classify(ctx context.Context, s *session, call *Case) (bool, error) {
	call.Classification.Failure = ""
	if call.Classification.Judged != "" || len(s.rules) == 0 {
		return true, nil
	}
	if _, settled, err := s.known(ctx, call.Action); err != nil || settled {
		return settled, err
	}
	key := fingerprint(judge.OutputClassification, signature(call.Action))
	answers, err := s.answers(ctx, key)
	if err == nil && answers[key] == nil {
		err = b.consult(ctx, s, func() error {
			_, err := s.classify(ctx, call.Action)
			return err
		})
		answers[key] = s.fresh[key]
	}
	var answer judge.Classification
	answered := json.Unmarshal(answers[key], &answer) == nil
	if answered {
		call.Classification = tighten(call.Classification, answer.Operation)
	}
	return answered, err
}

// consult makes one call to the judge, unless the allowance is used up or the judge has failed.
func (b *backtest) consult(ctx context.Context, s *session, ask func() error) (err error) {
	if b.report.JudgeCalls >= b.judgeCalls || b.report.JudgeFailure != "" || time.Now().After(b.judgeUntil) {
		return nil
	}
	if s.request, err = s.userRequest(ctx); err != nil {
		return err
	}
	// The cost is the backtest's, and not the old run's.
	id := s.run.ID
	s.run.ID = ""
	err = ask()
	s.run.ID, b.report.JudgeFailure = id, s.failure
	b.report.JudgeCalls++
	return err
}
