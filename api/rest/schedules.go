package rest

import (
	"cmp"
	"context"
	"time"

	"holdfast/internal/client"
	"holdfast/internal/domain"
	"holdfast/internal/jobs"
)

const defaultPreviewCount = 5

func (s *server) previewSchedule(ctx context.Context, who domain.Principal, in *struct{ Body client.PreviewRequest }) (client.Preview, error) {
	after := in.Body.After
	if after.IsZero() {
		after = s.Jobs.Now()
	}
	user, err := s.Store.User(ctx, who.ID)
	if err != nil {
		return client.Preview{}, err
	}
	plan, err := s.Jobs.Plan(jobs.InZoneOf(user, domain.Schedule{Text: in.Body.Cron, Timezone: in.Body.Timezone, Since: after.Truncate(time.Second)}))
	if err != nil {
		return client.Preview{}, err
	}
	next, err := plan.First(after)
	preview := client.Preview{Timezone: plan.Zone.String(), InWords: plan.Words()}
	for found := err == nil; found && len(preview.Times) < cmp.Or(in.Body.Count, defaultPreviewCount); next, found = plan.Next(next) {
		preview.Times = append(preview.Times, next)
	}
	return preview, err
}
