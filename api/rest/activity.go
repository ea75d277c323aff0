package rest

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"holdfast/api/auth"
	"holdfast/api/sse"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
)

const activityKeepAlive = 15 * time.Second

// Activity says that a run has taken a step, without the step's content.
type Activity struct {
	RunID        domain.RunID    `json:"run_id"`
	Conversation string          `json:"conversation"`
	Kind         domain.RunKind  `json:"kind"`
	Source       string          `json:"source,omitempty"`
	State        domain.RunState `json:"state"`
	Type         domain.StepType `json:"type"`
}

func (s *server) activityRoutes() {
	activity := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Activity](), true, "")
	event := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
		"data": {Type: huma.TypeString, Extensions: map[string]any{"contentMediaType": "application/json", "contentSchema": activity}},
	}}
	huma.Register(s.api, huma.Operation{
		OperationID: "follow-activity", Method: http.MethodGet, Path: prefix + "/activity", Summary: "Hear of each step of your runs, as server-sent events",
		Description: "Each event is an Activity. Nothing is replayed, so after connecting, read what you show afresh.",
		Responses: map[string]*huma.Response{
			"200": {Description: "The events", Content: map[string]*huma.MediaType{"text/event-stream": {Schema: event}}},
		},
	}, func(ctx context.Context, _ *struct{}) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(response huma.Context) {
			_, w := humago.Unwrap(response)
			subscription := s.Bus.Subscribe(auth.Who(ctx), "")
			defer subscription.Close()
			stream := sse.New(w)
			// Whatever ends the stream, the client's remedy is to connect again.
			for err := stream.KeepAlive(); err == nil && stream.Flush() == nil; {
				err = relayActivity(ctx, subscription, stream)
			}
		}}, nil
	})
}

func relayActivity(ctx context.Context, subscription *bus.Subscription, stream *sse.Writer) error {
	quiet, cancel := context.WithTimeout(ctx, activityKeepAlive)
	defer cancel()
	for {
		events, err := subscription.Next(quiet)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return stream.KeepAlive()
		}
		sent := false
		for _, event := range events {
			if run := event.Run; event.Step != nil && err == nil {
				sent, err = true, stream.JSON("", Activity{
					RunID: run.ID, Conversation: run.Conversation, Kind: run.Kind, Source: run.Source, State: run.State, Type: event.Step.Type,
				})
			}
		}
		if sent || err != nil {
			return err
		}
	}
}
