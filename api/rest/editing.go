package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/activities/guard/rules"
	"holdfast/internal/client"
	"holdfast/internal/configedit"
	"holdfast/internal/domain"
	"holdfast/internal/textedit"
)

// editBodyBytes leaves room for the longest file, all of it escaped.
const editBodyBytes = 6*textedit.MaxBytes + defaultBodyBytes

func (s *server) editRoutes() {
	route(s, huma.Operation{
		OperationID: "get-config-file", Method: http.MethodGet, Path: "/config/file", Summary: "Read the config file, with its secrets hidden",
		Description: "A stand-in such as hidden-secret-1-9c2e takes the place of each literal secret.",
	}, s.getConfigFile)
	route(s, huma.Operation{
		OperationID: "save-config-file", Method: http.MethodPut, Path: "/config/file", Summary: "Replace the config file, if the text is valid",
		Description: "Each stand-in keeps its secret.", MaxBodyBytes: editBodyBytes,
	}, s.saveConfigFile)
	route(s, huma.Operation{OperationID: "get-rules-file", Method: http.MethodGet, Path: "/rules/file", Summary: "Read rules.yaml"}, s.getRulesFile)
	route(s, huma.Operation{
		OperationID: "save-rules-file", Method: http.MethodPut, Path: "/rules/file", Summary: "Replace rules.yaml, if the text is valid", MaxBodyBytes: editBodyBytes,
	}, s.saveRulesFile)
}

type fileEditInput struct{ Body client.FileEdit }

func (s *server) getConfigFile(context.Context, domain.Principal, *struct{}) (client.EditedFile, error) {
	shown, err := configedit.Read(s.Files)
	return client.EditedFile{Path: shown.Path, Text: shown.Text, Version: shown.Version}, err
}

func (s *server) saveConfigFile(ctx context.Context, who domain.Principal, in *fileEditInput) (client.EditedFile, error) {
	shown, err := configedit.Replace(s.Files, in.Body.Text, in.Body.Version)
	if err == nil {
		s.Logger.InfoContext(ctx, "the config was edited", "by", who.ID)
	}
	return client.EditedFile{Path: shown.Path, Text: shown.Text, Version: shown.Version}, err
}

func (s *server) getRulesFile(context.Context, domain.Principal, *struct{}) (client.EditedFile, error) {
	path := s.Files.Home.Path(rules.File)
	now, err := textedit.At(path).Read()
	return client.EditedFile{Path: path, Text: now.Text, Version: now.Version}, err
}

func (s *server) saveRulesFile(ctx context.Context, who domain.Principal, in *fileEditInput) (client.EditedFile, error) {
	if _, err := rules.Parse(in.Body.Text); err != nil {
		return client.EditedFile{}, domain.Errorf(domain.Invalid, "%v", err)
	}
	path := s.Files.Home.Path(rules.File)
	saved, err := textedit.At(path).Save(in.Body.Text, in.Body.Version)
	if err == nil {
		s.Logger.InfoContext(ctx, "the rules were edited", "by", who.ID)
	}
	return client.EditedFile{Path: path, Text: saved.Text, Version: saved.Version}, err
}
