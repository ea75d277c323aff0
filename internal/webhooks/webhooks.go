// Package webhooks turns posts from other services into runs: it verifies,
// deduplicates and filters them, and keeps each body on its run's tape.
package webhooks

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"holdfast/db"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
)

const (
	// MaxBodyBytes is the largest body that a source takes.
	MaxBodyBytes = 8 << 20
	// refusalsNoted is how many refusals of one kind a source records each minute.
	refusalsNoted = 60
	commitTimeout = 30 * time.Second
)

// Service is safe for concurrent use. All its exported fields are required.
type Service struct {
	Store  *db.Store
	Intake *intake.Intake
	// Config returns the configuration as it stands.
	Config func() *config.Config
	// Files locates the home, and gives the environment, for sources in files of their own.
	Files config.Options
	// ToolNames lists the tools that exist.
	ToolNames func() []string
	Scrubber  *redact.Scrubber
	Logger    *slog.Logger

	limits   limits
	inFlight singleflight.Group
}

// Receive answers a post to a source. read fetches the request, and is called only
// if the source can take one. A delivery that comes back with a run is durable.
func (s *Service) Receive(ctx context.Context, name string, read func() (Request, error)) (domain.WebhookDelivery, error) {
	source, err := s.Find(name)
	delivery := domain.WebhookDelivery{At: time.Now().UTC(), Source: source.Name}
	switch {
	case err != nil:
		return s.refuse(ctx, delivery, err)
	case !source.Enabled:
		delivery.Reason = "The source has enabled: false."
		return s.refuse(ctx, delivery, noSuchSource(source.Name))
	case source.Fault != "":
		delivery.Reason = source.Fault
		return s.refuse(ctx, delivery, domain.Errorf(domain.Unavailable, "This source is not set up correctly. `holdfast webhooks list` says why."))
	}
	request, err := read()
	if err == nil {
		err = verify(source.WebhookSource, source.secrets, request, time.Now())
	}
	if err != nil {
		delivery.Event, delivery.DeliveryID = request.eventName(source.WebhookSource), request.header(idHeaders...)
		return s.refuse(ctx, delivery, err)
	}
	// Some senders repeat the secret inside the body.
	e := newEvent(source.WebhookSource, withBody(domain.WebhookPost{
		Event: request.eventName(source.WebhookSource), ContentType: domain.Clip(request.header("Content-Type"), maxLabelBytes),
	}, s.Scrubber.String(string(request.Body))))
	e.DeliveryID = request.deliveryID(source.WebhookSource, e.payload)
	delivery.Event, delivery.DeliveryID = e.name, e.DeliveryID

	var filtered string
	receipt, err := s.once(ctx, sourcePrefix+source.Name, e.DeliveryID, func(ctx context.Context) (intake.Receipt, error) {
		if filtered = e.filteredBy(source.Filter); filtered != "" {
			return intake.Receipt{}, nil
		}
		if echoes, err := s.echoes(ctx, e); echoes || err != nil {
			filtered = echoReason
			return intake.Receipt{}, err
		}
		if err := s.charge(source.WebhookSource); err != nil {
			return intake.Receipt{}, err
		}
		return s.start(ctx, source.WebhookSource, e, e.DeliveryID, "")
	})
	delivery.Run = receipt.Run.ID
	switch {
	case err != nil:
		return s.refuse(ctx, delivery, err)
	case delivery.Run == "":
		delivery.Outcome, delivery.Reason = domain.WebhookFiltered, filtered
	case receipt.Duplicate:
		delivery.Outcome = domain.WebhookDuplicate
	default:
		delivery.Outcome = domain.WebhookAccepted
		return delivery, nil
	}
	s.note(ctx, delivery)
	return delivery, nil
}

// once calls submit unless a run has the key already. Copies that arrive together
// share one call, so that only the first is charged; the run's unique key has the last word.
func (s *Service) once(ctx context.Context, source, key string, submit func(context.Context) (intake.Receipt, error)) (intake.Receipt, error) {
	// A sender that hangs up must not fail the copies that wait with it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if key == "" {
		return submit(ctx)
	}
	first := false
	shared, err, _ := s.inFlight.Do(source+"\n"+key, func() (any, error) {
		first = true
		run, err := s.Store.FindRunByKey(ctx, domain.Owner, source, key)
		if domain.CodeOf(err) == domain.NotFound {
			return submit(ctx)
		}
		return intake.Receipt{Run: run, Duplicate: true}, err
	})
	receipt := shared.(intake.Receipt)
	receipt.Duplicate = receipt.Duplicate || !first
	return receipt, db.ExplainOutage(err)
}

func (s *Service) charge(source config.WebhookSource) error {
	limit := s.Config().Gateway.RateLimit
	if source.RateLimit != nil {
		limit = *source.RateLimit
	}
	return s.limits.charge(sourcePrefix+source.Name, limit, "the source's rate_limit")
}

// start commits the run, the body and the record of the delivery together.
func (s *Service) start(ctx context.Context, source config.WebhookSource, e event, key, remark string) (intake.Receipt, error) {
	options := s.runOptions(source)
	return s.Intake.Submit(ctx, domain.Owner, intake.Submission{
		Conversation: e.conversation(source), Message: e.message(source),
		Origin: domain.OriginWebhook, Source: sourcePrefix + source.Name, Key: key, Options: options,
		Labels: []domain.Label{{Kind: domain.Untrusted, Source: options.SourceTitle}},
		Also: func(run *db.RunTx) error {
			if _, err := run.Append(ctx, db.NewStep{Type: domain.StepWebhook, Key: postKey, Data: e.WebhookPost}); err != nil {
				return err
			}
			return run.RecordWebhookDelivery(ctx, domain.Owner, domain.WebhookDelivery{
				Source: source.Name, Outcome: domain.WebhookAccepted, Reason: remark, Event: e.name, DeliveryID: e.DeliveryID, Run: run.Run().ID,
			})
		},
	})
}

// refuse records why, though not so often that a flood of bad posts keeps the database busy.
func (s *Service) refuse(ctx context.Context, delivery domain.WebhookDelivery, err error) (domain.WebhookDelivery, error) {
	delivery.Outcome, delivery.Run = domain.WebhookRefused, ""
	if delivery.Reason == "" {
		delivery.Reason = domain.MessageOf(err)
	}
	if _, ok := s.limits.take(fmt.Sprintf("refused:%s:%s", delivery.Source, domain.CodeOf(err)), refusalsNoted); ok {
		s.note(ctx, delivery)
	}
	return delivery, err
}

// note records a delivery that started nothing. The sender's answer does not depend on it.
func (s *Service) note(ctx context.Context, delivery domain.WebhookDelivery) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	delivery.Reason, delivery.Event, delivery.DeliveryID = s.Scrubber.String(delivery.Reason), s.Scrubber.String(delivery.Event), s.Scrubber.String(delivery.DeliveryID)
	if err := s.Store.Tx(ctx, func(tx *db.Tx) error { return tx.RecordWebhookDelivery(ctx, domain.Owner, delivery) }); err != nil {
		s.Logger.WarnContext(ctx, "a webhook delivery was not recorded", "source", delivery.Source, "outcome", delivery.Outcome, "error", err)
	}
}
