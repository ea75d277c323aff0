package guard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"holdfast/activities/guard/rules"
	"holdfast/db"
	"holdfast/internal/domain"
)

// session is a conversation as the guard sees it. Changes to it stay in memory,
// so a plan or an explanation can play calls through without any trace.
type session struct {
	*Guard
	reader db.Reader
	run    domain.Run
	rules  []rules.Rule
	labels []domain.Label
	marks  map[domain.Mark]bool
	// request is what the user asked for, for the judge.
	request string
	// fresh holds the judge's answers that are not on record yet.
	fresh map[string]json.RawMessage
	// failure says why the judge last gave no answer. It is then not asked again.
	failure string
	// withoutGrants leaves standing grants out of account.
	withoutGrants bool
}

func (g *Guard) open(ctx context.Context, reader db.Reader, run domain.Run) (*session, error) {
	s := &session{Guard: g, run: run, rules: g.rules.Current(), fresh: map[string]json.RawMessage{}}
	return s, s.refresh(ctx, reader)
}

// refresh reads the conversation anew, as is needed once it is locked.
func (s *session) refresh(ctx context.Context, reader db.Reader) (err error) {
	s.reader = reader
	if s.labels, err = reader.Labels(ctx, s.run.ConversationID); err != nil {
		return err
	}
	s.marks, err = reader.Marks(ctx, s.run.ConversationID)
	return err
}

func (s *session) marked(kind domain.MarkKind, name string) bool {
	return s.marks[domain.Mark{Kind: kind, Name: name}]
}

func (s *session) caseOf(action domain.Action, classification domain.Classification) Case {
	return Case{Run: s.run, Action: action, Classification: classification, Labels: s.labels, Reader: s.reader}
}

// answers returns what the judge has said to these questions in this conversation.
func (s *session) answers(ctx context.Context, questions ...string) (map[string]json.RawMessage, error) {
	if len(questions) == 0 {
		return nil, nil
	}
	recorded, err := s.reader.JudgeAnswers(ctx, s.run.ConversationID, questions)
	answers := maps.Clone(s.fresh)
	maps.Copy(answers, recorded)
	return answers, err
}

func (s *session) remember(question string, answer any) {
	s.fresh[question], _ = json.Marshal(answer)
}

func fingerprint(parts ...any) string {
	encoded, _ := json.Marshal(parts)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}

// signature is the same for calls that would get the same answer from the judge.
func signature(action domain.Action) string {
	action.PriorHash = ""
	return action.Hash()
}

// credentialMarks tie each credential to its skill, so that leave for one skill is not leave for another.
func credentialMarks(action domain.Action) []domain.Mark {
	marks := make([]domain.Mark, len(action.Credentials))
	for i, credential := range action.Credentials {
		marks[i] = domain.Mark{Kind: domain.MarkCredential, Name: action.Skill + ": " + credential.Name + " (" + credential.VaultPath + ")"}
	}
	return marks
}

// assess runs every check on a call, with no model. It also returns the marks that the call earns, run or not.
func (s *session) assess(ctx context.Context, call Case) ([]domain.Finding, []domain.Mark, error) {
	findings, marks, err := s.applyRules(ctx, call)
	if err != nil {
		return nil, nil, err
	}
	for _, check := range s.checks {
		found, err := check.Check(ctx, call)
		if err != nil {
			return nil, nil, err
		}
		for _, finding := range found {
			finding.LiftedBy = ""
			findings = append(findings, finding)
		}
	}
	// An admin answers their own questions.
	for i := range findings {
		findings[i].ForAdmin = findings[i].ForAdmin && !call.Run.By().IsAdmin()
	}
	return findings, marks, nil
}

// weigh is assess with grants, plans and this turn's denials applied.
func (s *session) weigh(ctx context.Context, call Case) (weighed, error) {
	findings, marks, err := s.assess(ctx, call)
	if err != nil {
		return weighed{}, err
	}
	w := weighed{findings: findings, marks: marks}
	if err := s.applyGrants(ctx, call, &w); err != nil {
		return w, err
	}
	err = s.applyAnswers(ctx, call, &w)
	return w, err
}

// weighed is the guard's whole view of a call.
type weighed struct {
	findings []domain.Finding
	marks    []domain.Mark
	// step, if set, is the approved plan step that the call would use up.
	step *approvedStep
}

// standing returns the findings with a verdict that nothing has lifted.
func standing(findings []domain.Finding, verdict domain.Verdict) []domain.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(finding domain.Finding) bool {
		return finding.Verdict != verdict || finding.LiftedBy != ""
	})
}

func ruleIDs(findings []domain.Finding) []string {
	ids := make([]string, len(findings))
	for i, finding := range findings {
		ids[i] = finding.Rule
	}
	return union(ids)
}
