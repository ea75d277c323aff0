package db

import (
	"context"
	"fmt"
	"strconv"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// RoundKey is the step key for what happens once in each round of a call.
func RoundKey(ref domain.CallRef) string {
	return fmt.Sprintf("%d/%d/%d", ref.Step, ref.Call, ref.Round)
}

// CallKey is the step key for what happens once in a call, whichever round leads to it.
func CallKey(ref domain.CallRef) string { return fmt.Sprintf("%d/%d", ref.Step, ref.Call) }

// ModelReply returns the reply committed for a model step, if there is one.
func (r Reader) ModelReply(ctx context.Context, ref domain.StepRef) (Recorded[domain.ModelReply], bool, error) {
	return Lookup[domain.ModelReply](ctx, r, ref.Run, domain.StepModelReply, strconv.Itoa(ref.Step))
}

// RecordModelReply commits a reply under its step, unless one is already there,
// and returns whichever stands.
func (r *RunTx) RecordModelReply(ctx context.Context, reply domain.ModelReply) (Recorded[domain.ModelReply], error) {
	first, found, err := r.ModelReply(ctx, domain.StepRef{Run: r.row.ID, Step: reply.Step})
	if err != nil || found {
		return first, err
	}
	step, err := r.Append(ctx, NewStep{Type: domain.StepModelReply, Key: strconv.Itoa(reply.Step), Data: reply, Audience: domain.Everyone})
	return Recorded[domain.ModelReply]{Seq: step.Seq, Data: reply}, err
}

// Call is a tool call as the tape has it.
type Call struct {
	Ref domain.CallRef
	Run domain.Run
	domain.ToolCall
	// ResultSeq is the step that holds the call's result, or 0 while it has none.
	ResultSeq int
	// Rewritten is true when a hook has replaced the model's arguments.
	Rewritten bool
}

// Settled returns what the turn does next if the call needs no more work.
func (c Call) Settled() (domain.Progress, bool) {
	if c.Run.State.Closed() {
		return domain.Ended(c.Run), true
	}
	return domain.Progress{Run: c.Run.ID, Next: domain.MoveDone, Seq: c.ResultSeq}, c.ResultSeq != 0
}

// LoadCall returns the call that ref points at.
func (r Reader) LoadCall(ctx context.Context, ref domain.CallRef) (Call, error) {
	run, err := r.LoadRun(ctx, ref.Run)
	if err != nil {
		return Call{}, err
	}
	reply, _, err := r.ModelReply(ctx, domain.StepRef{Run: ref.Run, Step: ref.Step})
	if err != nil {
		return Call{}, err
	}
	calls := reply.Data.Message.Calls()
	if ref.Call < 0 || ref.Call >= len(calls) {
		return Call{}, domain.Errorf(domain.NotFound, "Run %s has no call %d in step %d.", ref.Run, ref.Call, ref.Step)
	}
	resultSeq, rewrite, err := r.callSteps(ctx, ref)
	call := Call{Ref: ref, Run: run, ToolCall: calls[ref.Call], ResultSeq: resultSeq, Rewritten: rewrite.Arguments != nil}
	if call.Rewritten {
		call.Arguments = rewrite.Arguments
	}
	return call, err
}

// callSteps returns zero values for a call with no result, or no rewrite.
func (r Reader) callSteps(ctx context.Context, ref domain.CallRef) (resultSeq int, rewrite domain.Rewrite, err error) {
	rows, err := r.q.CallSteps(ctx, ref.Run, CallKey(ref))
	if err != nil {
		return 0, rewrite, fmt.Errorf("look up call %s: %w", ref.EffectID(), err)
	}
	for _, row := range rows {
		if row.Type == domain.StepToolResult {
			resultSeq = row.Seq
		} else {
			rewrite, err = domain.DataOf[domain.Rewrite](stepOf(dbgen.StepListRow(row)))
		}
	}
	return resultSeq, rewrite, err
}

// Result is what to tell the model about a call.
type Result struct {
	Text    string
	IsError bool
	Labels  []domain.Label
	Data    map[string]any
	Media   []domain.Media
}

// RecordResult gives a call its one result, and returns what the turn does next.
// If the call has a result already, that one stands.
func (r *RunTx) RecordResult(ctx context.Context, ref domain.CallRef, call domain.ToolCall, result Result) (domain.Progress, error) {
	done := domain.Progress{Run: ref.Run, Next: domain.MoveDone}
	first, rewrite, err := r.callSteps(ctx, ref)
	if err != nil || first != 0 {
		done.Seq = first
		return done, err
	}
	result.Text = rewrite.Notice() + result.Text
	message := domain.TextMessage(domain.RoleTool, result.Text)
	message.CallID, message.Tool, message.IsError = call.ID, call.Name, result.IsError
	files, err := r.attachToResult(ctx, ref, result.Media)
	if err != nil {
		return done, err
	}
	message.Parts = append(message.Parts, files...)
	step, err := r.Append(ctx, NewStep{
		Type: domain.StepToolResult, Key: CallKey(ref), Audience: domain.Everyone, Labels: result.Labels,
		Data: domain.ToolResult{Call: ref, Message: message, Labels: result.Labels, Data: result.Data},
	})
	done.Seq = step.Seq
	return done, err
}

// Advance runs work on the locked run and returns its progress. For a closed
// run it skips work and returns the end.
func (s *Store) Advance(ctx context.Context, id domain.RunID, work func(*RunTx) (domain.Progress, error)) (domain.Progress, error) {
	var progress domain.Progress
	err := s.InRun(ctx, id, func(run *RunTx) (err error) {
		if !run.row.State.Closed() {
			progress, err = work(run)
		}
		if run.row.State.Closed() {
			progress = domain.Ended(run.Run())
			progress.Seq = run.Head()
		}
		return err
	})
	return progress, err
}

// Refuse answers a call with an error instead of running it. It is too late for
// that once another attempt has claimed the effect, which must then be seen through.
func (s *Store) Refuse(ctx context.Context, call Call, reason string) (domain.Progress, error) {
	return s.Advance(ctx, call.Ref.Run, func(run *RunTx) (domain.Progress, error) {
		if _, claimed, err := run.Effect(ctx, call.Ref); err != nil || claimed {
			return domain.Progress{Run: call.Ref.Run, Next: domain.MoveRun}, err
		}
		return run.RecordResult(ctx, call.Ref, call.ToolCall, Result{Text: reason, IsError: true})
	})
}

// Classified returns what the guard was shown in this round of a call.
func (r Reader) Classified(ctx context.Context, ref domain.CallRef) (domain.Classified, error) {
	step, found, err := Lookup[domain.Classified](ctx, r, ref.Run, domain.StepClassified, RoundKey(ref))
	if err == nil && !found {
		err = fmt.Errorf("call %s has not been classified", ref.EffectID())
	}
	return step.Data, err
}
