package deliver

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/db"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	// keepOrderFor bounds how long a message that the service will not take holds up those behind it.
	keepOrderFor = 5 * time.Minute
	lookEvery    = 50 * time.Millisecond
)

var errBehind = errors.New("an earlier message to the chat has yet to go")

// keepsOrder is true of what answers a chat's messages. A decision only edits one that is already there.
func keepsOrder(owed domain.Delivery) bool {
	return owed.Target.Chat != "" && owed.Kind != domain.DeliverDecision
}

// firstInLine returns the oldest pending delivery to the same chat, or the zero one.
func (c *Courier) firstInLine(ctx context.Context, owed domain.Delivery) (domain.Delivery, error) {
	pending, err := c.Store.Deliveries(ctx, domain.Principal{ID: owed.Owner}, domain.DeliveryPending, db.Paging{})
	for _, other := range slices.Backward(pending.Items) {
		if here, there := owed.Target, other.Target; keepsOrder(other) && here.Channel == there.Channel && here.Chat == there.Chat && here.Thread == there.Thread {
			return other, nil
		}
	}
	return domain.Delivery{}, err
}

// awaitTurn returns errBehind if an earlier message to the chat does not go within a moment.
func (c *Courier) awaitTurn(ctx context.Context, owed domain.Delivery, attempt domain.DeliveryAttempt) error {
	if !keepsOrder(owed) || attempt.Last || time.Since(owed.CreatedAt) > keepOrderFor {
		return nil
	}
	for began := time.Now(); ; {
		first, err := c.firstInLine(ctx, owed)
		switch {
		case err != nil || first.ID == "" || first.ID == owed.ID || first.CreatedAt.After(owed.CreatedAt):
			return err
		case first.NextAttemptAt != nil || time.Since(began) > laneWait:
			c.hurry(ctx, first, attempt.Backoff)
			return errBehind
		}
		if err := sleep.For(ctx, lookEvery); err != nil {
			return err
		}
	}
}

// callNext has the message behind one that has ended go without sitting out its pause.
func (c *Courier) callNext(ctx context.Context, ended domain.Delivery) {
	if !keepsOrder(ended) {
		return
	}
	if next, err := c.firstInLine(ctx, ended); err == nil {
		c.hurry(ctx, next, 0)
	}
}

// hurry cuts a delivery's pause short, unless it ends soon. If that fails, the pause only runs its course.
func (c *Courier) hurry(ctx context.Context, owed domain.Delivery, soon time.Duration) {
	if owed.NextAttemptAt != nil && time.Until(*owed.NextAttemptAt) > soon {
		_, _ = delivery.Resend(ctx, c.Store, domain.Principal{ID: owed.Owner}, owed.ID)
	}
}
