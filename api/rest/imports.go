package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/activities/importer"
	"holdfast/internal/domain"
)

func (s *server) importRoutes() {
	route(s, huma.Operation{
		OperationID: "run-import", Method: http.MethodPost, Path: "/imports", Summary: "Import the home of OpenClaw, Carapace, ZeroClaw, Skynet or OpenViber",
		Description: "The source never changes, and a repeat adds nothing twice. What could not be carried is in the report.",
	}, func(ctx context.Context, _ domain.Principal, in *importInput) (importer.ImportReport, error) {
		return s.importer().Import(ctx, in.Body)
	})
	route(s, huma.Operation{
		OperationID: "finish-import", Method: http.MethodPost, Path: "/imports/finish", Summary: "Add the jobs and conversations that the command line has imported",
	}, func(ctx context.Context, _ domain.Principal, _ *struct{}) (importer.ImportReport, error) {
		return s.importer().Finish(ctx)
	})
	route(s, huma.Operation{
		OperationID: "resume-import", Method: http.MethodPost, Path: "/imports/resume", Summary: "Start all that imports have left paused",
	}, func(ctx context.Context, _ domain.Principal, in *resumeImportInput) (importer.ImportReport, error) {
		if !in.Force {
			if err := importer.CheckSourceStopped(ctx, s.Files.Home); err != nil {
				return importer.ImportReport{}, err
			}
		}
		return s.importer().Resume(ctx)
	})
}

type resumeImportInput struct {
	Force bool `query:"force" doc:"Resume even though OpenClaw is still running"`
}

type importInput struct {
	Body importer.ImportRequest
}

func (s *server) importer() *importer.Service {
	return &importer.Service{Target: importer.Target{Options: s.Files, Survey: s.Survey}, Store: s.Store, Jobs: s.Jobs}
}
