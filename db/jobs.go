package db

import (
	"context"
	"fmt"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

func jobOf(row dbgen.Job) domain.Job {
	return domain.Job{
		ID: row.ID, Owner: row.Owner, Configured: row.Configured, Spec: row.Spec, PausedBecause: row.PausedBecause,
		NextAt: row.NextAt, Zone: row.Zone, Failures: row.Failures, Removed: row.Removed, Revision: row.Revision,
		CreatedAt: row.CreatedAt, UpdatedAt: row.UpdatedAt,
	}
}

func noSuchJob(id string) error {
	return domain.Errorf(domain.NotFound, "There is no job %q.", domain.Clip(id, 80))
}

func jobOrError(id string, row dbgen.Job, err error) (domain.Job, error) {
	if noRows(err) {
		return domain.Job{}, noSuchJob(id)
	}
	if err != nil {
		return domain.Job{}, fmt.Errorf("read job %s: %w", id, err)
	}
	return jobOf(row), nil
}

// LoadJob returns a job, removed or not, to its own workflow.
func (r Reader) LoadJob(ctx context.Context, id string) (domain.Job, error) {
	row, err := r.q.JobGet(ctx, id)
	return jobOrError(id, row, err)
}

// FindJob returns who's job with an id, or else the only one with that name.
func (r Reader) FindJob(ctx context.Context, who domain.Principal, idOrName string) (domain.Job, error) {
	if !storable(idOrName) {
		return domain.Job{}, noSuchJob(idOrName)
	}
	job, err := r.LoadJob(ctx, idOrName)
	if err == nil && job.Owner == who.ID && !job.Removed || domain.CodeOf(err) == domain.Internal {
		return job, err
	}
	named, err := r.q.JobListNamed(ctx, who.ID, idOrName)
	switch {
	case err != nil:
		return domain.Job{}, fmt.Errorf("look for the job %q: %w", idOrName, err)
	case len(named) == 0:
		return domain.Job{}, noSuchJob(idOrName)
	case len(named) > 1:
		return domain.Job{}, domain.Errorf(domain.Conflict, "Several jobs are named %q. Use the id of the one you mean.", idOrName)
	}
	return jobOf(named[0]), nil
}

// Jobs lists who's jobs, newest first: all of them, or only those with a time still to come.
func (r Reader) Jobs(ctx context.Context, who domain.Principal, unfinished bool, paging Paging) (domain.Page[domain.Job], error) {
	return listPage(paging, func(before int64, rows int) ([]dbgen.Job, error) {
		return r.filtered.JobList(ctx, dbgen.JobListParams{Owner: who.ID, Unfinished: unfinished, Before: before, Max: rows})
	}, func(row dbgen.Job) int64 { return row.Position }, jobOf)
}

// JobsToReconcile returns the jobs that depend on the config: its own, and those planned in another zone than this.
func (r Reader) JobsToReconcile(ctx context.Context, zone string) ([]domain.Job, error) {
	rows, err := r.q.JobListToReconcile(ctx, zone)
	return mapped(rows, jobOf), err
}

// InsertJob adds a job and starts its workflow, unless a job has its id already.
func (tx *Tx) InsertJob(ctx context.Context, job domain.Job) (inserted bool, err error) {
	rows, err := tx.q.JobInsert(ctx, dbgen.JobInsertParams{
		ID: job.ID, Owner: job.Owner, Configured: job.Configured, Spec: job.Spec, Name: job.Spec.Name, Unattended: job.Spec.MadeBy != "",
		PausedBecause: job.PausedBecause, NextAt: job.NextAt, UpcomingAt: job.Upcoming(), Zone: job.Zone, CreatedAt: job.CreatedAt,
	})
	if err != nil {
		return false, fmt.Errorf("add job %s: %w", job.ID, err)
	}
	if rows == 0 || job.Upcoming() == nil {
		return rows > 0, nil
	}
	return true, tx.WakeJob(ctx, job)
}

// CountUnfinishedJobs counts an owner's jobs outside the config, and of those the ones that
// unattended runs made. Other transactions that count them wait until this one ends.
func (tx *Tx) CountUnfinishedJobs(ctx context.Context, owner string) (total, unattended int, err error) {
	if err := tx.q.JobLockOwner(ctx, owner); err != nil {
		return 0, 0, fmt.Errorf("lock the jobs of %s: %w", owner, err)
	}
	counts, err := tx.q.JobCountUnfinished(ctx, owner)
	return int(counts.Total), int(counts.Unattended), err
}

// LockJob locks a job and its firings until the transaction ends, and adds one to its revision.
func (tx *Tx) LockJob(ctx context.Context, id string) (domain.Job, error) {
	row, err := tx.q.JobLock(ctx, id)
	return jobOrError(id, row, err)
}

// SaveJob writes back a job that the transaction has locked.
func (tx *Tx) SaveJob(ctx context.Context, job domain.Job) error {
	err := tx.q.JobSave(ctx, dbgen.JobSaveParams{
		ID: job.ID, Spec: job.Spec, Name: job.Spec.Name, PausedBecause: job.PausedBecause, NextAt: job.NextAt, UpcomingAt: job.Upcoming(),
		Zone: job.Zone, Failures: job.Failures, Removed: job.Removed, UpdatedAt: job.UpdatedAt,
	})
	if err != nil {
		return fmt.Errorf("save job %s: %w", job.ID, err)
	}
	return nil
}

// WakeJob promises that the job's workflow reads the row again, and is started if it is not running.
func (tx *Tx) WakeJob(ctx context.Context, job domain.Job) error {
	return tx.StartWorkflow(ctx, Start{WorkflowID: job.WorkflowID(), Workflow: domain.WorkflowJob, Input: domain.JobInput{Job: job.ID}, Wake: true})
}

// WakeOverdueJobs wakes the jobs whose work has waited for longer than patience, each at most once in an interval.
func (tx *Tx) WakeOverdueJobs(ctx context.Context, now time.Time, patience, interval time.Duration) error {
	rows, err := tx.q.JobClaimOverdue(ctx, now, now.Add(-interval), now.Add(-patience))
	if err != nil {
		return fmt.Errorf("look for overdue jobs: %w", err)
	}
	for _, row := range rows {
		if err := tx.WakeJob(ctx, jobOf(row)); err != nil {
			return err
		}
	}
	return nil
}
