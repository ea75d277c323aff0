package db

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

// StepsOf returns the data of a run's steps of one type, in order. Erased ones are left out.
func StepsOf[T any](ctx context.Context, r Reader, run domain.RunID, stepType domain.StepType) ([]T, error) {
	rows, err := r.q.StepListOfTypes(ctx, run, []string{string(stepType)})
	if err != nil {
		return nil, fmt.Errorf("read the %s steps of run %s: %w", stepType, run, err)
	}
	all := make([]T, len(rows))
	for i, row := range rows {
		if all[i], err = domain.DataOf[T](domain.Step{Type: row.Type, Data: row.Data}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// CreateFork adds a run in a new conversation, which has the original's earlier turns and labels.
// The caller must then give it its message, and CopySteps.
func (tx *Tx) CreateFork(ctx context.Context, who domain.Principal, original domain.Run, fork NewRun) (*RunTx, error) {
	err := tx.q.ForkOpenConversation(ctx, dbgen.ForkOpenConversationParams{
		ID: domain.NewID(), Owner: who.ID, Name: fork.Conversation, Number: original.Number, Source: original.ConversationID,
	})
	if err != nil {
		return nil, fmt.Errorf("open the fork's conversation: %w", err)
	}
	run, err := tx.CreateRun(ctx, who, fork)
	if err != nil {
		return nil, err
	}
	return run, tx.q.ForkInsert(ctx, dbgen.ForkInsertParams{
		RunID: run.row.ID, Owner: who.ID, Original: string(original.ID), ConversationID: run.row.ConversationID, Source: original.ConversationID,
	})
}

// CopySteps puts on a fork's tape what its original had when the fork's step began, for the
// workflow to retrace. No trigger hears of the copies, since nothing has happened again.
func (r *RunTx) CopySteps(ctx context.Context, fork domain.Fork) error {
	triggers := r.triggers
	r.triggers = nil
	defer func() { r.triggers = triggers }()

	opening, err := r.q.StepListOfTypes(ctx, fork.Of, []string{string(domain.StepRecalled), string(domain.StepFactsOffered)})
	if err != nil {
		return fmt.Errorf("read the opening of run %s: %w", fork.Of, err)
	}
	for _, row := range opening {
		if _, err := r.Append(ctx, NewStep{Type: row.Type, Key: row.Key, Data: json.RawMessage(row.Data)}); err != nil {
			return err
		}
	}
	if err := r.copyFiles(ctx, fork.Of, attachedKey, attachedKey); err != nil {
		return err
	}
	for step := 1; step < fork.At; step++ {
		if err := r.copyExchange(ctx, domain.StepRef{Run: fork.Of, Step: step}); err != nil {
			return err
		}
	}
	return nil
}

func (r *RunTx) copyExchange(ctx context.Context, from domain.StepRef) error {
	reply, _, err := r.ModelReply(ctx, from)
	if err == nil {
		_, err = r.RecordModelReply(ctx, reply.Data)
	}
	for index, call := range reply.Data.Message.Calls() {
		if err == nil {
			_, err = r.CopyResult(ctx, domain.CallRef{Run: from.Run, Step: from.Step, Call: index}, domain.CallRef{Run: r.row.ID, Step: from.Step, Call: index}, call)
		}
	}
	return err
}

func (r *RunTx) copyFiles(ctx context.Context, from domain.RunID, fromKey, key string) error {
	files, found, err := Lookup[domain.Attached](ctx, r.Reader, from, domain.StepAttached, fromKey)
	if err == nil && found {
		_, err = r.Append(ctx, NewStep{Type: domain.StepAttached, Key: key, Data: files.Data})
	}
	return err
}

// CameOfEffect reports whether a call has a result that running it gave, here or in the run that this one forks. A refusal is none.
func (r Reader) CameOfEffect(ctx context.Context, ref domain.CallRef) (bool, error) {
	result, found, err := Lookup[domain.ToolResult](ctx, r, ref.Run, domain.StepToolResult, CallKey(ref))
	if err != nil || !found || result.Data.Message.Role == "" {
		return false, err
	}
	_, claimed, err := r.Effect(ctx, ref)
	return claimed || result.Data.Reused(), err
}

// CopyResult answers a call, which must have no result yet, with another run's: its text, files and labels.
func (r *RunTx) CopyResult(ctx context.Context, from, to domain.CallRef, call domain.ToolCall) (domain.Progress, error) {
	recorded, _, err := Lookup[domain.ToolResult](ctx, r.Reader, from.Run, domain.StepToolResult, CallKey(from))
	if err != nil {
		return domain.Progress{}, err
	}
	result := recorded.Data
	if result.Message.Role == "" {
		return domain.Progress{}, domain.Errorf(domain.Conflict, "Run %s no longer has a result for call %d of step %d.", from.Run, from.Call, from.Step)
	}
	if ran, err := r.CameOfEffect(ctx, from); err != nil {
		return domain.Progress{}, err
	} else if ran {
		result.Data = map[string]any{domain.RecordedIn: from.Run}
		maps.Copy(result.Data, recorded.Data.Data)
	}
	result.Call, result.Message.CallID = to, call.ID
	for _, part := range result.Message.MediaParts() {
		part.Media.Key = CallKey(to)
	}
	if err := r.copyFiles(ctx, from.Run, CallKey(from), CallKey(to)); err != nil {
		return domain.Progress{}, err
	}
	step, err := r.Append(ctx, NewStep{Type: domain.StepToolResult, Key: CallKey(to), Audience: domain.Everyone, Labels: result.Labels, Data: result})
	return domain.Progress{Run: to.Run, Next: domain.MoveDone, Seq: step.Seq}, err
}

// Forks returns a run's newest hundred forks.
func (r Reader) Forks(ctx context.Context, run domain.Run) ([]domain.Run, error) {
	rows, err := r.q.ForkList(ctx, string(run.ID), run.Owner)
	return mapped(rows, runOf), err
}

// EraseFromForks is the Trigger that takes an erased run out of the forks that had it as an earlier turn.
func EraseFromForks(ctx context.Context, run *RunTx, step domain.Step) error {
	if step.Type != domain.StepErased {
		return nil
	}
	return run.q.ForkEraseCopies(ctx, run.row.ID, run.row.ConversationID)
}
