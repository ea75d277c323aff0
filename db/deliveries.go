package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func deliveryOf(row dbgen.Delivery) domain.Delivery {
	return domain.Delivery{
		ID: row.ID, Owner: row.Owner, Kind: row.Kind, Target: row.Target,
		Run: row.RunID, Seq: row.Seq, Approval: row.ApprovalID, Cause: row.Cause, Text: row.Text,
		State: row.State, Attempts: row.Attempts, Resends: row.Resends, LastError: row.LastError,
		NextAttemptAt: row.NextAttemptAt, CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt,
	}
}

func noSuchDelivery(id string) error {
	return domain.Errorf(domain.NotFound, "There is no delivery %q. `holdfast deliveries list` shows them.", domain.Clip(id, 80))
}

func startDelivery(delivery domain.Delivery, wake bool) Start {
	return Start{WorkflowID: delivery.WorkflowID(), Workflow: domain.WorkflowDelivery, Input: domain.DeliveryInput{ID: delivery.ID}, Wake: wake}
}

// QueueDelivery promises that a delivery is attempted if the transaction commits.
// Its id derives from its owner, its kind and the key, and a repeat does nothing.
func (tx *Tx) QueueDelivery(ctx context.Context, key string, delivery domain.Delivery) error {
	delivery.ID = domain.DeliveryID(delivery.Owner, delivery.Kind, key)
	added, err := tx.q.DeliveryInsert(ctx, dbgen.DeliveryInsertParams{
		ID: delivery.ID, Owner: delivery.Owner, Kind: delivery.Kind, Target: delivery.Target, RunID: delivery.Run,
		Seq: delivery.Seq, ApprovalID: delivery.Approval, Cause: delivery.Cause, Text: domain.CleanText(delivery.Text),
	})
	if err != nil {
		return fmt.Errorf("queue delivery %s: %w", delivery.ID, err)
	}
	if added == 0 {
		return nil
	}
	return tx.StartWorkflow(ctx, startDelivery(delivery, false))
}

// LoadDelivery returns a delivery to its own workflow.
func (r Reader) LoadDelivery(ctx context.Context, id string) (domain.Delivery, error) {
	row, err := r.q.DeliveryGet(ctx, domain.CleanText(id))
	if noRows(err) {
		return domain.Delivery{}, noSuchDelivery(id)
	}
	if err != nil {
		return domain.Delivery{}, fmt.Errorf("read delivery %s: %w", id, err)
	}
	return deliveryOf(row), nil
}

// LoadDeliveries returns those of the deliveries that exist, in no order.
func (r Reader) LoadDeliveries(ctx context.Context, ids []string) ([]domain.Delivery, error) {
	rows, err := r.q.DeliveryGetMany(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("read deliveries: %w", err)
	}
	return mapped(rows, deliveryOf), nil
}

// FindDelivery returns one of who's deliveries, or NotFound.
func (r Reader) FindDelivery(ctx context.Context, who domain.Principal, id string) (domain.Delivery, error) {
	delivery, err := r.LoadDelivery(ctx, id)
	if err == nil && delivery.Owner != who.ID {
		return domain.Delivery{}, noSuchDelivery(id)
	}
	return delivery, err
}

// Deliveries lists who's deliveries, newest first. An empty state matches all.
func (r Reader) Deliveries(ctx context.Context, who domain.Principal, state domain.DeliveryState, paging Paging) (domain.Page[domain.Delivery], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Delivery, error) {
		return r.filtered.DeliveryList(ctx, dbgen.DeliveryListParams{Owner: who.ID, State: string(state), Before: before, Max: rows})
	}, func(row dbgen.Delivery) int64 { return row.Position }, deliveryOf)
}

// DeliveryOutcome is what became of a try at a delivery.
type DeliveryOutcome struct {
	State domain.DeliveryState
	// Attempted is false when nothing was sent or tried.
	Attempted bool
	// Error, if empty, leaves the last one standing.
	Error         string
	NextAttemptAt *time.Time
}

// RecordDelivery applies an outcome to a pending delivery. It returns the
// delivery as it now stands, and whether it was still pending.
func (tx *Tx) RecordDelivery(ctx context.Context, id string, outcome DeliveryOutcome) (domain.Delivery, bool, error) {
	params := dbgen.DeliveryRecordParams{ID: id, State: outcome.State, LastError: domain.CleanText(outcome.Error), NextAttemptAt: outcome.NextAttemptAt}
	if outcome.Attempted {
		params.Attempts = 1
	}
	row, err := tx.q.DeliveryRecord(ctx, params)
	if noRows(err) {
		delivery, err := tx.LoadDelivery(ctx, id)
		return delivery, false, err
	}
	if err != nil {
		return domain.Delivery{}, false, fmt.Errorf("record delivery %s: %w", id, err)
	}
	return deliveryOf(row), true, nil
}

// ResendDelivery has one of who's dead or pending deliveries tried at once. Any other is a Conflict.
func (tx *Tx) ResendDelivery(ctx context.Context, who domain.Principal, id string) (domain.Delivery, error) {
	delivery, err := tx.FindDelivery(ctx, who, id)
	if err != nil {
		return delivery, err
	}
	row, err := tx.q.DeliveryRevive(ctx, id)
	if noRows(err) {
		return delivery, domain.Errorf(domain.Conflict, "Delivery %s has arrived or is no longer needed, so it is not sent again.", id)
	}
	if err != nil {
		return delivery, fmt.Errorf("resend delivery %s: %w", id, err)
	}
	return deliveryOf(row), tx.StartWorkflow(ctx, startDelivery(delivery, true))
}

// HomeChat returns the conversation that who has made their home, or "" if they never have.
func (r Reader) HomeChat(ctx context.Context, who domain.Principal) (string, error) {
	name, err := r.q.HomeChatGet(ctx, who.ID)
	if err != nil && !noRows(err) {
		return "", fmt.Errorf("read the home chat: %w", err)
	}
	return name, nil
}

// SetHomeChat makes a conversation who's home.
func (tx *Tx) SetHomeChat(ctx context.Context, who domain.Principal, name string) error {
	if err := tx.q.HomeChatSet(ctx, who.ID, name); err != nil {
		return fmt.Errorf("set the home chat: %w", err)
	}
	return nil
}
