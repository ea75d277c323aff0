package domain

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"
)

// Names of the delivery's workflow and activities. They are stored in histories.
const (
	WorkflowDelivery        = "Delivery"
	ActivityDeliver         = "Deliver"
	ActivityAbandonDelivery = "AbandonDelivery"
)

// OriginDelivery marks the notice that a delivery leaves in a conversation.
const OriginDelivery Origin = "delivery"

// DeliveryState is where a delivery stands. It says nothing about the run's own state.
type DeliveryState string

// The states of a delivery.
const (
	DeliveryPending   DeliveryState = "pending"
	DeliveryDelivered DeliveryState = "delivered"
	// DeliveryDead was given up on, and can be resent.
	DeliveryDead DeliveryState = "dead"
	// DeliverySkipped asked a question that had been answered by the time it would be sent.
	DeliverySkipped DeliveryState = "skipped"
)

// DeliveryKind says what a delivery carries, and so where its content is.
type DeliveryKind string

// The kinds of delivery.
const (
	// DeliverResult carries the reply or error in step Seq of Run.
	DeliverResult DeliveryKind = "result"
	// DeliverNotice carries Text.
	DeliverNotice DeliveryKind = "notice"
	// DeliverPrompt, DeliverReminder and DeliverExpiry are about Approval.
	DeliverPrompt   DeliveryKind = "prompt"
	DeliverReminder DeliveryKind = "reminder"
	DeliverExpiry   DeliveryKind = "expiry"
	// DeliverDecision updates the prompt that the delivery Cause sent to a channel for Approval.
	DeliverDecision DeliveryKind = "decision"
	// DeliverMessage carries Text that a tool of Run sent, and perhaps a file.
	DeliverMessage DeliveryKind = "message"
	// DeliverAlert says, in Text, that another delivery has died.
	DeliverAlert DeliveryKind = "alert"
	// DeliverFallback is an alert that also shows the content of the dead delivery, Cause.
	DeliverFallback DeliveryKind = "fallback"
)

// Delivery is one message on its way to one target.
type Delivery struct {
	ID     string
	Owner  string
	Kind   DeliveryKind
	Target Target
	// Kind says which of Run, Seq, Approval, Cause and Text are set.
	Run      RunID
	Seq      int
	Approval string
	Cause    string
	Text     string

	State DeliveryState
	// Attempts counts across resends.
	Attempts      int
	Resends       int
	LastError     string
	NextAttemptAt *time.Time
	CreatedAt     time.Time
	UpdatedAt     time.Time
}

// DeliveryID derives an id from a cause, so that the same cause is never delivered twice.
func DeliveryID(owner string, kind DeliveryKind, key string) string {
	cause, _ := json.Marshal([]any{owner, kind, []byte(key)})
	sum := sha256.Sum256(cause)
	return hex.EncodeToString(sum[:12])
}

// WorkflowID returns the id of the workflow that sends the delivery.
func (d Delivery) WorkflowID() string { return "delivery-" + d.ID }

// DeliveryInput starts a delivery's workflow.
type DeliveryInput struct {
	ID string `json:"id"`
}

// DeliveryAttempt asks for one try at a delivery.
type DeliveryAttempt struct {
	ID string `json:"id"`
	// Backoff is the least time before the next try, should this one fail.
	Backoff time.Duration `json:"backoff"`
	// Last makes any failure final.
	Last bool `json:"last,omitempty"`
}

// DeliveryProgress is how a try ended. Wait is set while the delivery is pending.
type DeliveryProgress struct {
	ID    string        `json:"id"`
	State DeliveryState `json:"state"`
	Wait  time.Duration `json:"wait,omitempty"`
}

// AbandonInput gives up on a delivery that its workflow cannot take further.
type AbandonInput struct {
	ID string `json:"id"`
	// Cause is the failure as history already holds it.
	Cause string `json:"cause"`
}
