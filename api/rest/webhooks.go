package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/webhooks"
)

func (s *server) webhookRoutes() {
	route(s, huma.Operation{OperationID: "list-webhooks", Method: http.MethodGet, Path: "/webhooks", Summary: "List webhook sources by name"}, s.listWebhooks)
	route(s, huma.Operation{
		OperationID: "add-webhook", Method: http.MethodPost, Path: "/webhooks", Summary: "Add a webhook source", DefaultStatus: http.StatusCreated,
	}, s.addWebhook)
	route(s, huma.Operation{
		OperationID: "remove-webhook", Method: http.MethodDelete, Path: "/webhooks/{name}", Summary: "Remove a webhook source and its secret",
	}, s.removeWebhook)
	route(s, huma.Operation{
		OperationID: "test-webhook", Method: http.MethodPost, Path: "/webhooks/{name}/test", Summary: "Sign a sample and receive it",
		DefaultStatus: http.StatusAccepted, MaxBodyBytes: webhooks.MaxBodyBytes*4/3 + defaultBodyBytes,
	}, s.testWebhook)
	route(s, huma.Operation{
		OperationID: "list-webhook-deliveries", Method: http.MethodGet, Path: "/webhook-deliveries", Summary: "List requests to webhooks, newest first",
	}, s.listWebhookDeliveries)
	route(s, huma.Operation{
		OperationID: "replay-webhook", Method: http.MethodPost, Path: "/webhook-replays", Summary: "Run a stored webhook delivery again",
		DefaultStatus: http.StatusAccepted,
	}, s.replayWebhook)
}

func (s *server) webhookOf(source webhooks.Source) client.Webhook {
	hook := client.Webhook{
		Name: source.Name, Path: "/webhooks/" + source.Name, Auth: source.Auth, Enabled: source.Enabled, File: source.File, Problem: source.Fault,
	}
	if tunnel := s.tunnel(); tunnel != nil && tunnel.URL != "" {
		hook.PublicURL = tunnel.URL + hook.Path
	}
	return hook
}

func (s *server) listWebhooks(_ context.Context, who domain.Principal, in *struct{ Paging }) (client.List[client.Webhook], error) {
	skip, size, err := in.window()
	if err != nil {
		return client.List[client.Webhook]{}, err
	}
	sources, err := s.Webhooks.List(who)
	return listOf(windowPage(sources[min(skip, len(sources)):], skip, size), s.webhookOf), err
}

func (s *server) addWebhook(_ context.Context, who domain.Principal, in *struct{ Body client.NewWebhook }) (client.Webhook, error) {
	wanted := webhooks.NewSource{
		Name: in.Body.Name, Auth: in.Body.Auth, Secret: in.Body.Secret, Instructions: in.Body.Instructions,
		Conversation: in.Body.Conversation, Events: in.Body.Events, Tools: in.Body.Tools,
	}
	for _, term := range in.Body.Exclude {
		path, value, found := strings.Cut(term, "=")
		if path = strings.TrimSpace(path); !found || path == "" {
			return client.Webhook{}, domain.Errorf(domain.Invalid, "Write what to exclude as path=value, such as sender.login=my-bot.")
		}
		wanted.Exclude = append(wanted.Exclude, webhooks.FieldValue{Path: path, Value: value})
	}
	source, secret, err := s.Webhooks.Add(who, wanted)
	added := s.webhookOf(source)
	if strings.TrimSpace(in.Body.Secret) == "" {
		added.Secret = secret
	}
	return added, err
}

type webhookInput struct {
	Name string `path:"name"`
}

func (s *server) removeWebhook(_ context.Context, who domain.Principal, in *webhookInput) (client.Webhook, error) {
	source, err := s.Webhooks.Remove(who, in.Name)
	return s.webhookOf(source), err
}

type testWebhookInput struct {
	Name string `path:"name"`
	Body client.WebhookSample
}

func (s *server) testWebhook(ctx context.Context, who domain.Principal, in *testWebhookInput) (domain.WebhookDelivery, error) {
	return s.Webhooks.Test(ctx, who, in.Name, webhooks.Sample(in.Body))
}

type listWebhookDeliveriesInput struct {
	Paging
	Source  string                `query:"source"`
	Outcome domain.WebhookOutcome `query:"outcome" enum:"accepted,duplicate,filtered,refused"`
}

func (s *server) listWebhookDeliveries(ctx context.Context, who domain.Principal, in *listWebhookDeliveriesInput) (client.List[domain.WebhookDelivery], error) {
	page, err := s.Store.WebhookDeliveries(ctx, who, strings.ToLower(in.Source), in.Outcome, in.forStore())
	return listOf(page, func(delivery domain.WebhookDelivery) domain.WebhookDelivery { return delivery }), err
}

func (s *server) replayWebhook(ctx context.Context, who domain.Principal, in *struct{ Body client.WebhookReplay }) (domain.WebhookDelivery, error) {
	return s.Webhooks.Replay(ctx, who, in.Body.RunID)
}
