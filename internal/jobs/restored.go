package jobs

import (
	"context"

	"holdfast/db"
	"holdfast/internal/domain"
)

// SkipDue keeps every job from making up for the times that have passed. A
// one-shot is paused with the reason instead, since it has no other time.
func (s *Service) SkipDue(ctx context.Context, reason string) (paused int, err error) {
	due, err := s.Store.DueJobs(ctx)
	if err != nil {
		return 0, err
	}
	for _, listed := range due {
		job, err := s.update(ctx, listed.ID, func(_ *db.Tx, job *domain.Job) error {
			if s.replan(job) != nil || job.NextAt != nil && !job.NextAt.After(s.Now()) {
				job.PausedBecause = reason
			}
			return nil
		})
		if err != nil {
			return paused, err
		}
		if job.PausedBecause != "" {
			paused++
		}
	}
	return paused, nil
}
