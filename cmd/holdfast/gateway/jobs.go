package gateway

import (
	"context"
	"time"

	"holdfast/activities"
	"holdfast/activities/tools/schedule"
	"holdfast/internal/domain"
	"holdfast/internal/jobs"
)

func (g *Gateway) wireJobs(ctx context.Context) error {
	g.jobs = jobs.New(jobs.Options{Store: g.store, Intake: g.intake, Config: g.currentConfig, Home: g.Home, ToolNames: g.tools.Names})
	activities.Register(g.host, domain.ActivityAdvanceJob, g.jobs.Advance)
	g.checks = append(g.checks, g.jobs.Problems)
	g.everyOnce(2*time.Second, "supervise the jobs", g.jobs.Supervise)
	if err := g.tools.Add(schedule.Tools(g.jobs)...); err != nil {
		return err
	}
	return g.jobs.Reconcile(ctx)
}
