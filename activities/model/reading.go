package model

import (
	"context"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/memory"
)

// reading is what a step must know before it asks the model.
type reading struct {
	chosen domain.Settings
	system []string
	tools  []domain.ToolSpec
	past   db.Recollection
	// entries is the past as a transcript.
	entries []domain.Entry
	// passages are what memory holds on the run's message, unless the tape has that already.
	passages []domain.RecalledPassage
}

// read writes nothing, so it may run before the step's activity does.
func (a *attempt) read(ctx context.Context) (r reading, err error) {
	a.Tools.Await(ctx)
	if r.chosen, err = a.Store.Settings(ctx, a.run.Owner, a.run.Conversation); err != nil || a.run.Options.Compact {
		return r, err
	}
	var memories string
	if !a.run.Options.NoPrivateMemory {
		if memories, err = memory.Prompt(ctx, a.Store.Reader, a.run.By().Principal()); err != nil {
			return r, err
		}
	}
	r.system, r.tools = a.systemPrompt(a.run.CreatedAt.In(a.zone()), memories), a.Tools.Specs(a.run)
	if r.past, err = a.Store.Recollect(ctx, a.run); err != nil {
		return r, err
	}
	r.entries = r.past.Transcript()
	r.passages = a.searchMemory(ctx, r)
	return r, nil
}
