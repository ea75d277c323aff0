package intake

import (
	"context"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

// MaxReasonBytes bounds the reason given with a decision.
const MaxReasonBytes = 4096

// Decided is the outcome of answering an approval.
type Decided struct {
	Approval domain.Approval
	// Repeat is true when the approval had already been given this answer.
	Repeat bool
	// Grants are those that this answer made.
	Grants []domain.Grant
}

// Decide answers one of who's approvals. An approval that has ended otherwise is a Conflict.
func (in *Intake) Decide(ctx context.Context, who domain.Principal, id string, decision domain.Decision) (Decided, error) {
	var decided Decided
	err := in.store.Tx(ctx, func(tx *db.Tx) (err error) {
		decided, err = decide(ctx, tx, who, id, decision)
		return err
	})
	return decided, db.ExplainOutage(err)
}

func decide(ctx context.Context, tx *db.Tx, who domain.Principal, id string, decision domain.Decision) (Decided, error) {
	if err := who.Need(domain.ApprovalsAccess); err != nil {
		return Decided{}, err
	}
	if len(decision.Reason) > MaxReasonBytes {
		return Decided{}, domain.Errorf(domain.TooLarge, "The reason is longer than %d bytes.", MaxReasonBytes)
	}
	approval, err := tx.FindApproval(ctx, who, strings.ToLower(id))
	if err != nil {
		return Decided{}, err
	}
	if err := mayDecide(who, approval, decision); err != nil {
		return Decided{}, err
	}
	if approval.State == domain.ApprovalPending && time.Now().After(approval.ExpiresAt) {
		return Decided{}, domain.Errorf(domain.Conflict, "Approval %s has expired. Ask for the action again.", approval.ID)
	}
	if approval.State == domain.ApprovalPending {
		if decision, err = fitDecision(decision, approval.Question); err != nil {
			return Decided{}, err
		}
	}
	run, err := tx.LockRun(ctx, approval.Call.Run)
	if err != nil {
		return Decided{}, err
	}
	wanted := domain.ApprovalDenied
	if decision.Approve {
		wanted = domain.ApprovalApproved
	}
	approval, applied, err := run.ResolveApproval(ctx, approval.ID, db.Resolution{State: wanted, Decision: decision, By: who.ID})
	if err != nil {
		return Decided{}, err
	}
	if approval.State != wanted {
		return Decided{}, domain.Errorf(domain.Conflict, "%s", alreadyDecided(approval))
	}
	if !applied && !slices.Equal(stepsOf(decision, approval.Question), stepsOf(approval.Decision, approval.Question)) {
		return Decided{}, domain.Errorf(domain.Conflict, "Approval %s is already decided: other steps of it were approved.", approval.ID)
	}
	decided := Decided{Approval: approval, Repeat: !applied}
	if !applied || decision.Scope == "" || decision.Scope == domain.ScopeOnce {
		return decided, nil
	}
	offers := approval.Question.Offers
	if decision.Scope == domain.ScopeSandbox {
		offers, approval.Decision.Scope = []domain.Terms{*approval.Question.Sandbox}, domain.ScopeConversation
	}
	for _, terms := range offers {
		if !decision.Approve {
			terms = terms.Refusal()
		} else if !decision.Includes(terms.Step) {
			continue
		}
		grant, err := run.AddGrant(ctx, approval, terms)
		if err != nil {
			return Decided{}, err
		}
		decided.Grants = append(decided.Grants, grant)
	}
	return decided, nil
}

func stepsOf(decision domain.Decision, question domain.Question) (numbers []int) {
	for _, step := range question.Plan {
		if decision.Includes(step.Number) {
			numbers = append(numbers, step.Number)
		}
	}
	return numbers
}

func alreadyDecided(approval domain.Approval) string {
	return "Approval " + approval.ID + " is already decided: it was " + string(approval.State) + "."
}
