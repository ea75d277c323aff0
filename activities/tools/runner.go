package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const (
	// MaxResultBytes bounds what one call shows the model.
	MaxResultBytes = 100 << 10
	// maxRounds bounds how often a call whose target keeps changing goes back to the guard.
	maxRounds = 5
	// recordAgainAfter is the pause between tries at storing a result while the database is away.
	recordAgainAfter = 250 * time.Millisecond
)

// ErrGuardAgain sends a call back to the guard, because its verdict no longer holds.
var ErrGuardAgain = errors.New("the call must go through the guard again")

// Gate is the guard's last word, just before an effect.
type Gate interface {
	// Survey brings a classification up to date for Admit. It may be slow, so no lock is held.
	Survey(ctx context.Context, run domain.Run, classified domain.Classified) (domain.Classified, error)
	// Admit runs in the transaction that claims the effect. It returns nil only
	// if this round of the call has leave, ErrGuardAgain if it must be judged
	// anew, and a domain error to refuse it.
	Admit(ctx context.Context, run *db.RunTx, classified domain.Classified) error
	// Labels returns the provenance of a call's result, given the files that it showed.
	Labels(classified domain.Classified, read []string) []domain.Label
}

// Runner is the activity that carries out tool calls.
type Runner struct {
	Store    *db.Store
	Tools    *Registry
	Gate     Gate
	Scrubber *redact.Scrubber
	// Custody resolves credentials, and knows what a conversation has used. Without it no call gets any.
	Custody Custody
	// Review, if set, returns the text of a result as the model may read it.
	Review func(ctx context.Context, call db.Call, text string, isError bool) (string, error)
}

// job is one attempt at one call.
type job struct {
	*Runner
	call       db.Call
	classified domain.Classified
}

// RunTool carries out a call that the guard has passed. It is safe to repeat:
// one attempt claims the effect, and a later one does only what the tool's Retry allows.
func (r *Runner) RunTool(ctx context.Context, ref domain.CallRef) (domain.Progress, error) {
	call, err := r.Store.LoadCall(ctx, ref)
	if err != nil {
		return domain.Progress{}, err
	}
	j := &job{Runner: r, call: call}
	effect, claimed, err := r.Store.Effect(ctx, ref)
	if err != nil {
		return domain.Progress{}, err
	}
	if progress, settled := call.Settled(); settled {
		if claimed && effect.Outcome == "" {
			err = j.abandon(ctx, effect)
		}
		return progress, err
	}
	r.Tools.AwaitTool(ctx, call.Name)
	if claimed {
		return j.resume(ctx, effect)
	}
	if j.classified, err = r.Store.Classified(ctx, ref); err != nil {
		return domain.Progress{}, err
	}
	progress, err := j.start(ctx)
	switch {
	case errors.Is(err, ErrGuardAgain):
		return j.guardAgain(ctx)
	case isPlain(err):
		return r.Store.Refuse(ctx, call, r.Scrubber.String(domain.MessageOf(err)))
	}
	return progress, err
}

func (j *job) start(ctx context.Context) (domain.Progress, error) {
	tool, err := j.Tools.Find(j.call.Run, j.call.Name)
	if err != nil {
		return domain.Progress{}, err
	}
	action := j.classified.Action
	effect := domain.Effect{ID: j.call.Ref.EffectID(), Tool: action.Tool, CallHash: action.Hash()}
	secrets, err := j.secrets(ctx)
	if err != nil {
		return domain.Progress{}, err
	}
	if placed, ok := tool.(Placed); ok {
		if effect.Place, err = placed.Place(ctx, j.call.Run, action); err != nil {
			return domain.Progress{}, err
		}
	}
	if j.classified, err = j.Gate.Survey(ctx, j.call.Run, j.classified); err != nil {
		return domain.Progress{}, err
	}
	// Checked last, since preparing a place can take minutes.
	now, err := j.Tools.Describe(ctx, j.call.Run, j.call.ToolCall)
	if err != nil {
		return domain.Progress{}, err
	}
	if now.Hash() != effect.CallHash {
		return domain.Progress{}, ErrGuardAgain
	}
	effect.ClaimedAt = time.Now()
	progress, err := j.Store.Advance(ctx, j.call.Run.ID, func(run *db.RunTx) (domain.Progress, error) {
		return domain.Progress{}, j.claim(ctx, run, effect)
	})
	if err != nil || progress.Next == domain.MoveEnd {
		return progress, err
	}
	return j.perform(ctx, tool, Call{Effect: effect, Secrets: secrets})
}

func (j *job) claim(ctx context.Context, run *db.RunTx, effect domain.Effect) error {
	// An attempt that was given up for dead may have answered the call meanwhile.
	if call, err := run.LoadCall(ctx, j.call.Ref); err != nil || call.ResultSeq != 0 {
		return errors.Join(err, fmt.Errorf("effect %s is no longer open", effect.ID))
	}
	if err := j.Gate.Admit(ctx, run, j.classified); err != nil {
		return err
	}
	first, err := run.ClaimEffect(ctx, effect, j.call.ToolCall)
	if err == nil && !first {
		return fmt.Errorf("another attempt claimed effect %s", effect.ID)
	}
	if err != nil {
		return err
	}
	// The labels count from now, since even a stopped command can leave data behind.
	return run.AddLabels(ctx, j.Gate.Labels(j.classified, nil))
}

