package db

import (
	"context"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// PastVerdict points at one round of a call that the guard judged.
type PastVerdict struct {
	RunID domain.RunID
	Key   string
	At    time.Time
}

// PastVerdicts returns up to limit of who's judged calls, newest first. An empty conversation matches all.
func (r Reader) PastVerdicts(ctx context.Context, who domain.Principal, conversation string, since time.Time, limit int) ([]PastVerdict, error) {
	rows, err := r.q.VerdictListPast(ctx, dbgen.VerdictListPastParams{Owner: who.ID, Conversation: domain.CleanText(conversation), Since: since, Max: limit})
	return mapped(rows, func(row dbgen.VerdictListPastRow) PastVerdict { return PastVerdict(row) }), err
}

// LabelsAt returns those of a conversation's labels that it had at a time.
func (r Reader) LabelsAt(ctx context.Context, conversationID string, at time.Time) ([]domain.Label, error) {
	rows, err := r.q.ConversationLabelListBefore(ctx, conversationID, at)
	return mapped(rows, func(row dbgen.ConversationLabelListBeforeRow) domain.Label { return domain.Label(row) }), err
}
