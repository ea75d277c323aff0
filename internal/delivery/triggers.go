package delivery

import (
	"context"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

// MaxReminders bounds the reminders of one approval.
const MaxReminders = 7

// Install makes runs' endings and approvals cause deliveries, and adds /sethome.
// Call it in every process, before the store and the intake are shared.
func Install(store *db.Store, in *intake.Intake, settings func() *config.Config) {
	store.OnStep(func(ctx context.Context, run *db.RunTx, step domain.Step) error {
		switch step.Type {
		case domain.StepCompleted, domain.StepFailed:
			return queueResult(ctx, run, step)
		case domain.StepApprovalRequested:
			return queuePrompt(ctx, run, step, settings().Approvals)
		case domain.StepApprovalDecided:
			return queueExpiry(ctx, run, step)
		default:
			return nil
		}
	})
	in.Register(intake.Command{Name: "sethome", Help: "Send the results and questions of jobs and webhooks to this chat", Run: setHome})
}

func queueResult(ctx context.Context, tx *db.RunTx, step domain.Step) error {
	run := tx.Run()
	// Only a model gives the all-clear. A reminder is delivered whatever it says.
	if run.Options.Deliver == nil || run.Kind != domain.KindNotice && !run.FromChat() && domain.IsAllClear(run.Reply) {
		return nil
	}
	return tx.QueueDelivery(ctx, string(run.ID), domain.Delivery{
		Owner: run.Owner, Kind: domain.DeliverResult, Target: *run.Options.Deliver, Run: run.ID, Seq: step.Seq,
	})
}

func queuePrompt(ctx context.Context, tx *db.RunTx, step domain.Step, settings config.Approvals) error {
	asked, err := domain.DataOf[domain.ApprovalStep](step)
	if err != nil {
		return err
	}
	if asked.Approval.Question.ForAdmin {
		if err := askAdmins(ctx, tx, asked.Approval); err != nil {
			return err
		}
	} else if settings.RemindEvery > 0 {
		if err := tx.ScheduleReminders(ctx, asked.Approval, settings.RemindEvery.Std(), MaxReminders); err != nil {
			return err
		}
	}
	return queueAbout(ctx, tx, asked.Approval, domain.DeliverPrompt)
}

func queueExpiry(ctx context.Context, tx *db.RunTx, step domain.Step) error {
	decided, err := domain.DataOf[domain.ApprovalStep](step)
	if err != nil || decided.Approval.State != domain.ApprovalExpired {
		return err
	}
	return queueAbout(ctx, tx, decided.Approval, domain.DeliverExpiry)
}

func queueAbout(ctx context.Context, tx *db.RunTx, approval domain.Approval, kind domain.DeliveryKind) error {
	run := tx.Run()
	if run.Options.ApprovalTarget == nil {
		return nil
	}
	return tx.QueueDelivery(ctx, approval.ID, domain.Delivery{
		Owner: run.Owner, Kind: kind, Target: *run.Options.ApprovalTarget, Run: run.ID, Approval: approval.ID,
	})
}
