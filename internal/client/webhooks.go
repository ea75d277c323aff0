package client

import (
	"context"
	"net/http"
	"net/url"

	"holdfast/internal/domain"
)

// Webhook is a source of webhook deliveries.
type Webhook struct {
	Name      string `json:"name"`
	Path      string `json:"path" doc:"Where on the gateway the sender posts"`
	PublicURL string `json:"public_url,omitempty" doc:"Its whole address, while a tunnel is up"`
	Auth      string `json:"auth"`
	Enabled   bool   `json:"enabled"`
	File      string `json:"file,omitempty" doc:"The file that defines it, unless the config does"`
	Problem   string `json:"problem,omitempty" doc:"Why it refuses every delivery"`
	Secret    string `json:"secret,omitempty" doc:"Given once, when the source is added with a secret that Holdfast made"`
}

// NewWebhook is a source to add.
type NewWebhook struct {
	Name         string   `json:"name"`
	Auth         string   `json:"auth,omitempty" doc:"hmac-sha256 (the default), stripe, gitlab, standard-webhooks, bearer-token or none"`
	Secret       string   `json:"secret,omitempty" doc:"A secret that the sender issued; otherwise one is made"`
	Instructions string   `json:"instructions,omitempty"`
	Conversation string   `json:"conversation,omitempty" doc:"A template over body fields, such as {{issue.number}}"`
	Events       []string `json:"events,omitempty" doc:"The only events to act on"`
	Exclude      []string `json:"exclude,omitempty" doc:"Field values that drop a delivery, each as path=value"`
	Tools        []string `json:"tools,omitempty"`
}

// WebhookSample is a delivery to try a source with.
type WebhookSample struct {
	Event       string `json:"event,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Body        []byte `json:"body,omitempty" doc:"In base64. Without it, a small body is made up"`
}

// WebhookReplay names the run whose delivery is to be run again.
type WebhookReplay struct {
	RunID domain.RunID `json:"run_id"`
}

// WebhookDeliveryFilter narrows a list of webhook deliveries. Empty fields match all.
type WebhookDeliveryFilter struct {
	Paging
	Source, Outcome string
}

func webhookPath(name string) string { return "/webhooks/" + url.PathEscape(name) }

// Webhooks lists the sources by name.
func (c *Client) Webhooks(ctx context.Context) (List[Webhook], error) {
	return Call[List[Webhook]](ctx, c, Request{Path: "/webhooks"})
}

// AddWebhook adds a source, which takes deliveries at once.
func (c *Client) AddWebhook(ctx context.Context, source NewWebhook) (Webhook, error) {
	return Call[Webhook](ctx, c, Request{Method: http.MethodPost, Path: "/webhooks", Body: source})
}

// RemoveWebhook removes a source that has a file of its own.
func (c *Client) RemoveWebhook(ctx context.Context, name string) (Webhook, error) {
	return Call[Webhook](ctx, c, Request{Method: http.MethodDelete, Path: webhookPath(name)})
}

// TestWebhook has the gateway sign a sample and receive it.
func (c *Client) TestWebhook(ctx context.Context, name string, sample WebhookSample) (domain.WebhookDelivery, error) {
	return Call[domain.WebhookDelivery](ctx, c, Request{Method: http.MethodPost, Path: webhookPath(name) + "/test", Body: sample})
}

// WebhookDeliveries lists recent requests to the sources, newest first.
func (c *Client) WebhookDeliveries(ctx context.Context, filter WebhookDeliveryFilter) (List[domain.WebhookDelivery], error) {
	return Call[List[domain.WebhookDelivery]](ctx, c, Request{
		Path: "/webhook-deliveries", Query: filter.query(map[string]string{"source": filter.Source, "outcome": filter.Outcome}),
	})
}

// ReplayWebhook starts a new run from the delivery that began an earlier one.
func (c *Client) ReplayWebhook(ctx context.Context, run domain.RunID) (domain.WebhookDelivery, error) {
	return Call[domain.WebhookDelivery](ctx, c, Request{Method: http.MethodPost, Path: "/webhook-replays", Body: WebhookReplay{RunID: run}})
}
