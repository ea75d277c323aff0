package db

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func conversationOf(row dbgen.Conversation) domain.Conversation {
	return domain.Conversation{ID: row.ID, Owner: row.Owner, Name: row.Name, CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt}
}

// FindConversation returns who's conversation of that name, or NotFound.
func (r Reader) FindConversation(ctx context.Context, who domain.Principal, name string) (domain.Conversation, error) {
	row, err := r.q.ConversationGet(ctx, who.ID, domain.CleanText(name))
	if noRows(err) {
		return domain.Conversation{}, domain.Errorf(domain.NotFound, "There is no conversation %q.", domain.Clip(name, 80))
	}
	return conversationOf(row), err
}

// Conversations returns who's conversations, the most recently used first, and how many there are in all.
func (r Reader) Conversations(ctx context.Context, who domain.Principal, skip, limit int) ([]domain.Conversation, int, error) {
	rows, err := r.q.ConversationList(ctx, who.ID, skip, limit)
	if err != nil {
		return nil, 0, fmt.Errorf("list conversations: %w", err)
	}
	total, err := r.q.ConversationCount(ctx, who.ID)
	return mapped(rows, conversationOf), int(total), err
}

// FoldConversationCounts leaves each owner one row to count their conversations by. No total changes.
func (s *Store) FoldConversationCounts(ctx context.Context) error {
	return s.q.ConversationCountFold(ctx)
}

// RetireConversation frees the name of the run's conversation for a fresh one. The history stays.
func (r *RunTx) RetireConversation(ctx context.Context) error {
	return r.q.ConversationRetire(ctx, r.row.ConversationID)
}

// AddLabels marks the run's conversation.
func (r *RunTx) AddLabels(ctx context.Context, labels []domain.Label) error {
	for _, label := range labels {
		if err := r.q.ConversationLabelAdd(ctx, r.row.ConversationID, label.Kind, domain.CleanText(label.Source)); err != nil {
			return fmt.Errorf("label conversation: %w", err)
		}
	}
	return nil
}

// Labels returns the labels of the data that a conversation holds, oldest first.
func (r Reader) Labels(ctx context.Context, conversationID string) ([]domain.Label, error) {
	rows, err := r.q.ConversationLabelList(ctx, conversationID)
	return mapped(rows, func(row dbgen.ConversationLabelListRow) domain.Label { return domain.Label(row) }), err
}

func (r *RunTx) addToTranscript(ctx context.Context, step domain.Step, next NewStep) error {
	err := r.held.MessageInsert(ctx, dbgen.MessageInsertParams{
		ConversationID: r.row.ConversationID, RunNumber: r.row.Number, RunID: r.row.ID, Seq: step.Seq, Audience: next.Audience,
		Labels: mapped(next.Labels, func(label domain.Label) string { return string(label.Kind) }),
	})
	if err != nil {
		return fmt.Errorf("add to the transcript: %w", err)
	}
	return nil
}

// History returns up to limit of a conversation's messages, oldest first, leaving
// out the newest skip. It also returns how many there are in all.
func (r Reader) History(ctx context.Context, conversation domain.Conversation, skip, limit int) ([]domain.Entry, int, error) {
	rows, err := r.q.MessageListLatest(ctx, conversation.ID, skip, limit)
	if err != nil {
		return nil, 0, fmt.Errorf("read the history: %w", err)
	}
	total, err := r.q.MessageCount(ctx, conversation.ID)
	if err != nil {
		return nil, 0, fmt.Errorf("count the history: %w", err)
	}
	slices.Reverse(rows)
	entries, err := entriesOf(rows)
	return entries, int(total), err
}

func entriesOf(rows []dbgen.MessageListLatestRow) ([]domain.Entry, error) {
	entries := make([]domain.Entry, len(rows))
	for i, row := range rows {
		var data struct {
			Message domain.Message `json:"message"`
		}
		if err := json.Unmarshal(row.Data, &data); err != nil {
			return nil, fmt.Errorf("decode a message of run %s: %w", row.RunID, err)
		}
		entries[i] = domain.Entry{Run: row.RunID, At: row.At, Audience: row.Audience, Message: data.Message}
	}
	return entries, nil
}
