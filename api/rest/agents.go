package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/agents"
	"holdfast/internal/client"
	"holdfast/internal/domain"
)

func (s *server) agentRoutes() {
	route(s, huma.Operation{OperationID: "list-agents", Method: http.MethodGet, Path: "/agents", Summary: "List the agents, main first"}, s.listAgents)
	route(s, huma.Operation{
		OperationID: "get-agent-file", Method: http.MethodGet, Path: "/agents/{id}/files/{name}", Summary: "Read an agent's settings, or a part of its persona",
	}, s.getAgentFile)
	route(s, huma.Operation{
		OperationID: "save-agent-file", Method: http.MethodPut, Path: "/agents/{id}/files/{name}", Summary: "Create or replace an agent's file, if the text is valid",
		Description: "The first file of an id makes the agent.", MaxBodyBytes: editBodyBytes,
	}, s.saveAgentFile)
	route(s, huma.Operation{
		OperationID: "remove-agent", Method: http.MethodDelete, Path: "/agents/{id}", Summary: "Remove an agent, and keep its files under a hidden name",
	}, s.removeAgent)
}

func (s *server) listAgents(context.Context, domain.Principal, *struct{}) (client.List[domain.AgentInfo], error) {
	return client.List[domain.AgentInfo]{Items: s.Agents()}, nil
}

// AgentFile names a file of an agent's folder.
type AgentFile struct {
	ID   string `path:"id"`
	Name string `path:"name" doc:"agent.yaml, AGENTS.md, SOUL.md, IDENTITY.md, TOOLS.md or MEMORY.md"`
}

func (s *server) getAgentFile(_ context.Context, _ domain.Principal, in *AgentFile) (client.EditedFile, error) {
	file, err := agents.FileOf(s.Files.Home, in.ID, in.Name)
	if err != nil {
		return client.EditedFile{}, err
	}
	now, err := file.Read()
	return client.EditedFile{Path: file.Path, Text: now.Text, Version: now.Version}, err
}

type agentEditInput struct {
	AgentFile
	Body client.FileEdit
}

func (s *server) saveAgentFile(ctx context.Context, who domain.Principal, in *agentEditInput) (client.EditedFile, error) {
	file, err := agents.FileOf(s.Files.Home, in.ID, in.Name)
	if err != nil {
		return client.EditedFile{}, err
	}
	saved, err := file.Save(in.Body.Text, in.Body.Version)
	if err == nil {
		s.Logger.InfoContext(ctx, "an agent was edited", "file", file.Path, "by", who.ID)
	}
	return client.EditedFile{Path: file.Path, Text: saved.Text, Version: saved.Version}, err
}

func (s *server) removeAgent(ctx context.Context, who domain.Principal, in *teamItemInput) (client.RemovedAgent, error) {
	keptAt, err := agents.Remove(s.Files.Home, in.ID)
	if err == nil {
		s.Logger.InfoContext(ctx, "an agent was removed", "kept_at", keptAt, "by", who.ID)
	}
	return client.RemovedAgent{KeptAt: keptAt}, err
}
