package db

import (
	"context"
	"encoding/json"
	"fmt"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// Marks returns what the guard remembers about a conversation.
func (r Reader) Marks(ctx context.Context, conversationID string) (map[domain.Mark]bool, error) {
	rows, err := r.q.GuardMarkList(ctx, conversationID)
	if err != nil {
		return nil, fmt.Errorf("read the guard's marks: %w", err)
	}
	marks := make(map[domain.Mark]bool, len(rows))
	for _, row := range rows {
		marks[domain.Mark{Kind: domain.MarkKind(row.Kind), Name: row.Name}] = true
	}
	return marks, nil
}

// AddMarks marks the run's conversation.
func (r *RunTx) AddMarks(ctx context.Context, marks ...domain.Mark) error {
	for _, mark := range marks {
		if err := r.q.GuardMarkAdd(ctx, r.row.ConversationID, string(mark.Kind), domain.CleanText(mark.Name)); err != nil {
			return fmt.Errorf("mark the conversation: %w", err)
		}
	}
	return nil
}

// RemoveMark takes a mark off the run's conversation.
func (r *RunTx) RemoveMark(ctx context.Context, mark domain.Mark) error {
	return r.q.GuardMarkDelete(ctx, r.row.ConversationID, string(mark.Kind), mark.Name)
}

// JudgeAnswers returns the answers that a conversation has on record for these questions.
func (r Reader) JudgeAnswers(ctx context.Context, conversationID string, questions []string) (map[string]json.RawMessage, error) {
	rows, err := r.q.JudgeAnswerList(ctx, conversationID, questions)
	if err != nil {
		return nil, fmt.Errorf("read the judge's answers: %w", err)
	}
	answers := make(map[string]json.RawMessage, len(rows))
	for _, row := range rows {
		answers[row.Question] = row.Answer
	}
	return answers, nil
}

// AddJudgeAnswers keeps answers for the run's conversation. The first answer to a question stands.
func (r *RunTx) AddJudgeAnswers(ctx context.Context, answers map[string]json.RawMessage) error {
	for question, answer := range answers {
		if err := r.q.JudgeAnswerAdd(ctx, r.row.ConversationID, question, answer); err != nil {
			return fmt.Errorf("keep the judge's answer: %w", err)
		}
	}
	return nil
}

// AnsweredApprovals returns the approved plans and all the refusals of a run and those below it, oldest first.
func (r Reader) AnsweredApprovals(ctx context.Context, root domain.RunID) ([]domain.Approval, error) {
	rows, err := r.q.ApprovalListAnswered(ctx, string(root))
	return mapped(rows, approvalOf), err
}

// ClearLabels takes one kind of label off the run's conversation.
func (r *RunTx) ClearLabels(ctx context.Context, kind domain.LabelKind) error {
	return r.q.ConversationLabelClear(ctx, r.row.ConversationID, kind)
}

// LabelFile marks one of the owner's memory files. The first source of each kind is kept.
func (r *RunTx) LabelFile(ctx context.Context, path string, labels []domain.Label) error {
	for _, label := range labels {
		err := r.q.FileLabelAdd(ctx, dbgen.FileLabelAddParams{Owner: r.row.Owner, Path: domain.CleanText(path), Kind: string(label.Kind), Source: label.Source})
		if err != nil {
			return fmt.Errorf("label a file: %w", err)
		}
	}
	return nil
}

// FileLabels returns the labels on an owner's files.
func (r Reader) FileLabels(ctx context.Context, owner string) ([]domain.FileLabel, error) {
	rows, err := r.q.FileLabelList(ctx, owner)
	return mapped(rows, func(row dbgen.FileLabelListRow) domain.FileLabel {
		return domain.FileLabel{Path: row.Path, Label: domain.Label{Kind: domain.LabelKind(row.Kind), Source: row.Source}}
	}), err
}

// UnlabelFile takes a label off one of the owner's memory files.
func (r *RunTx) UnlabelFile(ctx context.Context, file domain.FileLabel) error {
	return r.q.FileLabelDelete(ctx, r.row.Owner, file.Path, string(file.Label.Kind))
}
