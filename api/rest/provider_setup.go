package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/llm/providersetup"
)

func (s *server) providerSetupRoutes() {
	route(s, huma.Operation{
		OperationID: "set-up-provider", Method: http.MethodPost, Path: "/models/setup", Summary: "Test a provider and, if it answers, make its model the default",
		Description: "A model that fails gives 200 with error set, and nothing is saved.",
		// Validation would quote the key back.
		SkipValidateBody: true,
	}, s.setUpProvider)
}

func (s *server) setUpProvider(ctx context.Context, _ domain.Principal, in *struct{ Body client.NewProvider }) (client.ModelVerdict, error) {
	return providersetup.Setup{Settings: s.Config(), Files: s.Files, Vault: s.Credentials.Vault()}.Run(ctx, in.Body)
}
