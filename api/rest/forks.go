package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/llm/catalog"
)

// Past tries what has happened against today's code, rules and policies.
type Past interface {
	Replay(ctx context.Context, run domain.Run) (domain.Replay, error)
	Backtest(ctx context.Context, who domain.Principal, asked domain.Backtest) (domain.BacktestReport, error)
}

const maxBacktestBytes = 4 << 20

func (s *server) forkRoutes() {
	route(s, huma.Operation{
		OperationID: "replay-run", Method: http.MethodPost, Path: "/runs/{id}/replay", Summary: "Replay a run's history against today's code",
		Description: "No model or tool is called, and nothing changes.",
	}, s.replayRun)
	route(s, huma.Operation{
		OperationID: "fork-run", Method: http.MethodPost, Path: "/runs/{id}/forks", DefaultStatus: http.StatusAccepted,
		Summary:     "Run a turn again from a model step, in a new conversation",
		Description: "An identical call gets its recorded result. Any other that writes or reaches out asks first.",
	}, s.forkRun)
	route(s, huma.Operation{OperationID: "list-forks", Method: http.MethodGet, Path: "/runs/{id}/forks", Summary: "List a run's newest 100 forks"}, s.listForks)
	route(s, huma.Operation{
		OperationID: "backtest-rules", Method: http.MethodPost, Path: "/rules/backtest", MaxBodyBytes: maxBacktestBytes,
		Summary: "Say which of your past calls other rules or policies would have treated differently",
	}, func(ctx context.Context, who domain.Principal, in *struct{ Body domain.Backtest }) (domain.BacktestReport, error) {
		return s.Past.Backtest(ctx, who, in.Body)
	})
}

func (s *server) replayRun(ctx context.Context, who domain.Principal, in *runInput) (domain.Replay, error) {
	run, err := s.Store.FindRun(ctx, who, in.ID)
	if err != nil {
		return domain.Replay{}, err
	}
	return s.Past.Replay(ctx, run)
}

type forkInput struct {
	ID   domain.RunID `path:"id"`
	Key  string       `header:"Idempotency-Key" doc:"A repeat with the same key returns the first fork"`
	Body domain.NewFork
}

func (s *server) forkRun(ctx context.Context, who domain.Principal, in *forkInput) (client.Run, error) {
	if _, err := s.Store.FindRun(ctx, who, in.ID); err != nil {
		return client.Run{}, err
	}
	if in.Body.Model != "" {
		if !who.Admin {
			return client.Run{}, domain.Errorf(domain.Forbidden, "Only an admin may choose the model.")
		}
		model, err := catalog.Resolve(s.Config(), in.Body.Model)
		if err != nil {
			return client.Run{}, domain.Errorf(domain.Invalid, "%v", err)
		}
		in.Body.Model = model.Name()
	}
	fork, err := s.Intake.Fork(ctx, who, in.ID, in.Body, in.Key)
	return runOf(fork), err
}

func (s *server) listForks(ctx context.Context, who domain.Principal, in *runInput) (client.List[client.Run], error) {
	run, err := s.Store.FindRun(ctx, who, in.ID)
	if err != nil {
		return client.List[client.Run]{}, err
	}
	forks, err := s.Store.Forks(ctx, run)
	return listOf(domain.Page[domain.Run]{Items: forks}, runOf), err
}
