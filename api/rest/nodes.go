package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) nodeRoutes() {
	route(s, huma.Operation{OperationID: "list-nodes", Method: http.MethodGet, Path: "/nodes", Summary: "List the nodes and what they offer, newest first"}, s.listNodes)
	route(s, huma.Operation{
		OperationID: "pair-node", Method: http.MethodPost, Path: "/nodes", Summary: "Make the one-time code with which a machine pairs as a node",
		Description: "It is 409 while nodes are off, or a paired node has the name.",
	}, s.pairNode)
	route(s, huma.Operation{OperationID: "revoke-node", Method: http.MethodDelete, Path: "/nodes/{node}", Summary: "Shut a node out, and cut its connection"}, s.revokeNode)
}

type listNodesInput struct {
	Paging
	Revoked bool `query:"revoked" doc:"List the revoked ones too"`
}

func (s *server) listNodes(ctx context.Context, _ domain.Principal, in *listNodesInput) (client.List[domain.Node], error) {
	page, err := s.Store.Nodes(ctx, in.Revoked, in.forStore())
	return listOf(page, func(node domain.Node) domain.Node { return node }), err
}

type pairNodeInput struct{ Body client.NewNode }

func (s *server) pairNode(ctx context.Context, who domain.Principal, in *pairNodeInput) (domain.NodeInvitation, error) {
	return s.Nodes.Invite(ctx, who, in.Body.Name)
}

type revokeNodeInput struct {
	Node string `path:"node" doc:"Its name or id"`
}

func (s *server) revokeNode(ctx context.Context, _ domain.Principal, in *revokeNodeInput) (domain.Node, error) {
	return s.Nodes.Revoke(ctx, in.Node)
}
