package rest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/jobs"
)

// jobBodyBytes leaves room for the longest text, all of it escaped.
const jobBodyBytes = 8 * config.MaxJobTextBytes

func (s *server) jobRoutes() {
	route(s, huma.Operation{OperationID: "list-jobs", Method: http.MethodGet, Path: "/jobs", Summary: "List jobs, newest first"}, s.listJobs)
	route(s, huma.Operation{
		OperationID: "create-job", Method: http.MethodPost, Path: "/jobs", Summary: "Add a job", DefaultStatus: http.StatusCreated, MaxBodyBytes: jobBodyBytes,
	}, s.createJob)
	route(s, huma.Operation{OperationID: "get-job", Method: http.MethodGet, Path: "/jobs/{id}", Summary: "Read a job"}, s.onJob((*jobs.Service).Find))
	route(s, huma.Operation{
		OperationID: "edit-job", Method: http.MethodPatch, Path: "/jobs/{id}", Summary: "Change a job", MaxBodyBytes: jobBodyBytes,
	}, s.editJob)
	route(s, huma.Operation{OperationID: "remove-job", Method: http.MethodDelete, Path: "/jobs/{id}", Summary: "Remove a job"}, s.onJob((*jobs.Service).Remove))
	route(s, huma.Operation{OperationID: "pause-job", Method: http.MethodPost, Path: "/jobs/{id}/pause", Summary: "Pause a job"}, s.onJob((*jobs.Service).Pause))
	route(s, huma.Operation{OperationID: "resume-job", Method: http.MethodPost, Path: "/jobs/{id}/resume", Summary: "Resume a job"}, s.onJob((*jobs.Service).Resume))
	route(s, huma.Operation{
		OperationID: "run-job", Method: http.MethodPost, Path: "/jobs/{id}/run", Summary: "Fire a job now, under its overlap policy", DefaultStatus: http.StatusAccepted,
	}, s.runJob)
	route(s, huma.Operation{OperationID: "list-firings", Method: http.MethodGet, Path: "/jobs/{id}/history", Summary: "List a job's firings, newest first"}, s.jobHistory)
	route(s, huma.Operation{OperationID: "preview-schedule", Method: http.MethodPost, Path: "/schedules/preview", Summary: "List the times of a schedule"}, s.previewSchedule)
}

func (s *server) jobOf(job domain.Job, last map[string]jobs.Entry) client.Job {
	spec, zone := job.Spec, s.Jobs.Zone(job)
	view := client.Job{
		ID: job.ID, Name: spec.Name, State: job.State(), PausedBecause: job.PausedBecause, Configured: job.Configured,
		Schedule: spec.Schedule.Text, Timezone: zone.String(), NextLocal: s.Jobs.NextLocal(job),
		Instructions: spec.Instructions, Reminder: spec.Reminder, Model: spec.Model, Tools: spec.Tools,
		Deliver: spec.Deliver.String(), ApprovalTarget: spec.ApprovalTarget.String(), Overlap: spec.Overlap, Missed: spec.Missed,
		Labels: spec.Labels, MadeBy: spec.MadeBy, Failures: job.Failures, WorkflowID: job.WorkflowID(), CreatedAt: job.CreatedAt, UpdatedAt: job.UpdatedAt,
	}
	if plan, err := s.Jobs.Plan(spec.Schedule); err == nil {
		view.InWords = plan.Words()
	}
	if spec.Tools == nil {
		view.Tools = []string{client.AllTools}
	}
	if next := job.Upcoming(); next != nil {
		view.NextAt = new(next.In(zone))
	}
	if entry, fired := last[job.ID]; fired {
		view.Last = new(firingOf(entry, zone))
	}
	return view
}

func firingOf(entry jobs.Entry, zone *time.Location) client.Firing {
	view := client.Firing{
		Status: string(entry.Status()), Cause: entry.Cause, DueAt: entry.DueAt.In(zone), LastDueAt: entry.LastDueAt.In(zone),
		Count: entry.Count, Late: entry.Late, Reason: entry.Reason,
	}
	if run := entry.Run; run != nil {
		view.RunID, view.RunState, view.Error = run.ID, run.State, run.Error
	}
	if delivery := entry.Delivery; delivery != nil {
		view.DeliveryID, view.DeliveryState, view.DeliveryError = delivery.ID, delivery.State, delivery.LastError
	}
	return view
}

// answerJob is the answer of a route that returns one job.
func (s *server) answerJob(ctx context.Context, job domain.Job, err error) (client.Job, error) {
	if err != nil {
		return client.Job{}, err
	}
	last, err := s.Jobs.LastEntries(ctx, job)
	return s.jobOf(job, last), err
}

