package intake

import (
	"cmp"
	"context"
	"errors"

	"holdfast/db"
	"holdfast/internal/domain"
)

// Fork queues one of who's finished turns again in a new conversation, from a model step on.
// The fork keeps the original's limits, and delivers nowhere. A repeated key gives the first fork.
func (in *Intake) Fork(ctx context.Context, who domain.Principal, id domain.RunID, asked domain.NewFork, key string) (domain.Run, error) {
	if err := CheckName("idempotency key", key); err != nil {
		return domain.Run{}, err
	}
	original, err := in.store.FindRun(ctx, who, id)
	if err != nil {
		return domain.Run{}, db.ExplainOutage(err)
	}
	sub := forkOf(original, asked)
	if key != "" {
		sub.Key = "fork:" + string(id) + ":" + key
	}
	if in.Route != nil {
		if err := in.Route(who, &sub); err != nil {
			return domain.Run{}, err
		}
	}
	var fork domain.Run
	err = in.store.Tx(ctx, func(tx *db.Tx) error {
		run, err := createFork(ctx, tx, who, id, sub)
		if err == nil {
			fork = run.Run()
		}
		return err
	})
	if errors.Is(err, db.ErrDuplicate) {
		fork, err = in.store.FindRunByKey(ctx, who, sub.Source, sub.Key)
	}
	return fork, db.ExplainOutage(err)
}

func forkOf(original domain.Run, asked domain.NewFork) Submission {
	const nameLength = 12
	id, was := domain.NewID(), original.Options
	sub := Submission{
		Conversation: domain.AgentConversation(original.Agent(), "fork-"+id[len(id)-nameLength:]), Origin: original.Origin,
		Options: domain.RunOptions{
			Fork: &domain.Fork{Of: original.ID, At: asked.At}, Model: cmp.Or(asked.Model, was.Model), Thinking: was.Thinking,
			Agent: original.Agent(), Tools: was.Tools, NoPrivateMemory: was.NoPrivateMemory, Skill: was.Skill, SourceTitle: was.SourceTitle,
		},
	}
	// Policies still see the automation, but the fork is none of its firings and has none of its grants.
	if sub.Options.FirstSource, _ = original.Began(); sub.Options.FirstSource != "" {
		sub.Source = "fork:" + sub.Options.FirstSource
	}
	return sub
}

func createFork(ctx context.Context, tx *db.Tx, who domain.Principal, id domain.RunID, sub Submission) (*db.RunTx, error) {
	// The lock keeps the original from being erased halfway.
	locked, err := tx.LockRun(ctx, id)
	if err != nil {
		return nil, err
	}
	original, fork := locked.Run(), *sub.Options.Fork
	received, err := forkable(ctx, tx.Reader, who, original, fork.At)
	if err != nil {
		return nil, err
	}
	run, err := tx.CreateFork(ctx, who, original, db.NewRun{
		Conversation: sub.Conversation, Kind: domain.KindTurn, Origin: sub.Origin, Source: sub.Source, Key: sub.Key, Options: sub.Options,
	})
	if err != nil {
		return nil, err
	}
	if err := carrySettings(ctx, tx, original, sub); err != nil {
		return nil, err
	}
	if _, err := run.Enqueue(ctx); err != nil {
		return nil, err
	}
	received.WaitingFor = ""
	if _, err := run.Append(ctx, db.NewStep{Type: domain.StepReceived, Audience: domain.Everyone, Labels: received.Labels, Data: received}); err != nil {
		return nil, err
	}
	// Only a run that has begun retraces its tape.
	if err := run.Begin(ctx); err != nil {
		return nil, err
	}
	return run, run.CopySteps(ctx, fork)
}

func carrySettings(ctx context.Context, tx *db.Tx, original domain.Run, sub Submission) error {
	was, err := tx.Settings(ctx, original.Owner, original.Conversation)
	if err != nil {
		return err
	}
	_, err = tx.ChangeSettings(ctx, original.Owner, sub.Conversation, func(settings *domain.Settings) error {
		settings.Model, settings.Thinking = cmp.Or(sub.Options.Model, was.Model), was.Thinking
		return nil
	})
	return err
}

// forkable returns the run's message, or why the run cannot be forked at a step.
func forkable(ctx context.Context, reader db.Reader, who domain.Principal, run domain.Run, at int) (none domain.Received, err error) {
	switch {
	case run.By().Role == "":
		return none, errNoAccess
	case run.Kind != domain.KindTurn || run.Options.Direct || run.Options.Compact || run.Author != who.ID:
		return none, domain.Errorf(domain.Invalid, "Only a turn in which a model answered for you can be forked.")
	case run.Options.Lineage != nil:
		return none, domain.Errorf(domain.Invalid, "This run was delegated. Fork the one that began the work, %s.", run.Root())
	case !run.State.Closed():
		return none, domain.Errorf(domain.Conflict, "This run has not ended. Wait for it, or stop it first.")
	case run.StartedAt == nil:
		// A hook may have refused its message, which a fork must not get round.
		return none, domain.Errorf(domain.Conflict, "This run never started, so it has no step to fork at. Send its message again.")
	}
	received, err := db.StepsOf[domain.Received](ctx, reader, run.ID, domain.StepReceived)
	if err != nil {
		return none, err
	}
	if len(received) == 0 {
		return none, domain.Errorf(domain.Conflict, "This run has been erased.")
	}
	replies, err := db.StepsOf[domain.ModelReply](ctx, reader, run.ID, domain.StepModelReply)
	last := 1
	for _, reply := range replies {
		if len(reply.Message.Calls()) > 0 {
			last = reply.Step + 1
		}
	}
	if err == nil && (at < 1 || at > last) {
		err = domain.Errorf(domain.Invalid, "This run can be forked at a model step from 1 to %d, and not at %d.", last, at)
	}
	return received[0], err
}
