package deliver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

// compose reads a delivery's content from where it is kept.
func compose(ctx context.Context, store db.Reader, owed domain.Delivery) (Message, error) {
	message := Message{ID: owed.ID, Owner: owed.Owner, Kind: owed.Kind, At: owed.CreatedAt, Type: Notice, Text: owed.Text}
	switch owed.Kind {
	case domain.DeliverResult:
		return composeResult(ctx, store, owed, message)
	case domain.DeliverPrompt, domain.DeliverReminder, domain.DeliverExpiry:
		return composeApproval(ctx, store, owed, message)
	case domain.DeliverDecision:
		approval, err := store.LoadApproval(ctx, owed.Approval)
		message.Type, message.Approval, message.Cause = ApprovalDecided, &approval, owed.Cause
		return message, err
	case domain.DeliverFallback:
		dead, err := store.LoadDelivery(ctx, owed.Cause)
		if err == nil {
			message, err = compose(ctx, store, dead)
		}
		message.ID, message.Kind, message.Text = owed.ID, owed.Kind, owed.Text+"\n\n"+message.Text
		return message, err
	default:
		return message, nil
	}
}

func composeResult(ctx context.Context, store db.Reader, owed domain.Delivery, message Message) (Message, error) {
	run, err := store.LoadRun(ctx, owed.Run)
	if err != nil {
		return message, err
	}
	steps, err := store.Tape(ctx, run, owed.Seq-1, 1)
	if err != nil {
		return message, fmt.Errorf("read the ending of run %s: %w", run.ID, err)
	}
	var ending domain.Ending
	if len(steps) == 1 {
		if ending, err = domain.DataOf[domain.Ending](steps[0]); err != nil {
			return message, err
		}
	}
	message.Run = &run
	switch {
	case ending.State == domain.RunCompleted && run.FromChat():
		message.Type, message.Text = RunCompleted, cmp.Or(strings.TrimSpace(ending.Reply), "(Finished without a reply.)")
	case ending.State == domain.RunFailed && run.FromChat():
		message.Type, message.Text = RunFailed, ending.Error
	case ending.State == domain.RunCompleted && run.Kind == domain.KindNotice && run.Origin == domain.OriginCron:
		message.Type, message.Text = RunCompleted, "Reminder: "+strings.TrimSpace(ending.Reply)
	case ending.State == domain.RunCompleted:
		message.Type = RunCompleted
		message.Text = fmt.Sprintf("From %s:\n\n%s", senderOf(run), cmp.Or(strings.TrimSpace(ending.Reply), "(It finished without a reply.)"))
	case ending.State == domain.RunFailed:
		message.Type = RunFailed
		message.Text = fmt.Sprintf("From %s, which failed:\n\n%s", senderOf(run), ending.Error)
	default:
		return message, &Failure{Permanent: true, Reason: "The run's content has been erased, so there is nothing to send."}
	}
	return message, nil
}

func composeApproval(ctx context.Context, store db.Reader, owed domain.Delivery, message Message) (Message, error) {
	approval, err := store.LoadApproval(ctx, owed.Approval)
	if err != nil {
		return message, err
	}
	run, err := store.LoadRun(ctx, owed.Run)
	if err != nil {
		return message, err
	}
	message.Run, message.Approval = &run, &approval
	switch {
	case owed.Kind == domain.DeliverExpiry:
		message.Type = ApprovalExpired
		message.Text = fmt.Sprintf("Approval %s, for %s, expired with no answer. That denies it, so `%s` did not run.",
			approval.ID, senderOf(run), approval.Question.Action.Tool)
	case approval.State != domain.ApprovalPending || time.Now().After(approval.ExpiresAt):
		return message, errAnswered
	case owed.Kind == domain.DeliverReminder:
		message.Type = ApprovalReminder
		message.Text = "Reminder: this still waits for your answer, and is denied if it gets none.\n\n" + approval.Question.Prompt
	default:
		message.Type, message.Text = ApprovalRequested, approval.Question.Prompt
	}
	return message, nil
}

func senderOf(run domain.Run) string {
	return cmp.Or(run.Options.SourceTitle, run.Source, fmt.Sprintf("the conversation %q", run.Conversation))
}
