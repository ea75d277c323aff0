package db

import (
	"context"
	"fmt"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

const (
	// KeptWebhookDeliveries is how many records stay for each source and outcome.
	KeptWebhookDeliveries = 100
	maxWebhookNoteBytes   = 400
)

// RecordWebhookDelivery notes a request, and forgets the oldest of its kind.
func (tx *Tx) RecordWebhookDelivery(ctx context.Context, who domain.Principal, delivery domain.WebhookDelivery) error {
	note := func(text string) string { return domain.CleanText(domain.Clip(text, maxWebhookNoteBytes)) }
	err := tx.q.WebhookDeliveryInsert(ctx, dbgen.WebhookDeliveryInsertParams{
		Owner: who.ID, Source: delivery.Source, Outcome: string(delivery.Outcome), RunID: delivery.Run, Others: KeptWebhookDeliveries - 1,
		Reason: note(delivery.Reason), Event: note(delivery.Event), DeliveryID: note(delivery.DeliveryID),
	})
	if err != nil {
		return fmt.Errorf("record a webhook delivery: %w", err)
	}
	return nil
}

// WebhookDeliveries lists the requests to who's webhooks, newest first. An empty source or outcome matches all.
func (r Reader) WebhookDeliveries(
	ctx context.Context, who domain.Principal, source string, outcome domain.WebhookOutcome, paging Paging,
) (domain.Page[domain.WebhookDelivery], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.WebhookDelivery, error) {
		return r.filtered.WebhookDeliveryList(ctx, dbgen.WebhookDeliveryListParams{
			Owner: who.ID, Source: domain.CleanText(source), Outcome: string(outcome), Before: before, Max: rows,
		})
	}, func(row dbgen.WebhookDelivery) int64 { return row.Position }, func(row dbgen.WebhookDelivery) domain.WebhookDelivery {
		return domain.WebhookDelivery{
			At: row.At.UTC(), Source: row.Source, Outcome: domain.WebhookOutcome(row.Outcome),
			Reason: row.Reason, Event: row.Event, DeliveryID: row.DeliveryID, Run: row.RunID,
		}
	})
}

// WebhookRun counts back from a run through those that its source began in the same conversation.
func (r Reader) WebhookRun(ctx context.Context, from domain.Run, back int) (domain.RunID, error) {
	id, err := r.q.WebhookRunGetEarlier(ctx, dbgen.WebhookRunGetEarlierParams{
		ConversationID: from.ConversationID, Source: from.Source, Number: from.Number, Back: int64(back),
	})
	if noRows(err) {
		return "", domain.Errorf(domain.NotFound, "This conversation has no delivery that far back.")
	}
	return id, err
}
