package db

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func approvalOf(row dbgen.Approval) domain.Approval {
	return domain.Approval{
		ID: row.ID, Call: domain.CallRef{Run: row.RunID, Step: row.Step, Call: row.Call, Round: row.Round},
		Owner: row.Owner, Conversation: row.Conversation, State: row.State, Question: row.Question,
		Decision: row.Decision, DecidedBy: row.DecidedBy, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, DecidedAt: row.DecidedAt,
	}
}

func noSuchApproval(id string) error {
	return domain.Errorf(domain.NotFound, "There is no approval %q.", domain.Clip(id, 80))
}

// LoadApproval returns an approval to the workflow that asked for it.
func (r Reader) LoadApproval(ctx context.Context, id string) (domain.Approval, error) {
	row, err := r.q.ApprovalGet(ctx, domain.CleanText(id))
	if noRows(err) {
		return domain.Approval{}, noSuchApproval(id)
	}
	return approvalOf(row), err
}

// FindApproval returns one of who's approvals or, to an admin, one that needs an admin. Any other is NotFound.
func (r Reader) FindApproval(ctx context.Context, who domain.Principal, id string) (domain.Approval, error) {
	approval, err := r.LoadApproval(ctx, id)
	if err == nil && approval.Owner != who.ID && (!who.Admin || !approval.Question.ForAdmin) {
		return domain.Approval{}, noSuchApproval(id)
	}
	return approval, err
}

// ApprovalFilter narrows a list of approvals. Empty fields match all.
type ApprovalFilter struct {
	State domain.ApprovalState
	// AskedIn is a conversation that shows the prompt: the run's own, or the one it was delivered to.
	AskedIn string
}

// Approvals lists those that FindApproval would find, newest first.
func (r Reader) Approvals(ctx context.Context, who domain.Principal, filter ApprovalFilter, paging Paging) (domain.Page[domain.Approval], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Approval, error) {
		return r.filtered.ApprovalList(ctx, dbgen.ApprovalListParams{
			Owner: who.ID, Admin: who.Admin, State: string(filter.State), AskedIn: domain.CleanText(filter.AskedIn), Before: before, Max: rows,
		})
	}, func(row dbgen.Approval) int64 { return row.Position }, approvalOf)
}

// RequestApproval parks the run on a question. Call it once for each round of a call.
func (r *RunTx) RequestApproval(ctx context.Context, ref domain.CallRef, question domain.Question, expiresIn time.Duration) (domain.Approval, error) {
	now := time.Now()
	row, err := r.q.ApprovalInsert(ctx, dbgen.ApprovalInsertParams{
		ID: ref.ApprovalID(), RunID: ref.Run, Step: ref.Step, Call: ref.Call, Round: ref.Round,
		Owner: r.row.Owner, Conversation: r.row.Conversation, CallHash: question.Action.Hash(),
		Question: question, ForAdmin: question.ForAdmin, CreatedAt: now, ExpiresAt: now.Add(cmp.Or(r.row.Options.ApprovalWait, expiresIn)),
	})
	if err != nil {
		return domain.Approval{}, fmt.Errorf("request approval: %w", err)
	}
	approval := approvalOf(row)
	r.row.State = domain.RunAwaitingApproval
	_, err = r.Append(ctx, NewStep{
		Type: domain.StepApprovalRequested, Key: approval.ID, Audience: domain.People,
		Data: domain.ApprovalStep{Approval: approval, Message: new(domain.TextMessage(domain.RoleAssistant, question.Prompt))},
	})
	return approval, err
}

// AwaitApproval tells the workflow how long to wait for a pending approval before it looks again.
// It queues the reminder that is due, if one is, and may be called any number of times.
func (r *RunTx) AwaitApproval(ctx context.Context, approval domain.Approval) (domain.Progress, error) {
	nextLook, err := r.remind(ctx, approval)
	return domain.Progress{Run: r.row.ID, Next: domain.MoveWait, Approval: approval.ID, Wait: time.Until(nextLook)}, err
}

// Resolution is how an approval ends. Decision and By are empty unless a person answered.
type Resolution struct {
	State    domain.ApprovalState
	Decision domain.Decision
	By       string
}

// ResolveApproval ends one of the run's pending approvals and wakes its workflow.
// It returns the approval as it now stands, and whether this call was what ended it.
func (r *RunTx) ResolveApproval(ctx context.Context, id string, resolution Resolution) (domain.Approval, bool, error) {
	row, err := r.q.ApprovalResolve(ctx, dbgen.ApprovalResolveParams{
		ID: id, State: resolution.State, Decision: resolution.Decision, DecidedBy: resolution.By,
	})
	if noRows(err) {
		approval, err := r.LoadApproval(ctx, id)
		return approval, false, err
	}
	if err != nil {
		return domain.Approval{}, false, fmt.Errorf("resolve approval %s: %w", id, err)
	}
	approval := approvalOf(row)
	r.row.State, r.wake = domain.RunRunning, true
	_, err = r.Append(ctx, NewStep{Type: domain.StepApprovalDecided, Key: id, Data: domain.ApprovalStep{Approval: approval}})
	return approval, err == nil, err
}

func (r *RunTx) cancelApprovals(ctx context.Context) error {
	ids, err := r.q.ApprovalListPendingIDs(ctx, r.row.ID)
	if err != nil {
		return fmt.Errorf("list pending approvals: %w", err)
	}
	for _, id := range ids {
		if _, _, err := r.ResolveApproval(ctx, id, Resolution{State: domain.ApprovalCancelled}); err != nil {
			return err
		}
	}
	return nil
}
