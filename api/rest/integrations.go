package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) integrationRoutes() {
	route(s, huma.Operation{OperationID: "list-integrations", Method: http.MethodGet, Path: "/integrations", Summary: "List the services that can be added"}, s.listIntegrations)
	route(s, huma.Operation{OperationID: "get-integration", Method: http.MethodGet, Path: "/integrations/{name}", Summary: "Read what an integration needs"}, s.getIntegration)
	route(s, huma.Operation{
		OperationID: "add-integration", Method: http.MethodPost, Path: "/integrations/{name}", Summary: "Test an integration, and put it into the config",
		Description: `The body is {"values": {"INPUT": "..."}}. Secrets go into the vault. If the test fails, nothing is kept.`, SkipValidateBody: true,
	}, s.addIntegration)
}

type listIntegrationsInput struct {
	Words string `query:"q" doc:"Words of a name, category, route or summary"`
}

func (s *server) listIntegrations(_ context.Context, _ domain.Principal, in *listIntegrationsInput) (client.List[client.Integration], error) {
	return client.List[client.Integration]{Items: s.Integrations.List(in.Words)}, nil
}

type integrationInput struct {
	Name string `path:"name"`
}

func (s *server) getIntegration(_ context.Context, _ domain.Principal, in *integrationInput) (client.Integration, error) {
	return s.Integrations.Info(in.Name)
}

type addIntegrationInput struct {
	Name    string `path:"name"`
	RawBody []byte `contentType:"application/json"`
}

func (s *server) addIntegration(ctx context.Context, _ domain.Principal, in *addIntegrationInput) (client.IntegrationAdded, error) {
	var body client.IntegrationValues
	if err := (SecretBody{in.RawBody}).decode(&body, `{"values": {"api_key": "..."}}`); err != nil {
		return client.IntegrationAdded{}, err
	}
	return s.Integrations.Add(ctx, in.Name, body.Values)
}
