// Package deliver holds the activities of the delivery workflow: it posts to
// conversations, and sends to outbound webhooks and channels.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"holdfast/activities"
	"holdfast/db"
	"holdfast/internal/delivery"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
)

const (
	sendTimeout    = 15 * time.Second
	maxReasonBytes = 500
)

// errAnswered means that a question no longer needs asking.
var errAnswered = errors.New("the approval has been decided")

// Courier makes deliveries. It is safe for concurrent use, and must not be copied.
type Courier struct {
	Store    *db.Store
	Intake   *intake.Intake
	Scrubber *redact.Scrubber
	Webhooks Sender
	// Channels holds the connected chat services by name.
	Channels map[string]Sender
	// Chats, if set, keeps a chat and its conversation in step.
	Chats Chats

	lanes lanes
}

// Register adds the delivery's activities.
func (c *Courier) Register(host activities.Host) {
	activities.Register(host, domain.ActivityDeliver, c.Deliver)
	activities.Register(host, domain.ActivityAbandonDelivery, c.Abandon)
}

// Deliver tries a delivery once. It is safe to repeat: a post to a conversation
// commits together with the delivery's state, and a receiver outside sees the same id.
func (c *Courier) Deliver(ctx context.Context, attempt domain.DeliveryAttempt) (domain.DeliveryProgress, error) {
	owed, err := c.Store.LoadDelivery(ctx, attempt.ID)
	if err != nil || owed.State != domain.DeliveryPending {
		return domain.DeliveryProgress{ID: attempt.ID, State: owed.State}, err
	}
	posted, err := c.carry(ctx, owed, attempt)
	if posted {
		c.callNext(ctx, owed)
		return domain.DeliveryProgress{ID: attempt.ID, State: domain.DeliveryDelivered}, nil
	}
	outcome := db.DeliveryOutcome{State: domain.DeliveryDelivered, Attempted: true}
	var wait time.Duration
	switch failure, failed := errors.AsType[*Failure](err); {
	case errors.Is(err, errAnswered):
		outcome = db.DeliveryOutcome{State: domain.DeliverySkipped}
	case errors.Is(err, errLaneFull), errors.Is(err, errBehind):
		outcome, wait = db.DeliveryOutcome{State: domain.DeliveryPending}, spread(attempt.Backoff)
	case failed && (failure.Permanent || attempt.Last):
		outcome.State, outcome.Error = domain.DeliveryDead, c.presentable(failure.Reason)
	case failed:
		outcome.State, outcome.Error = domain.DeliveryPending, c.presentable(failure.Reason)
		wait = max(spread(attempt.Backoff), failure.RetryAfter)
	case err != nil:
		return domain.DeliveryProgress{}, err
	}
	if outcome.State == domain.DeliveryPending {
		outcome.NextAttemptAt = new(time.Now().Add(wait))
	}
	recorded, err := delivery.Record(ctx, c.Store, owed.ID, outcome)
	if err == nil && recorded.State != domain.DeliveryPending {
		c.callNext(ctx, owed)
	}
	return domain.DeliveryProgress{ID: attempt.ID, State: recorded.State, Wait: wait}, err
}

// Abandon puts a delivery on the dead-letter list. It is safe to repeat, because only a pending one changes.
func (c *Courier) Abandon(ctx context.Context, in domain.AbandonInput) (domain.DeliveryProgress, error) {
	reason := c.presentable("Holdfast stopped trying: " + in.Cause + ".")
	recorded, err := delivery.Record(ctx, c.Store, in.ID, db.DeliveryOutcome{State: domain.DeliveryDead, Error: reason})
	return domain.DeliveryProgress{ID: in.ID, State: recorded.State}, err
}

// carry takes the message to its target. posted is true if that has already recorded it as delivered.
func (c *Courier) carry(ctx context.Context, owed domain.Delivery, attempt domain.DeliveryAttempt) (posted bool, err error) {
	message, err := compose(ctx, c.Store.Reader, owed)
	switch target := owed.Target; {
	case err != nil:
		return false, err
	case target.Webhook != "":
		return false, c.send(ctx, c.Webhooks, target, message, attempt)
	case target.Channel == "":
		return c.toConversation(ctx, owed, message, attempt)
	case c.Channels[target.Channel] == nil:
		return false, &Failure{Permanent: true, Reason: fmt.Sprintf("The channel %q is not connected: Holdfast has no channel of that name.", target.Channel)}
	default:
		return c.toChannel(ctx, owed, message, attempt)
	}
}

func (c *Courier) send(ctx context.Context, sender Sender, target domain.Target, message Message, attempt domain.DeliveryAttempt) error {
	if !attempt.Last {
		leave, err := c.lanes.enter(ctx, domain.Target{Webhook: target.Webhook, Channel: target.Channel})
		if err != nil {
			return err
		}
		defer leave()
	}
	bounded, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	err := sender.Send(bounded, target, message)
	if _, explained := errors.AsType[*Failure](err); err != nil && ctx.Err() != nil {
		return ctx.Err() // a shutdown is not the receiver's failure
	} else if err != nil && !explained {
		return &Failure{Reason: "Sending failed: " + err.Error()}
	}
	return err
}

func (c *Courier) presentable(reason string) string {
	return domain.Clip(c.Scrubber.String(reason), maxReasonBytes)
}

// spread keeps deliveries that failed together from all coming back together.
func spread(backoff time.Duration) time.Duration { return backoff + rand.N(backoff/4+1) }
