// Package delivery decides what is owed to whom. Each delivery is a row written
// in the transaction of its cause, which a workflow of its own then sends.
package delivery

import (
	"context"
	"fmt"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

// MaxNoticeBytes is where the text of a notice is cut.
const MaxNoticeBytes = 16 << 10

// Notice is a message from Holdfast itself. In a chat people read it, and the model does not.
type Notice struct {
	// Owner is the id of the principal who is told.
	Owner string
	// Key names the occasion, as in "job-paused/mail/<run id>". An owner is told once for each key.
	Key    string
	Target domain.Target
	Text   string
	// Quotes is the run whose content the text repeats, so that erasing that run erases the text.
	Quotes domain.RunID
}

// Notify promises that the notice is delivered if the transaction commits.
func Notify(ctx context.Context, tx *db.Tx, notice Notice) error {
	if notice.Owner == "" || notice.Key == "" || strings.TrimSpace(notice.Text) == "" {
		return fmt.Errorf("the notice %q needs an owner, a key and a text", notice.Key)
	}
	return tx.QueueDelivery(ctx, notice.Key, domain.Delivery{
		Owner: notice.Owner, Kind: domain.DeliverNotice, Target: notice.Target, Run: notice.Quotes,
		Text: domain.Clip(notice.Text, MaxNoticeBytes),
	})
}

// OfRuns returns the delivery of each run's result, in one query at most. A run
// has none while it is open, or if it has no target, was stopped or gave the all-clear.
func OfRuns(ctx context.Context, store db.Reader, runs ...domain.Run) (map[domain.RunID]domain.Delivery, error) {
	var ids []string
	for _, run := range runs {
		if run.Options.Deliver != nil && run.State.Closed() {
			ids = append(ids, domain.DeliveryID(run.Owner, domain.DeliverResult, string(run.ID)))
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	deliveries, err := store.LoadDeliveries(ctx, ids)
	byRun := make(map[domain.RunID]domain.Delivery, len(deliveries))
	for _, delivery := range deliveries {
		byRun[delivery.Run] = delivery
	}
	return byRun, err
}

// Resend has a dead delivery tried again, with a fresh day of retries, or a pending one tried now.
func Resend(ctx context.Context, store *db.Store, who domain.Principal, id string) (resent domain.Delivery, err error) {
	err = store.Tx(ctx, func(tx *db.Tx) (err error) {
		resent, err = tx.ResendDelivery(ctx, who, strings.ToLower(strings.TrimSpace(id)))
		return err
	})
	return resent, err
}

// Record applies the outcome of a try, and returns the delivery as it then stands.
// If the outcome is the delivery's death, its owner is told in the home chat.
func Record(ctx context.Context, store *db.Store, id string, outcome db.DeliveryOutcome) (recorded domain.Delivery, err error) {
	err = store.Tx(ctx, func(tx *db.Tx) (err error) {
		var applied bool
		if recorded, applied, err = tx.RecordDelivery(ctx, id, outcome); err != nil || !applied || recorded.State != domain.DeliveryDead {
			return err
		}
		return ReportDeath(ctx, tx, recorded)
	})
	return recorded, err
}

// ReportDeath tells a delivery's owner, in the home chat, that it has just died.
func ReportDeath(ctx context.Context, tx *db.Tx, dead domain.Delivery) error {
	if dead.Kind == domain.DeliverAlert || dead.Kind == domain.DeliverFallback || dead.Kind == domain.DeliverDecision {
		return nil // a report of a report would never end
	}
	report := domain.Delivery{
		Owner: dead.Owner, Kind: domain.DeliverAlert, Run: dead.Run, Cause: dead.ID,
		Text: fmt.Sprintf("A message could not be delivered to %s. %s To try again: `holdfast deliveries resend %s`",
			dead.Target.String(), dead.LastError, dead.ID),
	}
	key := fmt.Sprintf("%s/%d", dead.ID, dead.Resends)
	switch {
	case dead.Resends > 0: // somebody asked for this try, and waits to hear
	case dead.Target.Channel != "" || (dead.Target.Webhook != "" && dead.Kind != domain.DeliverResult):
		// What was meant for a person, or needs one, is shown instead.
		report.Kind = domain.DeliverFallback
	default:
		// A result meant for another program stays out of the chat, and a receiver that is down must not flood it.
		key = fmt.Sprintf("%s/%d", dead.Target.String(), dead.UpdatedAt.Truncate(time.Hour).Unix())
		report.Text += "\n\nOthers that fail there this hour are only listed: `holdfast deliveries list --state dead`"
	}
	return tx.QueueDelivery(ctx, key, report)
}
