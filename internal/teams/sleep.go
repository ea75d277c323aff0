package teams

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
)

const (
	// MaxSleep is the furthest off that a continuation may be.
	MaxSleep = 366 * 24 * time.Hour
	// MaxSleeps bounds the continuations that follow from one message, so that none goes on for ever.
	MaxSleeps = 50
	// closingPause is for an alarm that is due before its turn has closed, as after a crash.
	closingPause = time.Second
)

var errConversationGone = domain.Errorf(domain.NotFound, "The conversation has been reset.")

// Sleep promises that the call's conversation gets another turn at a time. It is safe to repeat.
func (s *Service) Sleep(ctx context.Context, call domain.CallRef, until time.Time) error {
	id := domain.ShortID(call.EffectID())
	return s.inOpenRun(ctx, call.Run, func(run *db.RunTx) error {
		// An earlier attempt's promise stands, whatever has been spent since.
		if _, err := run.LoadSleep(ctx, id); domain.CodeOf(err) != domain.NotFound {
			return err
		}
		children, err := run.Children(ctx, call.Run)
		if err != nil {
			return err
		}
		effects, err := run.Effects(ctx, call.Run, "")
		if err != nil {
			return err
		}
		if len(children) > 0 && slices.ContainsFunc(effects, func(effect domain.Effect) bool { return effect.ID != call.EffectID() }) {
			return domain.Errorf(domain.Conflict, "Not asleep: a long sleep ends the turn, and tasks that you delegated have yet to report. Call sleep again after their results.")
		}
		// A turn's first step is never refused for its cost, so a turn that only sleeps again must be stopped here.
		if err := s.checkBudget(ctx, run, "Not asleep"); err != nil {
			return err
		}
		return run.AddSleep(ctx, id, call, until)
	})
}

// CancelSleep withdraws one of who's continuations.
func (s *Service) CancelSleep(ctx context.Context, who domain.Principal, id string) (sleep domain.Sleep, err error) {
	err = s.Store.Tx(ctx, func(tx *db.Tx) (err error) {
		sleep, err = tx.EndSleep(ctx, who, id)
		return err
	})
	return sleep, err
}

// RingAlarm is the alarm's activity. It is safe to repeat: a run ends once, and a continuation commits with the removal of its row.
func (s *Service) RingAlarm(ctx context.Context, in domain.AlarmInput) (progress domain.AlarmProgress, err error) {
	run, err := s.Store.LoadRun(ctx, in.Run)
	if err != nil {
		return progress, err
	}
	if in.Call == nil {
		_, progress.Wait, err = s.enforceDeadline(ctx, run)
		return progress, err
	}
	sleep, err := s.Store.LoadSleep(ctx, domain.ShortID(in.Call.EffectID()))
	switch left := time.Until(sleep.WakeAt); {
	case err != nil:
	case left > 0:
		progress.Wait = max(left, shortestWait)
	case !run.State.Closed():
		progress.Wait = closingPause
	default:
		if run.State == domain.RunCompleted {
			err = s.carryOn(ctx, run, *in.Call, sleep)
		}
		// What is left was stopped, reset or is a suspended user's.
		if code := domain.CodeOf(err); err == nil || code == domain.NotFound || code == domain.Forbidden {
			_, err = s.CancelSleep(ctx, ownerOf(run), sleep.ID)
		}
	}
	if domain.CodeOf(err) == domain.NotFound {
		return progress, nil
	}
	return progress, err
}

// carryOn queues the turn that follows a sleep, with the rights of the turn that slept.
func (s *Service) carryOn(ctx context.Context, slept domain.Run, ref domain.CallRef, sleep domain.Sleep) error {
	var asked struct{ Note string }
	call, err := s.Store.LoadCall(ctx, ref)
	if err == nil {
		err = json.Unmarshal(call.Arguments, &asked)
	}
	if err != nil && domain.CodeOf(err) != domain.NotFound { // An erased run has no note.
		return err
	}
	labels, err := s.Store.Labels(ctx, slept.ConversationID)
	if err != nil {
		return err
	}
	sub := intake.Submission{
		Conversation: slept.Conversation, Origin: slept.Origin, Key: "sleep-" + sleep.ID, Labels: labels,
		Message: fmt.Sprintf("[From Holdfast, not the user: your sleep is over, so carry on. Your note was: %q]", asked.Note),
		Also: func(next *db.RunTx) error {
			_, err := next.EndSleep(ctx, ownerOf(slept), sleep.ID)
			if next.Run().ConversationID != slept.ConversationID {
				return errors.Join(err, errConversationGone)
			}
			return err
		},
	}
	sub.Source, sub.Options = carriedOn(slept)
	_, err = s.Intake.Submit(ctx, ownerOf(slept), sub)
	return err
}

// carriedOn gives a later turn the agent, the rights and the budget of the run whose work it continues.
func carriedOn(run domain.Run) (source string, options domain.RunOptions) {
	options = run.Options
	options.Agent, options.Sleeps, options.Skill = run.Agent(), run.Options.Sleeps+1, ""
	options.FirstTurn = cmp.Or(run.Continues(), run.ID)
	if run.Source == "" {
		return "", options
	}
	// Under the same Source, it would count as one of the job's own firings.
	options.FirstSource, _ = run.Began()
	return "after:" + options.FirstSource, options
}
