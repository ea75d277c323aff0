package jobs

import (
	"context"
	"errors"
	"fmt"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/schedule"
)

// errStale undoes a decision because the job changed while it was being made.
var errStale = errors.New("the job has changed")

const stillOpen = "An earlier run was still in progress, or waiting for approval."

// dispatch settles a job's queued firings, apart from one that must wait, and returns the job as it then stands.
func (s *Service) dispatch(ctx context.Context, id string) (domain.Job, error) {
	for {
		// The job is read first, so its revision is no newer than anything read after it.
		job, err := s.Store.LoadJob(ctx, id)
		if err != nil {
			return job, err
		}
		acted, err := s.settleOne(ctx, job)
		if !errors.Is(err, errStale) && (err != nil || !acted) {
			return job, err
		}
	}
}

func (s *Service) settleOne(ctx context.Context, job domain.Job) (acted bool, err error) {
	open, err := s.Store.OpenFirings(ctx, job)
	if err != nil {
		return false, err
	}
	var waiting []domain.Firing
	var running []domain.Run
	for _, firing := range open {
		if firing.Run == nil {
			waiting = append(waiting, firing)
		} else if !firing.Run.State.Closed() {
			running = append(running, *firing.Run)
		}
	}
	if len(waiting) == 0 {
		return false, nil
	}
	next := waiting[0]
	if reason := withdrawn(job, next); reason != "" {
		return true, s.skip(ctx, job, next, reason)
	}
	switch policy := job.Spec.Overlap; {
	case len(running) == 0, policy == domain.OverlapAllow && len(running) < MaxOverlap:
		return true, s.start(ctx, job, next)
	case policy == domain.OverlapAllow:
		return true, s.skip(ctx, job, next, fmt.Sprintf("%d runs were in progress, which is the limit.", MaxOverlap))
	case policy == domain.OverlapReplace:
		_, _, err := s.Intake.Stop(ctx, ownerOf(job), running[0].ID)
		return true, err
	case policy == domain.OverlapSkip && !onlyChance(job, next):
		return true, s.skip(ctx, job, next, stillOpen)
	case len(waiting) > 1:
		return true, s.skip(ctx, job, waiting[1], stillOpen)
	}
	return false, nil // the end of the open run wakes the job
}

// onlyChance reports whether no later firing would make up for this one, so that it waits rather than be skipped.
func onlyChance(job domain.Job, firing domain.Firing) bool {
	return firing.Cause == domain.CauseWake || firing.Cause == domain.CauseSchedule && job.NextAt == nil
}

// withdrawn says why a firing that was queued is no longer wanted, if it is not.
func withdrawn(job domain.Job, firing domain.Firing) string {
	switch {
	case job.Removed:
		return "The job was removed."
	case firing.Cause == domain.CauseSchedule && !onlyChance(job, firing) && (job.PausedBecause != "" || job.Spec.Disabled):
		return "The job was paused or switched off."
	}
	return ""
}

// ownerOf is who a job's runs belong to.
func ownerOf(job domain.Job) domain.Principal {
	if job.Owner == domain.Owner.ID {
		return domain.Owner
	}
	return domain.Principal{ID: job.Owner}
}

// lockUnchanged locks the job, or returns errStale if it is no longer as it was read.
func lockUnchanged(ctx context.Context, tx *db.Tx, job domain.Job) error {
	locked, err := tx.LockJob(ctx, job.ID)
	if err == nil && locked.Revision != job.Revision+1 {
		return errStale
	}
	return err
}

func (s *Service) ifUnchanged(ctx context.Context, job domain.Job, work func(*db.Tx) error) error {
	return s.Store.Tx(ctx, func(tx *db.Tx) error {
		if err := lockUnchanged(ctx, tx, job); err != nil {
			return err
		}
		return work(tx)
	})
}

func (s *Service) skip(ctx context.Context, job domain.Job, firing domain.Firing, reason string) error {
	err := s.ifUnchanged(ctx, job, func(tx *db.Tx) error { return tx.SkipFiring(ctx, firing, reason) })
	if err == nil && firing.Cause == domain.CauseManual {
		s.watchers.tell(job.Owner, Event{Action: Finished, JobID: job.ID, Key: firing.Key})
	}
	return err
}

// start hands a firing to the intake, in a conversation of its own.
func (s *Service) start(ctx context.Context, job domain.Job, firing domain.Firing) error {
	firing.Late = firing.Cause == domain.CauseSchedule && s.Now().Sub(firing.DueAt) > LateAfter
	sub, submit := s.submission(job, firing), s.Intake.Submit
	if job.Spec.Reminder != "" {
		submit = s.Intake.Post
	}
	if job.ID == domain.HeartbeatJob {
		idle, err := s.addHeartbeat(ctx, job, firing, &sub)
		if err != nil {
			return err
		}
		if idle != "" {
			return s.skip(ctx, job, firing, idle)
		}
	}
	sub.Also = func(run *db.RunTx) error {
		if err := lockUnchanged(ctx, run.Tx, job); err != nil {
			return err
		}
		if job.ID == domain.HeartbeatJob {
			if err := run.ClearHeartbeatEvents(ctx, job); err != nil {
				return err
			}
		}
		return run.StartFiring(ctx, firing, run.Run())
	}
	receipt, err := submit(ctx, ownerOf(job), sub)
	switch code := domain.CodeOf(err); {
	case code == domain.Invalid || code == domain.TooLarge || code == domain.Forbidden:
		return s.skip(ctx, job, firing, "The run was refused: "+domain.MessageOf(err))
	case err == nil && receipt.Duplicate:
		// Either another process was first, and this is stale, or the key has outlived its place in the history.
		return s.ifUnchanged(ctx, job, func(tx *db.Tx) error { return tx.StartFiring(ctx, firing, receipt.Run) })
	}
	return err
}

func (s *Service) submission(job domain.Job, firing domain.Firing) intake.Submission {
	spec, zone := job.Spec, s.Zone(job)
	due := schedule.Local(firing.DueAt, zone)
	sub := intake.Submission{
		Conversation: fmt.Sprintf("cron:%s:%d", job.ID, firing.Number),
		Origin:       domain.OriginCron, Source: job.Source(), Key: firing.Key, Labels: spec.Labels,
		Options: domain.RunOptions{
			Agent: spec.Agent, Model: spec.Model, Tools: spec.Tools, NoPrivateMemory: spec.NoPrivateMemory,
			SourceTitle: titleOf(job), SourceVersion: spec.Version(), Deliver: spec.Deliver, ApprovalTarget: spec.ApprovalTarget,
		},
	}
	if spec.Reminder != "" {
		sub.Message = spec.Reminder
		if firing.Late {
			sub.Message += "\n\n(Late: this was due " + due + ".)"
		}
		return sub
	}
	timing := "due " + due
	if firing.Cause != domain.CauseSchedule {
		timing = "started on request"
	}
	if firing.Late {
		timing = "running late: it was due " + due
		sub.Options.SourceTitle += " (late: due " + due + ")"
	}
	sub.Message = fmt.Sprintf("%s\n\n[This is %s, %s. Nobody is watching. Your reply is passed on as it is; if there is nothing to report, reply only %s.]",
		spec.Instructions, titleOf(job), timing, domain.AllClear)
	return sub
}

func titleOf(job domain.Job) string {
	if job.ID == domain.HeartbeatJob {
		return "the heartbeat"
	}
	return fmt.Sprintf("the job %q", job.Spec.Name)
}
