package db

import (
	"context"
	"fmt"
	"strings"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func inquiryOf(row dbgen.Inquiry) domain.Inquiry {
	return domain.Inquiry{ID: row.ID, Run: row.RunID, Text: row.Question, Answer: row.Answer, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt}
}

// AddInquiry records a question that the run puts to its owner.
func (r *RunTx) AddInquiry(ctx context.Context, inquiry domain.Inquiry) error {
	return r.q.InquiryInsert(ctx, dbgen.InquiryInsertParams{
		ID: inquiry.ID, RunID: r.row.ID, Root: string(r.Run().Root()), Owner: r.row.Owner, Question: domain.CleanText(inquiry.Text), ExpiresAt: inquiry.ExpiresAt,
	})
}

// FindInquiry returns a question that was put to who, or NotFound.
func (r Reader) FindInquiry(ctx context.Context, who domain.Principal, id string) (domain.Inquiry, error) {
	row, err := r.q.InquiryGet(ctx, strings.ToLower(domain.CleanText(id)), who.ID)
	if noRows(err) {
		return domain.Inquiry{}, domain.Errorf(domain.NotFound, "There is no question %q. `holdfast questions list` shows the open ones.", domain.Clip(id, 80))
	}
	return inquiryOf(row), err
}

// OpenInquiries lists the questions that wait for who, newest first. A root, if given, narrows them to its tree.
func (r Reader) OpenInquiries(ctx context.Context, who domain.Principal, root domain.RunID, paging Paging) (domain.Page[domain.Inquiry], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Inquiry, error) {
		return r.q.InquiryListOpen(ctx, dbgen.InquiryListOpenParams{Owner: who.ID, Root: string(root), Before: before, Max: rows})
	}, func(row dbgen.Inquiry) int64 { return row.Position }, inquiryOf)
}

// AnswerInquiry gives one of the run's questions its answer, and wakes the run. The first answer is final.
func (r *RunTx) AnswerInquiry(ctx context.Context, id, answer string) error {
	r.Wake()
	return r.q.InquiryAnswer(ctx, domain.CleanText(answer), id)
}

func sleepOf(row dbgen.Sleep) domain.Sleep {
	return domain.Sleep{ID: row.ID, Run: row.RunID, Conversation: row.Conversation, WakeAt: row.WakeAt}
}

func noSuchSleep(id string) error {
	return domain.Errorf(domain.NotFound, "Nothing with the id %q is asleep.", domain.Clip(id, 80))
}

// AddSleep promises a continuation of the run, once for each id.
func (r *RunTx) AddSleep(ctx context.Context, id string, call domain.CallRef, wakeAt time.Time) error {
	added, err := r.q.SleepInsert(ctx, dbgen.SleepInsertParams{
		ID: id, RunID: r.row.ID, Owner: r.row.Owner, ConversationID: r.row.ConversationID, Conversation: r.row.Conversation, WakeAt: wakeAt,
		Step: call.Step, Call: call.Call,
	})
	if err != nil || added == 0 {
		return err
	}
	return r.StartWorkflow(ctx, sleepAlarm(id, call))
}

func sleepAlarm(id string, call domain.CallRef) Start {
	return Start{WorkflowID: "sleep-" + id, Workflow: domain.WorkflowAlarm, Input: domain.AlarmInput{Run: call.Run, Call: &call}}
}

// LoadSleep returns a sleep to its alarm, or NotFound once it has ended.
func (r Reader) LoadSleep(ctx context.Context, id string) (domain.Sleep, error) {
	row, err := r.q.SleepGet(ctx, id)
	if noRows(err) {
		return domain.Sleep{}, noSuchSleep(id)
	}
	return sleepOf(row), err
}

// Sleeps lists who's continuations to come, newest first.
func (r Reader) Sleeps(ctx context.Context, who domain.Principal, paging Paging) (domain.Page[domain.Sleep], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Sleep, error) {
		return r.q.SleepList(ctx, who.ID, before, rows)
	}, func(row dbgen.Sleep) int64 { return row.Position }, sleepOf)
}

// EndSleep removes one of who's sleeps. Only one transaction can, and the others get NotFound.
func (tx *Tx) EndSleep(ctx context.Context, who domain.Principal, id string) (domain.Sleep, error) {
	row, err := tx.q.SleepDelete(ctx, strings.ToLower(domain.CleanText(id)), who.ID)
	if noRows(err) {
		return domain.Sleep{}, noSuchSleep(id)
	}
	return sleepOf(row), err
}

// EndSleepsIn removes a conversation's sleeps, and counts them.
func (tx *Tx) EndSleepsIn(ctx context.Context, conversationID string) (int, error) {
	ended, err := tx.q.SleepDeleteIn(ctx, conversationID)
	if err != nil {
		return 0, fmt.Errorf("cancel the conversation's sleeps: %w", err)
	}
	return int(ended), nil
}

// TurnAhead returns the turn that the run's conversation is busy with, or nil.
func (r *RunTx) TurnAhead(ctx context.Context) (*domain.Run, error) {
	front, err := r.frontOfQueue(ctx)
	if front == nil {
		return nil, err
	}
	return new(runOf(*front)), nil
}