func (j *job) resume(ctx context.Context, effect domain.Effect) (domain.Progress, error) {
	if err := j.recallClaimed(ctx, effect); err != nil {
		return domain.Progress{}, err
	}
	tool, err := j.Tools.Find(j.call.Run, j.call.Name)
	if err != nil || retryOf(tool, j.classified.Action) == OnceOnly {
		return j.finishUnknown(ctx, effect)
	}
	secrets, err := j.secrets(ctx)
	if isPlain(err) {
		return j.finishUnknown(ctx, effect, "Its output is withheld, since it cannot be checked for credentials.", domain.MessageOf(err))
	}
	if err != nil {
		return domain.Progress{}, err
	}
	return j.perform(ctx, tool, Call{Effect: effect, Secrets: secrets, Resumed: true})
}

// recallClaimed finds the round that made the claim. After a workflow reset, or
// when two attempts overlapped, that is not the round the workflow is in.
func (j *job) recallClaimed(ctx context.Context, effect domain.Effect) (err error) {
	ref := j.call.Ref
	for ref.Round = 0; ; ref.Round++ {
		if j.classified, err = j.Store.Classified(ctx, ref); err != nil || j.classified.Action.Hash() == effect.CallHash {
			return err
		}
	}
}

func (j *job) perform(ctx context.Context, tool Tool, call Call) (domain.Progress, error) {
	call.Ref, call.Run, call.Action = j.call.Ref, j.call.Run, j.classified.Action
	result, err := tool.Run(ctx, call)
	switch {
	case err != nil && ctx.Err() != nil:
		// However the tool words it, being interrupted is no result: the effect may be under way.
		return domain.Progress{}, err
	case errors.Is(err, ErrOutcomeUnknown) && isPlain(err):
		return j.finishUnknown(ctx, call.Effect, domain.MessageOf(err))
	case errors.Is(err, ErrOutcomeUnknown):
		return j.finishUnknown(ctx, call.Effect)
	case isPlain(err):
		result = Result{Text: domain.MessageOf(err), IsError: true}
	case err != nil:
		return domain.Progress{}, err
	case result.Park > 0:
		return domain.Progress{Run: call.Run.ID, Next: domain.MovePark, Wait: result.Park, Children: result.Children, Alongside: result.Alongside}, nil
	}
	if result.Text, err = j.screen(context.WithoutCancel(ctx), tool, call, result); err != nil {
		return domain.Progress{}, err
	}
	if j.Review != nil {
		// Like finish, it outlives a stop.
		if result.Text, err = j.Review(context.WithoutCancel(ctx), j.call, result.Text, result.IsError); err != nil {
			return domain.Progress{}, err
		}
	}
	return j.finish(ctx, call.Effect, domain.OutcomeDone, result)
}

func (j *job) finishUnknown(ctx context.Context, effect domain.Effect, notes ...string) (domain.Progress, error) {
	if err := j.stop(ctx, effect); err != nil {
		return domain.Progress{}, err
	}
	notes = append([]string{"Outcome unknown: this call was interrupted " +
		"and may or may not have taken effect. It was not run again. Do not repeat it without checking or asking the user."}, notes...)
	return j.finish(ctx, effect, domain.OutcomeUnknown, Result{IsError: true, Text: strings.Join(notes, " ")})
}

// finish outlives a stop, a shutdown or a restart of the database: what has happened must get onto the tape.
func (j *job) finish(ctx context.Context, effect domain.Effect, outcome domain.Outcome, result Result) (domain.Progress, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	var progress domain.Progress
	record := func(run *db.RunTx) (err error) {
		if err := run.FinishEffect(ctx, effect.ID, outcome); err != nil {
			return err
		}
		progress, err = run.RecordResult(ctx, j.call.Ref, j.call.ToolCall, db.Result{
			Text:    domain.Clip(j.Scrubber.String(domain.CleanText(result.Text)), MaxResultBytes),
			IsError: result.IsError, Data: result.Data, Media: result.Media, Labels: slices.Concat(j.Gate.Labels(j.classified, result.Read), result.Labels),
		})
		if progress.Children = result.Children; err == nil && result.Closing != "" {
			err = run.AnswerEarly(ctx, j.Scrubber.String(result.Closing))
		}
		return err
	}
	for {
		err := j.Store.InRun(ctx, j.call.Run.ID, record)
		if err == nil || !db.IsOutage(err) {
			return progress, err
		}
		select {
		case <-time.After(recordAgainAfter):
		case <-ctx.Done():
			return progress, err
		}
	}
}

// abandon ends an effect whose run has closed.
func (j *job) abandon(ctx context.Context, effect domain.Effect) error {
	if err := j.stop(ctx, effect); err != nil {
		return err
	}
	return j.Store.InRun(ctx, j.call.Run.ID, func(run *db.RunTx) error {
		return run.FinishEffect(ctx, effect.ID, domain.OutcomeStopped)
	})
}

func (j *job) stop(ctx context.Context, effect domain.Effect) error {
	tool, _ := j.Tools.Find(j.call.Run, effect.Tool)
	if placed, ok := tool.(Placed); ok {
		return placed.Stop(ctx, effect)
	}
	return nil
}

func (j *job) guardAgain(ctx context.Context) (domain.Progress, error) {
	if j.call.Ref.Round+1 >= maxRounds {
		return j.Store.Refuse(ctx, j.call, "Not run: what this call would do kept changing while it was being checked.")
	}
	return domain.Progress{Run: j.call.Run.ID, Next: domain.MoveClassify}, nil
}

func isPlain(err error) bool { return err != nil && domain.CodeOf(err) != domain.Internal }
