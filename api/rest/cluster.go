package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/domain"
)

func (s *server) clusterRoutes() {
	route(s, huma.Operation{OperationID: "get-cluster", Method: http.MethodGet, Path: "/cluster", Summary: "List the gateways and workers of a cluster"}, s.getCluster)
}

func (s *server) getCluster(ctx context.Context, _ domain.Principal, _ *struct{}) (domain.Cluster, error) {
	members, err := s.Store.Members(ctx)
	return domain.Cluster{Members: append([]domain.Member{}, members...)}, err
}
