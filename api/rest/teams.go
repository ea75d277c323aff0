package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

// teamBodyBytes leaves room for JSON's escapes in the largest plan, entry or answer.
const teamBodyBytes = 1 << 20

func (s *server) teamRoutes() {
	s.agentRoutes()
	route(s, huma.Operation{
		OperationID: "list-children", Method: http.MethodGet, Path: "/runs/{id}/children", Summary: "List every run delegated below a run, oldest first",
	}, s.listChildren)
	route(s, huma.Operation{
		OperationID: "list-questions", Method: http.MethodGet, Path: "/questions", Summary: "List the agents' questions that wait for an answer",
	}, s.listQuestions)
	route(s, huma.Operation{
		OperationID: "answer-question", Method: http.MethodPost, Path: "/questions/{id}", Summary: "Answer a question", MaxBodyBytes: teamBodyBytes,
		Description: "Repeating an answer gives 200. Another answer, or one that comes too late, gives 409.",
	}, s.answerQuestion)
	route(s, huma.Operation{OperationID: "list-sleeps", Method: http.MethodGet, Path: "/sleeps", Summary: "List the turns that will carry on later"}, s.listSleeps)
	route(s, huma.Operation{OperationID: "cancel-sleep", Method: http.MethodDelete, Path: "/sleeps/{id}", Summary: "Keep a turn from carrying on"}, s.cancelSleep)
	route(s, huma.Operation{
		OperationID: "create-space", Method: http.MethodPost, Path: "/spaces", Summary: "Have a team carry out a plan",
		DefaultStatus: http.StatusAccepted, MaxBodyBytes: teamBodyBytes,
	}, s.createSpace)
	route(s, huma.Operation{OperationID: "list-spaces", Method: http.MethodGet, Path: "/spaces", Summary: "List spaces, newest first"}, s.listSpaces)
	route(s, huma.Operation{OperationID: "get-space", Method: http.MethodGet, Path: "/spaces/{id}", Summary: "Read a space's tasks, notes, messages and artifacts"}, s.getSpace)
	route(s, huma.Operation{OperationID: "cancel-space", Method: http.MethodPost, Path: "/spaces/{id}/cancel", Summary: "Stop a space and all its tasks"}, s.cancelSpace)
	route(s, huma.Operation{
		OperationID: "post-to-space", Method: http.MethodPost, Path: "/spaces/{id}/entries", Summary: "Add a note, a message or an artifact", MaxBodyBytes: teamBodyBytes,
	}, s.postToSpace)
}

type teamItemInput struct {
	ID string `path:"id"`
}

type teamListInput struct{ Paging }

func same[T any](item T) T { return item }

func (s *server) listChildren(ctx context.Context, who domain.Principal, in *teamItemInput) (client.List[domain.Child], error) {
	children, err := s.Teams.Below(ctx, who, domain.RunID(in.ID))
	return client.List[domain.Child]{Items: orEmpty(children)}, err
}

func (s *server) listQuestions(ctx context.Context, who domain.Principal, in *teamListInput) (client.List[domain.Inquiry], error) {
	page, err := s.Store.OpenInquiries(ctx, who, "", in.forStore())
	return listOf(page, same), err
}

type answerQuestionInput struct {
	ID   string `path:"id"`
	Body client.QuestionAnswer
}

func (s *server) answerQuestion(ctx context.Context, who domain.Principal, in *answerQuestionInput) (domain.Inquiry, error) {
	return s.Intake.Answer(ctx, who, in.ID, in.Body.Answer)
}

func (s *server) listSleeps(ctx context.Context, who domain.Principal, in *teamListInput) (client.List[domain.Sleep], error) {
	page, err := s.Store.Sleeps(ctx, who, in.forStore())
	return listOf(page, same), err
}

func (s *server) cancelSleep(ctx context.Context, who domain.Principal, in *teamItemInput) (domain.Sleep, error) {
	return s.Teams.CancelSleep(ctx, who, in.ID)
}

type createSpaceInput struct {
	Key  string `header:"Idempotency-Key" doc:"Repeating a key gives the same space"`
	Body domain.SpacePlan
}

func (s *server) createSpace(ctx context.Context, who domain.Principal, in *createSpaceInput) (domain.Space, error) {
	return s.Teams.StartSpace(ctx, who, in.Body, in.Key)
}

func (s *server) listSpaces(ctx context.Context, who domain.Principal, in *teamListInput) (client.List[domain.Space], error) {
	page, err := s.Teams.Spaces(ctx, who, in.forStore())
	return listOf(page, same), err
}

func (s *server) getSpace(ctx context.Context, who domain.Principal, in *teamItemInput) (domain.Space, error) {
	return s.Teams.Space(ctx, who, in.ID)
}

func (s *server) cancelSpace(ctx context.Context, who domain.Principal, in *teamItemInput) (domain.Space, error) {
	return s.Teams.StopSpace(ctx, who, in.ID)
}

type postToSpaceInput struct {
	ID   string `path:"id"`
	Body client.NewSpaceEntry
}

func (s *server) postToSpace(ctx context.Context, who domain.Principal, in *postToSpaceInput) (domain.Space, error) {
	return s.Teams.Post(ctx, who, in.ID, domain.SpaceEntry{Kind: in.Body.Kind, Name: in.Body.Name, Content: in.Body.Content})
}
