package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"holdfast/internal/domain"
)

// Delivery is one message on its way to one target.
type Delivery struct {
	ID            string               `json:"id"`
	Kind          domain.DeliveryKind  `json:"kind" enum:"result,notice,prompt,reminder,expiry,decision,message,alert,fallback"`
	Target        string               `json:"target" doc:"Such as home, conversation:NAME or webhook:NAME"`
	State         domain.DeliveryState `json:"state" enum:"pending,delivered,dead,skipped"`
	Attempts      int                  `json:"attempts"`
	LastError     string               `json:"last_error" doc:"Why the last failed attempt failed"`
	RunID         domain.RunID         `json:"run_id,omitempty"`
	ApprovalID    string               `json:"approval_id,omitempty"`
	WorkflowID    string               `json:"workflow_id"`
	NextAttemptAt *time.Time           `json:"next_attempt_at,omitempty"`
	CreatedAt     time.Time            `json:"created_at"`
	UpdatedAt     time.Time            `json:"updated_at"`
}

// DeliveryFilter narrows a list of deliveries. An empty State matches all.
type DeliveryFilter struct {
	Paging
	State domain.DeliveryState
}

// Deliveries lists deliveries, newest first.
func (c *Client) Deliveries(ctx context.Context, filter DeliveryFilter) (List[Delivery], error) {
	return Call[List[Delivery]](ctx, c, Request{Path: "/deliveries", Query: filter.query(map[string]string{"state": string(filter.State)})})
}

// Delivery returns one delivery.
func (c *Client) Delivery(ctx context.Context, id string) (Delivery, error) {
	return Call[Delivery](ctx, c, Request{Path: "/deliveries/" + url.PathEscape(id)})
}

// Resend has a dead or pending delivery tried now. Any other is a Conflict.
func (c *Client) Resend(ctx context.Context, id string) (Delivery, error) {
	return Call[Delivery](ctx, c, Request{Method: http.MethodPost, Path: "/deliveries/" + url.PathEscape(id) + "/resend"})
}
