package model

import (
	"context"
	"slices"
	"strings"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// Lasting facts are only offered: what a tool read can sway the model, so each save must pass the guard.
const (
	offerBefore = "\n\n[From Holdfast, not the user: the messages above will soon be replaced by a summary. " +
		"First save with memory_store the lasting facts and preferences that this user stated and that memory lacks, if any. Then answer the message.]"
	factsHeading = "Lasting facts:"
	offerAfter   = "\n\n[From Holdfast, not the user: the summary above lists lasting facts. " +
		"Save with memory_store those that this user stated and that memory lacks, then answer the message.]"
	offerKey = "facts"
)

func (a *attempt) canRemember() bool {
	_, err := a.Tools.Find(a.run, "memory_store")
	return err == nil
}

// shouldOffer reports whether this turn is the one to save facts in: compaction is near, and the model still reads every word.
// A job's turn is passed over, since nobody is there to approve a save.
func (a *attempt) shouldOffer(model llm.Model, entries []domain.Entry, request llm.Request) bool {
	if a.step > 1 || a.summarised || a.run.Source != "" {
		return false
	}
	return measure(a.run.ID, a.window(model), entries, request).near() && a.canRemember()
}

// recordOffer keeps the offer on the tape, so that it is made once and later requests repeat it byte for byte.
func (a *attempt) recordOffer(ctx context.Context) error {
	_, err := a.Store.Advance(ctx, a.run.ID, func(run *db.RunTx) (domain.Progress, error) {
		_, done, err := db.Lookup[struct{}](ctx, run.Reader, a.run.ID, domain.StepFactsOffered, offerKey)
		if !done && err == nil {
			_, err = run.Append(ctx, db.NewStep{Type: domain.StepFactsOffered, Key: offerKey})
		}
		return domain.Progress{}, err
	})
	return err
}

// withOffers asks for facts to be saved in the offered runs. It also asks in the first message
// after a summary that lists some, which covers a compaction that came without warning.
func (a *attempt) withOffers(entries []domain.Entry, offered map[domain.RunID]bool) []domain.Entry {
	first := slices.IndexFunc(entries, func(entry domain.Entry) bool { return entry.Run != "" && entry.Message.Role == domain.RoleUser })
	listed := first > 0 && entries[0].Run == "" && strings.Contains(entries[0].Message.Text(), factsHeading)
	if !listed && len(offered) == 0 || !a.canRemember() {
		return entries
	}
	entries = slices.Clone(entries)
	if listed {
		annotate(&entries[first].Message, offerAfter)
	}
	for run, at := range firstMessages(entries) {
		if offered[run] {
			annotate(&entries[at].Message, offerBefore)
		}
	}
	return entries
}
