package rest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/catalog"
	"holdfast/internal/usage"
)

func (s *server) modelRoutes() {
	route(s, huma.Operation{OperationID: "list-models", Method: http.MethodGet, Path: "/models", Summary: "List the models in use, and the providers"}, s.listModels)
	route(s, huma.Operation{
		OperationID: "test-models", Method: http.MethodPost, Path: "/models/test", Summary: "Make one short call to a model, or to each in use",
		Description: "A model that fails gives 200 with error set.",
	}, s.testModels)
}

// castModel is a model in a role, or why the role has none.
type castModel struct {
	role  string
	model llm.Model
	err   error
}

func modelsInUse(settings *config.Config) []castModel {
	chat, err := catalog.Chat(settings)
	all := []castModel{{"chat", chat, err}}
	for _, name := range settings.Agent.FallbackModels {
		fallback, err := catalog.Resolve(settings, name)
		all = append(all, castModel{"fallback", fallback, err})
	}
	judge, err := catalog.Judge(settings)
	return append(all, castModel{"judge", judge, err})
}

func (c castModel) String() string {
	if c.err != nil {
		return domain.MessageOf(c.err)
	}
	return c.model.Name()
}

func (s *server) listModels(_ context.Context, _ domain.Principal, _ *struct{}) (setup client.ModelSetup, _ error) {
	settings := s.Config()
	for _, cast := range modelsInUse(settings) {
		shown := client.ModelInUse{Role: cast.role, Name: cast.String()}
		if cast.err != nil {
			shown.Name, shown.Problem = "", cast.String()
		} else {
			shown.Warning = usage.PriceWarning(settings, shown.Name)
		}
		setup.Models = append(setup.Models, shown)
	}
	for _, p := range catalog.Describe(settings) {
		setup.Providers = append(setup.Providers, client.ModelProvider(p))
	}
	return setup, nil
}

type modelTrialInput struct{ Body *client.ModelTrial }

func (s *server) testModels(ctx context.Context, _ domain.Principal, in *modelTrialInput) (client.List[client.ModelVerdict], error) {
	var chosen []castModel
	if in.Body != nil && strings.TrimSpace(in.Body.Model) != "" {
		model, err := catalog.Resolve(s.Config(), in.Body.Model)
		chosen = []castModel{{in.Body.Model, model, err}}
	} else {
		for _, cast := range modelsInUse(s.Config()) {
			if !slices.ContainsFunc(chosen, func(other castModel) bool { return other.String() == cast.String() }) {
				chosen = append(chosen, cast)
			}
		}
	}
	verdicts := make([]client.ModelVerdict, len(chosen))
	var trials sync.WaitGroup
	for i, cast := range chosen {
		trials.Go(func() { verdicts[i] = cast.try(ctx) })
	}
	trials.Wait()
	return client.List[client.ModelVerdict]{Items: verdicts}, nil
}

func (c castModel) try(ctx context.Context) client.ModelVerdict {
	if c.err != nil {
		return client.ModelVerdict{Model: c.role, Error: c.String()}
	}
	began := time.Now()
	err := catalog.Try(ctx, c.model)
	verdict := client.ModelVerdict{Model: c.model.Name(), DurationMs: time.Since(began).Milliseconds()}
	if err != nil {
		verdict.Error = err.Error()
	}
	return verdict
}