func (s *server) listJobs(ctx context.Context, who domain.Principal, in *struct{ Paging }) (client.List[client.Job], error) {
	page, err := s.Jobs.List(ctx, who, false, in.forStore())
	if err != nil {
		return client.List[client.Job]{}, err
	}
	last, err := s.Jobs.LastEntries(ctx, page.Items...)
	return listOf(page, func(job domain.Job) client.Job { return s.jobOf(job, last) }), err
}

type jobInput struct {
	ID string `path:"id" doc:"The job's id, or a name that only it has"`
}

func (s *server) onJob(
	act func(*jobs.Service, context.Context, domain.Principal, string) (domain.Job, error),
) func(context.Context, domain.Principal, *jobInput) (client.Job, error) {
	return func(ctx context.Context, who domain.Principal, in *jobInput) (client.Job, error) {
		job, err := act(s.Jobs, ctx, who, in.ID)
		return s.answerJob(ctx, job, err)
	}
}

type createJobInput struct {
	Key  string `header:"Idempotency-Key" doc:"A repeat returns the first request's job"`
	Body client.JobFields
}

func (s *server) createJob(ctx context.Context, who domain.Principal, in *createJobInput) (client.Job, error) {
	spec := domain.JobSpec{Deliver: &domain.Target{}, ApprovalTarget: &domain.Target{}}
	if err := s.applyJobFields(&spec, in.Body); err != nil {
		return client.Job{}, err
	}
	job, err := s.Jobs.Create(ctx, who, jobs.NewJob{Spec: spec, Key: in.Key})
	return s.answerJob(ctx, job, err)
}

type editJobInput struct {
	ID   string `path:"id"`
	Body client.JobFields
}

func (s *server) editJob(ctx context.Context, who domain.Principal, in *editJobInput) (client.Job, error) {
	job, err := s.Jobs.Edit(ctx, who, in.ID, func(spec *domain.JobSpec) error { return s.applyJobFields(spec, in.Body) })
	return s.answerJob(ctx, job, err)
}

func (s *server) applyJobFields(spec *domain.JobSpec, fields client.JobFields) (err error) {
	if fields.Instructions != nil || fields.Reminder != nil {
		spec.Instructions, spec.Reminder = "", "" // either replaces the other
	}
	for field, given := range map[*string]*string{
		&spec.Name: fields.Name, &spec.Schedule.Text: fields.Schedule, &spec.Schedule.Timezone: fields.Timezone,
		&spec.Instructions: fields.Instructions, &spec.Reminder: fields.Reminder, &spec.Model: fields.Model,
	} {
		if given != nil {
			*field = *given
		}
	}
	for field, given := range map[**domain.Target]*string{&spec.Deliver: fields.Deliver, &spec.ApprovalTarget: fields.ApprovalTarget} {
		if given == nil {
			continue
		}
		if *field, err = domain.ParseTarget(*given); err != nil {
			return err
		}
	}
	if fields.Overlap != nil {
		spec.Overlap = domain.Overlap(strings.ToLower(*fields.Overlap))
	}
	if fields.Missed != nil {
		spec.Missed = domain.Missed(strings.ToLower(*fields.Missed))
	}
	if fields.Tools == nil {
		return nil
	}
	if spec.Tools = *fields.Tools; slices.Equal(spec.Tools, []string{client.AllTools}) {
		spec.Tools = nil
	}
	return s.Jobs.CheckTools(spec.Tools)
}

type runJobInput struct {
	ID  string `path:"id"`
	Key string `header:"Idempotency-Key" doc:"A repeat returns the first request's firing"`
}

func (s *server) runJob(ctx context.Context, who domain.Principal, in *runJobInput) (client.Firing, error) {
	job, err := s.Jobs.Find(ctx, who, in.ID)
	if err != nil {
		return client.Firing{}, err
	}
	entry, err := s.Jobs.RunNow(ctx, job, in.Key)
	return firingOf(entry, s.Jobs.Zone(job)), err
}

type jobHistoryInput struct {
	Paging
	ID string `path:"id"`
}

func (s *server) jobHistory(ctx context.Context, who domain.Principal, in *jobHistoryInput) (client.List[client.Firing], error) {
	job, err := s.Jobs.Find(ctx, who, in.ID)
	if err != nil {
		return client.List[client.Firing]{}, err
	}
	zone := s.Jobs.Zone(job)
	page, err := s.Jobs.History(ctx, job, in.forStore())
	return listOf(page, func(entry jobs.Entry) client.Firing { return firingOf(entry, zone) }), err
}
