package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	// windDown is how long Purge waits for the calls of stopped runs to end.
	windDown     = 5 * time.Second
	windDownPoll = 250 * time.Millisecond
)

// OnPurge adds something for Purge to remove with each conversation. Call it before the journal is shared.
func (j *Journal) OnPurge(forget func(conversationID string) error) {
	j.forgetters = append(j.forgetters, forget)
}

// Purge erases the closed runs of who's conversation, also from before a reset, kills
// its background jobs and removes its scratch folders. Stop it first. It is safe to repeat.
func (j *Journal) Purge(ctx context.Context, who domain.Principal, name string) (domain.Erased, error) {
	now := time.Now()
	request := domain.EraseRequest{Conversation: name, Before: &now}
	// An empty name would match every conversation.
	if name == "" {
		return domain.Erased{}, domain.Errorf(domain.Invalid, "Name the conversation to delete.")
	}
	ids, err := j.conversationIDs(ctx, who, name)
	if err != nil {
		return domain.Erased{}, err
	}
	for id := range ids {
		if err := j.killBackgroundJobs(ctx, who, id); err != nil {
			return domain.Erased{}, err
		}
	}
	erased, err := j.eraseOnceIdle(ctx, who, request)
	if err != nil {
		return erased, err
	}
	for id := range ids {
		err = errors.Join(err, os.RemoveAll(j.home.Scratch(id)))
		for _, forget := range j.forgetters {
			err = errors.Join(err, forget(id))
		}
	}
	if err != nil {
		return erased, fmt.Errorf("%w: %w", domain.Errorf(domain.Conflict,
			"The history is erased, but some of the conversation's files in the home could not be removed. Check their permissions, and repeat this."), err)
	}
	return erased, nil
}

func (j *Journal) eraseOnceIdle(ctx context.Context, who domain.Principal, request domain.EraseRequest) (total domain.Erased, _ error) {
	for giveUp := time.Now().Add(windDown); ; {
		erased, err := j.Erase(ctx, who, request)
		total = domain.Erased{Runs: total.Runs + erased.Runs, Busy: erased.Busy}
		if err != nil || total.Busy == 0 || time.Now().After(giveUp) {
			return total, err
		}
		if err := sleep.For(ctx, windDownPoll); err != nil {
			return total, err
		}
	}
}

// conversationIDs returns each id under which the name has had a turn.
func (j *Journal) conversationIDs(ctx context.Context, who domain.Principal, name string) (map[string]bool, error) {
	ids := map[string]bool{}
	for paging := (db.Paging{Limit: db.MaxPageSize}); ; {
		page, err := j.store.Runs(ctx, who, db.RunFilter{Conversation: name}, paging)
		if err != nil {
			return nil, fmt.Errorf("list a conversation's runs: %w", err)
		}
		for _, run := range page.Items {
			ids[run.ConversationID] = true
		}
		if paging.Cursor = page.Next; page.Next == "" {
			return ids, nil
		}
	}
}

func (j *Journal) killBackgroundJobs(ctx context.Context, who domain.Principal, conversationID string) error {
	for paging := (db.Paging{Limit: db.MaxPageSize}); ; {
		page, err := j.store.BackgroundJobs(ctx, who, conversationID, paging)
		if err != nil {
			return fmt.Errorf("list a conversation's background jobs: %w", err)
		}
		for _, job := range page.Items {
			if job.EndedAt != nil {
				continue
			}
			if err := j.store.KillBackgroundJob(ctx, job); err != nil {
				return fmt.Errorf("kill background job %s: %w", job.ID, err)
			}
		}
		if paging.Cursor = page.Next; page.Next == "" {
			return nil
		}
	}
}
