package rest

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

// JSON may spend six bytes on one byte of a message, and base64 four on three of a file.
const maxRunBodyBytes = 6*intake.MaxMessageBytes + domain.MaxAttachmentBytes*4/3 + defaultBodyBytes

func (s *server) runRoutes() {
	route(s, huma.Operation{
		OperationID: "create-run", Method: http.MethodPost, Path: "/runs", Summary: "Send a message",
		DefaultStatus: http.StatusAccepted, MaxBodyBytes: maxRunBodyBytes,
	}, s.createRun)
	route(s, huma.Operation{OperationID: "list-runs", Method: http.MethodGet, Path: "/runs", Summary: "List runs, newest first"}, s.listRuns)
	route(s, huma.Operation{OperationID: "get-run", Method: http.MethodGet, Path: "/runs/{id}", Summary: "Read a run"}, s.getRun)
	route(s, huma.Operation{OperationID: "get-tape", Method: http.MethodGet, Path: "/runs/{id}/tape", Summary: "List a run's steps in order"}, s.getTape)
	route(s, huma.Operation{OperationID: "cancel-run", Method: http.MethodPost, Path: "/runs/{id}/cancel", Summary: "Stop a run"}, s.cancelRun)
}

func runOf(run domain.Run) client.Run {
	return client.Run{
		ID: run.ID, Conversation: run.Conversation, Kind: run.Kind, Origin: run.Origin, Source: run.Source,
		State: run.State, Reply: run.Reply, Error: run.Error, WorkflowID: run.WorkflowID(), Fork: run.ForkedFrom(),
		CreatedAt: run.CreatedAt, StartedAt: run.StartedAt, EndedAt: run.EndedAt,
	}
}

// describeRun adds to a queued run what its sender was told.
func (s *server) describeRun(ctx context.Context, run domain.Run) (client.Run, error) {
	described := runOf(run)
	if run.State != domain.RunPending {
		return described, nil
	}
	first, err := s.Store.Tape(ctx, run, 0, 1)
	if err != nil || len(first) == 0 {
		return described, err
	}
	received, err := domain.DataOf[domain.Received](first[0])
	described.WaitingFor = received.WaitingFor
	return described, err
}

type createRunInput struct {
	Key     string `header:"Idempotency-Key" doc:"A repeat with the same key returns the first run"`
	Console string `header:"X-Holdfast-Console" doc:"Any value says that the sender draws surfaces, so the agent may use show_ui"`
	Body    client.NewRun
}

func (s *server) createRun(ctx context.Context, who domain.Principal, in *createRunInput) (client.Run, error) {
	origin := domain.OriginREST
	if in.Console != "" {
		origin = domain.OriginConsole
	}
	receipt, err := s.Intake.Submit(ctx, who, intake.Submission{
		Conversation: in.Body.Conversation, Message: in.Body.Message, Attachments: in.Body.Attachments, Origin: origin, Key: in.Key,
	})
	if err == nil && receipt.Duplicate {
		return s.describeRun(ctx, receipt.Run)
	}
	run := runOf(receipt.Run)
	run.WaitingFor = receipt.WaitingFor
	return run, err
}

type listRunsInput struct {
	Paging
	State        domain.RunState `query:"state" enum:"pending,running,awaiting_approval,completed,failed,cancelled"`
	Kind         domain.RunKind  `query:"kind" enum:"turn,command,notice" doc:"Defaults to turn"`
	Conversation string          `query:"conversation"`
	Source       string          `query:"source" doc:"Such as job:mail or webhook:github"`
	Origin       string          `query:"origin" doc:"The way in, such as rest, openclaw or webhook"`
	Since        time.Time       `query:"since" doc:"Only runs from this time on"`
	Details      bool            `query:"details" doc:"Add the start of each message, and the tokens and cost"`
}

func (s *server) listRuns(ctx context.Context, who domain.Principal, in *listRunsInput) (client.List[client.Run], error) {
	filter := db.RunFilter{Kind: in.Kind, State: in.State, Conversation: in.Conversation, Source: in.Source, Origin: in.Origin, Since: in.Since}
	page, err := s.Store.Runs(ctx, who, filter, in.forStore())
	list := listOf(page, func(run domain.Run) (described client.Run) {
		if err == nil {
			described, err = s.describeRun(ctx, run)
		}
		return described
	})
	if err == nil {
		err = s.addDeliveries(ctx, list.Items, page.Items...)
	}
	if err == nil && in.Details {
		err = s.addDetails(ctx, list.Items, page.Items)
	}
	return list, err
}

type runInput struct {
	ID domain.RunID `path:"id"`
}

func (s *server) getRun(ctx context.Context, who domain.Principal, in *runInput) (client.Run, error) {
	run, err := s.Store.FindRun(ctx, who, in.ID)
	if err != nil {
		return client.Run{}, err
	}
	described := make([]client.Run, 1)
	if described[0], err = s.describeRun(ctx, run); err == nil {
		err = s.addDeliveries(ctx, described, run)
	}
	return described[0], err
}

type tapeInput struct {
	Paging
	ID domain.RunID `path:"id"`
}

func (s *server) getTape(ctx context.Context, who domain.Principal, in *tapeInput) (list client.List[domain.Step], err error) {
	after, size, err := in.window()
	if err != nil {
		return list, err
	}
	run, err := s.Store.FindRun(ctx, who, in.ID)
	if err != nil {
		return list, err
	}
	steps, err := s.Store.Tape(ctx, run, after, size+1)
	return listOf(windowPage(steps, after, size), func(step domain.Step) domain.Step { return step }), err
}

func (s *server) cancelRun(ctx context.Context, who domain.Principal, in *runInput) (client.Run, error) {
	run, _, err := s.Intake.Stop(ctx, who, in.ID)
	return runOf(run), err
}
