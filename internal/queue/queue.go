// Package queue turns committed rows into workflow starts and signals. It acts
// on each commit at once, and its sweeper makes up for whatever was missed.
package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	backlog = 4096
	// Automations have a narrow lane of their own, so that a burst of them never delays a person.
	chatWorkers       = 8
	automationWorkers = 4
	callTimeout       = 10 * time.Second
	// taskTimeout is how long a turn stalls when a process dies in the middle of a workflow task.
	taskTimeout = 3 * time.Second
	// maxAttribute is the characters that a keyword search attribute holds.
	maxAttribute = 255
)

type task func(context.Context) error

// Options is what a queue works with.
type Options struct {
	Store *db.Store
	// Client must be the local worker's own, or workflows cannot start eagerly.
	Client    client.Client
	Namespace string
	Logger    *slog.Logger
	// SoleWorker says that no other process has a worker, so that whatever was
	// under way before this one began is dead and can be retried at once.
	SoleWorker bool
	// SweepsElsewhere leaves Sweep to the caller, so that one of several processes does it.
	SweepsElsewhere bool
}

// Queue is safe for concurrent use.
type Queue struct {
	Options
	began       time.Time
	chats       chan task
	automations chan task
	upkeep      chan task
	// pacing maps the runs that the automations' lane waits for to the channels that end those waits.
	pacing sync.Map
}

// New returns a queue that listens to the store. Call it before the worker starts.
func New(options Options) *Queue {
	q := &Queue{
		Options: options, began: time.Now(),
		chats: make(chan task, backlog), automations: make(chan task, backlog), upkeep: make(chan task, backlog),
	}
	q.Store.OnCommit(q.hear)
	return q
}

// Run works until the context ends.
func (q *Queue) Run(ctx context.Context) {
	var workers sync.WaitGroup
	for range chatWorkers {
		workers.Go(func() { q.work(ctx, q.chats) })
	}
	for range automationWorkers {
		workers.Go(func() { q.work(ctx, q.automations) })
		workers.Go(func() { q.work(ctx, q.upkeep) })
	}
	workers.Go(func() { q.retryInterrupted(ctx) })
	if !q.SweepsElsewhere {
		q.Sweep(ctx)
	}
	workers.Wait()
}

func (q *Queue) hear(commit db.Commit) {
	for _, event := range commit.Events {
		q.notePace(event.Run)
	}
	for _, run := range commit.Released {
		start := func(ctx context.Context) error { return q.start(ctx, run) }
		switch {
		case run.Options.Lineage != nil:
			// Its parent's workflow starts it as a child. Failing that, the sweeper does.
		case run.Source == "":
			offer(q.chats, start)
		default:
			offer(q.automations, q.paced(run.ID, start))
		}
	}
	for _, start := range commit.Starts {
		offer(q.upkeep, func(ctx context.Context) error { return q.startOther(ctx, start) })
	}
	for _, wake := range commit.Wakes {
		offer(q.chats, func(ctx context.Context) error { return q.wake(ctx, wake) })
	}
}

// offer leaves to the sweeper what a full lane cannot take.
func offer(lane chan<- task, next task) {
	select {
	case lane <- next:
	default:
	}
}

func (q *Queue) work(ctx context.Context, lane <-chan task) {
	for {
		select {
		case next := <-lane:
			q.try(ctx, next)
		case <-ctx.Done():
			return
		}
	}
}

func (q *Queue) try(ctx context.Context, next task) {
	bounded, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := next(bounded); err != nil && ctx.Err() == nil {
		q.Logger.Warn("left for the next sweep", "error", err)
	}
}

// start is safe to repeat: Temporal refuses a second workflow with the run's id.
func (q *Queue) start(ctx context.Context, run domain.Run) error {
	keyword := func(name, value string) temporal.SearchAttributeUpdate {
		return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
	}
	_, err := q.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: run.WorkflowID(), TaskQueue: domain.TaskQueue, EnableEagerStart: true, WorkflowTaskTimeout: taskTimeout,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		TypedSearchAttributes: temporal.NewSearchAttributes(
			keyword(domain.AttributeConversation, domain.FirstRunes(run.Conversation, maxAttribute)),
			keyword(domain.AttributeOrigin, string(run.Origin)),
			keyword(domain.AttributePrincipal, run.Author),
			keyword(domain.AttributeState, string(domain.RunRunning)),
		),
	}, domain.WorkflowTurn, domain.TurnInput{Run: run.ID})
	if err != nil {
		return fmt.Errorf("start the workflow of run %s: %w", run.ID, err)
	}
	return nil
}

func (q *Queue) startOther(ctx context.Context, start db.Start) error {
	options := client.StartWorkflowOptions{ID: start.WorkflowID, TaskQueue: domain.TaskQueue, WorkflowTaskTimeout: taskTimeout}
	var err error
	if start.Wake {
		_, err = q.Client.SignalWithStartWorkflow(ctx, start.WorkflowID, domain.SignalWake, nil, options, start.Workflow, start.Input)
	} else {
		options.EnableEagerStart, options.WorkflowIDReusePolicy = true, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE
		if start.Again {
			options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
		}
		_, err = q.Client.ExecuteWorkflow(ctx, options, start.Workflow, start.Input)
	}
	if err != nil {
		return fmt.Errorf("start workflow %s: %w", start.WorkflowID, err)
	}
	return q.Store.ConfirmStart(ctx, start)
}

func (q *Queue) wake(ctx context.Context, wake db.Wake) error {
	err := q.Client.SignalWorkflow(ctx, wake.Run.WorkflowID(), "", domain.SignalWake, nil)
	if err != nil && !isNotFound(err) {
		return fmt.Errorf("wake run %s: %w", wake.Run.ID, err)
	}
	// The predecessor may have died after it parked the run but before its activity returned.
	if wake.Run.CreatedAt.Before(q.began) {
		q.try(ctx, func(ctx context.Context) error { return q.reconcile(ctx, wake.Run) })
	}
	return q.Store.ConfirmWake(ctx, wake)
}

func isNotFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
