package db

import (
	"context"
	"strings"
	"time"

	"holdfast/internal/domain"
)

// Begin marks a pending run as running, and leaves any other as it is.
func (r *RunTx) Begin(ctx context.Context) error {
	if r.row.State != domain.RunPending {
		return nil
	}
	r.row.State, r.row.StartedAt = domain.RunRunning, new(time.Now())
	_, err := r.Append(ctx, NewStep{Type: domain.StepStarted})
	return err
}

// Complete closes a turn whose last model reply is already on the tape.
func (r *RunTx) Complete(ctx context.Context, reply string) error {
	return r.close(ctx, domain.StepCompleted, domain.Ending{State: domain.RunCompleted, Reply: reply})
}

// Answer closes a run with a reply that no model wrote.
func (r *RunTx) Answer(ctx context.Context, reply string) error {
	return r.close(ctx, domain.StepCompleted, domain.Ending{
		State: domain.RunCompleted, Reply: reply, Message: new(domain.TextMessage(domain.RoleAssistant, reply)),
	})
}

// AnswerAside is Answer with a reply that people read and the model never does.
func (r *RunTx) AnswerAside(ctx context.Context, reply string) error {
	return r.closeFor(ctx, domain.People, domain.StepCompleted, domain.Ending{
		State: domain.RunCompleted, Reply: reply, Message: new(domain.TextMessage(domain.RoleAssistant, reply)),
	})
}

// Fail closes the run with an error in plain words.
func (r *RunTx) Fail(ctx context.Context, cause string) error {
	// Whoever reads the error will be tempted to ask again.
	for _, outcome := range []domain.Outcome{domain.OutcomeUnknown, ""} {
		effects, err := r.Effects(ctx, r.row.ID, outcome)
		if err != nil {
			return err
		}
		for _, effect := range effects {
			// Of the calls still open, those without a place are waiting rather than acting.
			if outcome == domain.OutcomeUnknown || effect.Place != "" {
				cause += "\n\n" + effect.UnknownCaveat()
			}
		}
	}
	return r.close(ctx, domain.StepFailed, domain.Ending{
		State: domain.RunFailed, Error: cause, Message: new(domain.TextMessage(domain.RoleAssistant, "[Error] "+cause)),
	})
}

// Cancel closes the run and keeps the text streamed so far. live is the newest
// text that the caller knows of, which may be ahead of what was saved.
func (r *RunTx) Cancel(ctx context.Context, live domain.Partial) error {
	if live.Step == 0 {
		live = r.row.Partial
	}
	if _, committed, err := r.ModelReply(ctx, domain.StepRef{Run: r.row.ID, Step: live.Step}); err != nil {
		return err
	} else if committed {
		live.Text = ""
	}
	// The marker keeps the model from taking up the stopped request with the next message.
	note := strings.TrimSpace(live.Text + "\n\n[Stopped]")
	return r.close(ctx, domain.StepCancelled, domain.Ending{
		State: domain.RunCancelled, Reply: live.Text, Message: new(domain.TextMessage(domain.RoleAssistant, note)),
	})
}

func (r *RunTx) close(ctx context.Context, stepType domain.StepType, ending domain.Ending) error {
	if r.row.Kind == domain.KindCommand || r.row.Options.Compact {
		return r.closeFor(ctx, domain.People, stepType, ending)
	}
	return r.closeFor(ctx, domain.Everyone, stepType, ending)
}

// closeFor leaves the transcript valid, with a result for every call, and passes
// the conversation to its next turn. The first ending is final.
func (r *RunTx) closeFor(ctx context.Context, audience domain.Audience, stepType domain.StepType, ending domain.Ending) error {
	if r.row.State.Closed() {
		return nil
	}
	if ending.State != domain.RunCompleted && r.row.StartedAt != nil {
		r.wake = true
		if err := r.cancelApprovals(ctx); err != nil {
			return err
		}
		if err := r.answerOpenCalls(ctx); err != nil {
			return err
		}
	}
	r.row.State, r.row.EndedAt = ending.State, new(time.Now())
	r.row.Reply, r.row.Error = domain.CleanText(ending.Reply), domain.CleanText(ending.Error)
	step := NewStep{Type: stepType, Data: ending}
	if ending.Message != nil {
		step.Audience = audience
	}
	if _, err := r.Append(ctx, step); err != nil {
		return err
	}
	if r.row.ReleasedAt == nil {
		return nil
	}
	return r.releaseNext(ctx)
}

func (r *RunTx) answerOpenCalls(ctx context.Context) error {
	row, err := r.q.StepGetLast(ctx, r.row.ID, domain.StepModelReply)
	if noRows(err) {
		return nil
	}
	if err != nil {
		return err
	}
	reply, err := domain.DataOf[domain.ModelReply](stepOf(row))
	if err != nil {
		return err
	}
	for index, call := range reply.Message.Calls() {
		ref := domain.CallRef{Run: r.row.ID, Step: reply.Step, Call: index}
		text := "Not run: the turn ended first."
		if _, claimed, err := r.Effect(ctx, ref); err != nil {
			return err
		} else if claimed {
			text = "Outcome unknown: the turn ended while this was running, so it may have taken effect in whole or in part."
		}
		if _, err := r.RecordResult(ctx, ref, call, Result{Text: text, IsError: true}); err != nil {
			return err
		}
	}
	return nil
}
