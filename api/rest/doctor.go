package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) doctorRoutes() {
	route(s, huma.Operation{
		OperationID: "run-doctor", Method: http.MethodPost, Path: "/doctor", Summary: "Try each part, and say how to mend what fails",
		Description: "It changes nothing, and makes one short call to each model in use.",
	}, func(ctx context.Context, _ domain.Principal, _ *struct{}) (client.List[client.DoctorFinding], error) {
		findings, err := s.Doctor(ctx)
		return client.List[client.DoctorFinding]{Items: orEmpty(findings)}, err
	})
}
