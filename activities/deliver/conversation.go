package deliver

import (
	"context"
	"errors"
	"fmt"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

const (
	// postSource is not the job's own, or its notices would count among the job's runs.
	postSource = "delivery"
	// maxPostBytes leaves room for the note that a text was cut.
	maxPostBytes = intake.MaxMessageBytes - 100
)

// post puts the message in a conversation. posted is true if that also recorded
// the delivery, and false if the conversation turned out to hold the message already.
func (c *Courier) post(ctx context.Context, owed domain.Delivery, conversation string, message Message) (posted bool, err error) {
	who := domain.Principal{ID: owed.Owner}
	if message.isFrom(conversation) {
		return false, nil
	}
	sub := intake.Submission{
		Conversation: conversation, Message: domain.Clip(message.Text, maxPostBytes),
		Origin: domain.OriginDelivery, Source: postSource, Key: owed.ID,
		Also: func(notice *db.RunTx) error { return recordPost(ctx, notice, message) },
	}
	post := c.Intake.PostAside
	if message.isResult() {
		// Data is no more to be trusted, or shared, for having moved to another chat.
		if sub.Labels, err = c.Store.Labels(ctx, message.Run.ConversationID); err != nil {
			return false, fmt.Errorf("read the labels of run %s: %w", message.Run.ID, err)
		}
		post = c.Intake.Post
	}
	receipt, err := post(ctx, who, sub)
	if refused, ok := errors.AsType[*domain.Error](err); ok && refused.Code == domain.Invalid {
		return false, &Failure{Permanent: true, Reason: refused.Message}
	}
	return err == nil && !receipt.Duplicate, err
}

func recordPost(ctx context.Context, notice *db.RunTx, message Message) error {
	if message.asks() && message.Approval.Owner == notice.Run().Owner {
		// Only now, so that a bare /approve never answers a question that nobody has been shown.
		pending, err := notice.ShowApproval(ctx, message.Approval.ID, notice.Run().Conversation)
		if err != nil {
			return err
		}
		if !pending {
			return errAnswered
		}
	}
	_, _, err := notice.RecordDelivery(ctx, message.ID, db.DeliveryOutcome{State: domain.DeliveryDelivered, Attempted: true})
	return err
}
