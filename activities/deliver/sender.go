package deliver

import (
	"context"
	"time"

	"holdfast/internal/domain"
)

// Sender carries messages out of Holdfast, to one kind of place.
type Sender interface {
	// Send may be called again with the same message, whose ID stays the same.
	// It returns a *Failure to say why it failed; any other error is retried.
	Send(context.Context, domain.Target, Message) error
}

// Message is a delivery with its content.
type Message struct {
	ID    string
	Owner string
	Kind  domain.DeliveryKind
	Type  MessageType
	// At is when the cause was committed.
	At time.Time
	// Text is the whole message for a person, as Markdown.
	Text string
	// Run is set for a result and for an approval, and Approval for the latter.
	Run      *domain.Run
	Approval *domain.Approval
	// Cause is the delivery whose prompt a decision updates.
	Cause string
}

// MessageType tells a program what a message is about.
type MessageType string

// The types of message.
const (
	RunCompleted      MessageType = "run.completed"
	RunFailed         MessageType = "run.failed"
	ApprovalRequested MessageType = "approval.requested"
	ApprovalReminder  MessageType = "approval.reminder"
	ApprovalExpired   MessageType = "approval.expired"
	ApprovalDecided   MessageType = "approval.decided"
	Notice            MessageType = "notice"
)

func (m Message) asks() bool { return m.Type == ApprovalRequested || m.Type == ApprovalReminder }

func (m Message) isResult() bool { return m.Type == RunCompleted || m.Type == RunFailed }

// Failure is why a message did not arrive.
type Failure struct {
	// Reason is stored and shown to the owner. It is a sentence with no secret or address in it.
	Reason string
	// Permanent means that trying again would not help.
	Permanent bool
	// RetryAfter is the pause that the receiver asked for.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Reason }

// isFrom reports whether the message is already in one of its owner's conversations, because its run is.
func (m Message) isFrom(conversation string) bool {
	return (m.Kind == domain.DeliverResult || m.Kind == domain.DeliverPrompt) && m.Run.Owner == m.Owner && m.Run.Conversation == conversation
}
