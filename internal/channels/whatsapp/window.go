package whatsapp

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
)

const (
	// windowLasts stops a minute short, so that a message is not taken and then dropped.
	windowLasts = 24*time.Hour - time.Minute
	failureKey  = "failure"
)

var errWindowClosed = &channels.Error{Reason: "WhatsApp takes a message only within 24 hours of the person's last one. It can go once they write."}

// event is something that happened at a time: a message with its id, or a failure with its reason.
type event struct {
	At   time.Time `json:"at"`
	What string    `json:"what"`
}

func (n *number) load(ctx context.Context, key string) (saved event, err error) {
	data, err := n.state.Get(ctx, key)
	if err != nil || data == nil {
		return saved, err
	}
	err = json.Unmarshal(data, &saved)
	return saved, err
}

func (n *number) store(ctx context.Context, key string, happened event) error {
	data, err := json.Marshal(happened)
	if err != nil {
		return err
	}
	return n.state.Set(ctx, key, data)
}

func (n *number) heardKey(person string) string { return "heard/" + n.id + "/" + person }

// heard opens a person's window. Posts can come out of order.
func (n *number) heard(ctx context.Context, person string, message event) error {
	last, err := n.load(ctx, n.heardKey(person))
	if err != nil || last.At.After(message.At) {
		return err
	}
	return n.store(ctx, n.heardKey(person), message)
}

// requireWindow is needed since WhatsApp accepts a late message, and says only afterwards that it has dropped it.
// The template, which may be sent at any time, goes once a day at most.
func (n *number) requireWindow(ctx context.Context, person string) error {
	last, err := n.load(ctx, n.heardKey(person))
	if err != nil || time.Since(last.At) < windowLasts {
		return err
	}
	if n.template == "" {
		return errWindowClosed
	}
	askedKey := "asked/" + n.id + "/" + person
	asked, err := n.load(ctx, askedKey)
	if err == nil && time.Since(asked.At) > windowLasts {
		if _, err := n.post(ctx, person, "template", webapi.Object{"name": n.template, "language": webapi.Object{"code": n.language}}); err != nil {
			return &channels.Error{Reason: fmt.Sprintf("%v channels.whatsapp.template could not be sent either: %v", errWindowClosed, err)}
		}
		err = n.store(ctx, askedKey, event{At: time.Now()})
	}
	if err != nil {
		return err
	}
	return errWindowClosed
}

// failed keeps, and passes on, what WhatsApp says about a message that it accepted and did not deliver.
func (n *number) failed(ctx context.Context, inbox channels.Inbox, id, person string, why failure) error {
	n.logger.Warn("WhatsApp could not deliver a message", "to", person, "error", why.String())
	what := fmt.Sprintf("WhatsApp accepted a message to %s and could not deliver it: %s.", person, why)
	if err := n.store(ctx, failureKey, event{At: time.Now(), What: what}); err != nil {
		return err
	}
	return channels.Lost(ctx, inbox, id, person, what)
}

func (n *number) lastFailure(ctx context.Context) error {
	last, err := n.load(ctx, failureKey)
	if err != nil || time.Since(last.At) > 24*time.Hour {
		return err
	}
	return &channels.Error{Reason: last.What}
}
