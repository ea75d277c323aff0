package rest

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"holdfast/db"
	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/narrate"
	"holdfast/internal/usage"
)

const (
	maxTimelineSteps = 2000
	maxTimelineText  = 4000
	maxMessageStart  = 200
)

func (s *server) timelineRoutes() {
	route(s, huma.Operation{
		OperationID: "get-timeline", Method: http.MethodGet, Path: "/runs/{id}/timeline", Summary: "Read a run's steps in words, with durations, tokens and cost",
	}, s.getTimeline)
	route(s, huma.Operation{
		OperationID: "get-model-request", Method: http.MethodGet, Path: "/runs/{id}/request", Summary: "Read what the model was sent at a step",
		Description: "It is the step's last try, after hooks and clipping, and before it was put in the provider's dialect.",
	}, s.getModelRequest)
}

// addDetails gives each description the start of its run's message, and what the run used.
func (s *server) addDetails(ctx context.Context, described []client.Run, runs []domain.Run) error {
	charges, err := s.Store.Charges(ctx, runs...)
	if err != nil {
		return err
	}
	spent := map[domain.RunID]domain.Spend{}
	for _, charge := range charges {
		spent[charge.Run] = spent[charge.Run].Plus(charge.Spend)
	}
	for i, run := range runs {
		first, err := s.Store.Tape(ctx, run, 0, 1)
		if err != nil {
			return err
		}
		for _, step := range first {
			received, _ := domain.DataOf[domain.Received](step) // A notice begins with no message.
			described[i].Message = domain.Clip(received.Message.Text(), maxMessageStart)
		}
		described[i].Usage = new(spent[run.ID])
	}
	return nil
}

func (s *server) getTimeline(ctx context.Context, who domain.Principal, in *runInput) (line client.Timeline, err error) {
	if line.Run, err = s.getRun(ctx, who, in); err != nil {
		return line, err
	}
	run, err := s.Store.FindRun(ctx, who, in.ID)
	if err != nil {
		return line, err
	}
	if id := run.WorkflowID(); id != "" && who.Admin {
		line.TemporalURL = "/temporal/namespaces/" + url.PathEscape(s.Namespace) + "/workflows/" + id
	}
	line.Entries = []client.TimelineEntry{}
	before := run.CreatedAt
	for full := true; full && !line.More; line.More = full && len(line.Entries) >= maxTimelineSteps {
		steps, err := s.Store.Tape(ctx, run, len(line.Entries), tapeBatch)
		if err != nil {
			return line, err
		}
		for _, step := range steps {
			entry := entryOf(step, before)
			if fork := run.ForkedFrom(); fork != nil && entry.ModelStep > 0 && entry.ModelStep < fork.At {
				entry.Reused, entry.DurationMs = true, 0
			}
			line.Entries, before = append(line.Entries, entry), step.At
		}
		full = len(steps) == tapeBatch
	}
	charges, err := s.Store.Charges(ctx, run)
	if err != nil {
		return line, err
	}
	for _, charge := range charges {
		line.Usage = line.Usage.Plus(charge.Spend)
		attribute(line.Entries, charge)
	}
	steps, err := s.Store.RequestSteps(ctx, run)
	line.Requests = orEmpty(steps)
	return line, err
}

// entryOf leaves out whatever it cannot decode, as with an erased step.
func entryOf(step domain.Step, before time.Time) client.TimelineEntry {
	headline, texts := narrate.Step(step)
	entry := client.TimelineEntry{Seq: step.Seq, Type: step.Type, At: step.At, Headline: headline, Texts: []string{}}
	for _, text := range texts {
		if text != "" {
			entry.Texts = append(entry.Texts, domain.Clip(text, maxTimelineText))
		}
	}
	began := before
	switch step.Type {
	case domain.StepModelReply:
		if reply, _ := domain.DataOf[domain.ModelReply](step); reply.Step > 0 {
			entry.ModelStep, entry.Headline = reply.Step, reply.Message.Model
			began = step.At.Add(-time.Duration(reply.DurationMs) * time.Millisecond)
		}
	case domain.StepModelRetry:
		retry, _ := domain.DataOf[domain.ModelRetry](step)
		entry.ModelStep, entry.Failed = retry.Step, true
	case domain.StepVerdict:
		judged, _ := domain.DataOf[domain.Judged](step)
		entry.Verdict = judged.Verdict
	case domain.StepApprovalDecided:
		if decided, _ := domain.DataOf[domain.ApprovalStep](step); decided.Approval.ID != "" {
			began, entry.Failed = decided.Approval.CreatedAt, decided.Approval.State != domain.ApprovalApproved
		}
	case domain.StepEffectFinished:
		if finished, _ := domain.DataOf[domain.EffectStep](step); !finished.Effect.ClaimedAt.IsZero() {
			began, entry.Failed = finished.Effect.ClaimedAt, finished.Effect.Outcome != domain.OutcomeDone
		}
	case domain.StepToolResult:
		result, _ := domain.DataOf[domain.ToolResult](step)
		entry.Failed, entry.Reused = result.Message.IsError, result.Reused()
	case domain.StepFailed:
		entry.Failed = true
	default:
	}
	entry.DurationMs = max(step.At.Sub(began).Milliseconds(), 0)
	return entry
}

// attribute adds a model call to the step that it led to. A call is on record just before that step, or in the same commit.
func attribute(entries []client.TimelineEntry, charge db.Charge) {
	// The database's clock dates the call, and a worker's the step.
	const clockSlack = time.Second
	i := -1
	if charge.Purpose == usage.PurposeChat {
		i = slices.IndexFunc(entries, func(entry client.TimelineEntry) bool {
			return entry.Type == domain.StepModelReply && entry.Usage == nil && !entry.Reused && entry.At.Sub(charge.At).Abs() < clockSlack
		})
	}
	if i < 0 {
		i = slices.IndexFunc(entries, func(entry client.TimelineEntry) bool { return !entry.At.Before(charge.At) })
	}
	if i < 0 {
		return
	}
	if entries[i].Usage != nil {
		charge.Spend = charge.Spend.Plus(*entries[i].Usage)
	}
	entries[i].Usage = &charge.Spend
}

type modelRequestInput struct {
	ID   domain.RunID `path:"id"`
	Step int          `query:"step" default:"1" minimum:"1" maximum:"1000000"`
}

func (s *server) getModelRequest(ctx context.Context, who domain.Principal, in *modelRequestInput) (db.SentRequest, error) {
	run, err := s.Store.FindRun(ctx, who, in.ID)
	if err != nil {
		return db.SentRequest{}, err
	}
	sent, err := s.Store.SentRequest(ctx, run, in.Step)
	sent.System, sent.Tools, sent.Messages = orEmpty(sent.System), orEmpty(sent.Tools), orEmpty(sent.Messages)
	return sent, err
}
