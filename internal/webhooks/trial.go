package webhooks

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/domain"
)

// Sample is a delivery to try a source with. With no Body, a small one is made up.
type Sample struct {
	Event, ContentType string
	Body               []byte
}

// Test signs a sample as the source's sender would, and receives it like any other post.
func (s *Service) Test(ctx context.Context, who domain.Principal, name string, sample Sample) (domain.WebhookDelivery, error) {
	if err := mayManage(who); err != nil {
		return domain.WebhookDelivery{}, err
	}
	source, err := s.working(name)
	if err != nil {
		return domain.WebhookDelivery{}, err
	}
	id := "test-" + domain.NewID()
	if len(sample.Body) == 0 {
		sample.Event = cmp.Or(sample.Event, wantedEvent(source.Filter))
		sample.Body = []byte(encodeJSON(map[string]string{"id": id, "type": sample.Event, "message": "This is a test delivery from `holdfast webhooks test`."}))
	}
	request := Request{Header: http.Header{"Content-Type": {cmp.Or(sample.ContentType, "application/json")}}, Body: sample.Body}
	request.Header.Set(cmp.Or(source.EventHeader, eventHeaders[0]), sample.Event)
	sign(source.WebhookSource, source.secrets, request, id, time.Now())
	return s.Receive(ctx, name, func() (Request, error) { return request, CheckSize(int64(len(request.Body)), MaxBodyBytes) })
}

// wantedEvent names an event that the filter includes, so that a made-up sample is not dropped for its name.
func wantedEvent(filter config.WebhookFilter) string {
	for _, rule := range filter.Include {
		if len(rule.Events) > 0 {
			return strings.ReplaceAll(rule.Events[0], "*", "test")
		}
	}
	return "test"
}

// Replay starts a new run from the post that began an earlier one, under the
// source's present definition. The owner asked for it, so no filter or limit applies.
func (s *Service) Replay(ctx context.Context, who domain.Principal, id domain.RunID) (domain.WebhookDelivery, error) {
	if err := mayManage(who); err != nil {
		return domain.WebhookDelivery{}, err
	}
	earlier, err := s.Store.FindRun(ctx, who, id)
	if err != nil {
		return domain.WebhookDelivery{}, err
	}
	post, err := StoredPost(ctx, s.Store.Reader, earlier.ID)
	if err != nil {
		return domain.WebhookDelivery{}, err
	}
	source, err := s.working(strings.TrimPrefix(earlier.Source, sourcePrefix))
	if err != nil {
		return domain.WebhookDelivery{}, err
	}
	e, remark := newEvent(source.WebhookSource, post), fmt.Sprintf("A replay of %s.", earlier.ID)
	receipt, err := s.start(ctx, source.WebhookSource, e, "", remark)
	return domain.WebhookDelivery{
		At: time.Now().UTC(), Source: source.Name, Outcome: domain.WebhookAccepted, Reason: remark, Event: e.name, DeliveryID: e.DeliveryID, Run: receipt.Run.ID,
	}, err
}

// working returns a source that takes deliveries, or tells its owner why it does not.
func (s *Service) working(name string) (Source, error) {
	source, err := s.Find(name)
	switch {
	case err != nil:
	case !source.Enabled:
		err = domain.Errorf(domain.Conflict, "The source %q has enabled: false.", source.Name)
	case source.Fault != "":
		err = domain.Errorf(domain.Conflict, "The source %q refuses every delivery. %s", source.Name, source.Fault)
	}
	return source, err
}
