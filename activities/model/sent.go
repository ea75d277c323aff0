package model

import (
	"context"

	"holdfast/db"
	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

func (a *attempt) noteRequest(model llm.Model, request llm.Request) {
	a.sent = &db.SentRequest{
		Model: model.Name(), MaxTokens: request.MaxTokens, Thinking: request.Thinking, Sampling: request.Sampling,
		System: request.System, Tools: request.Tools,
	}
	for _, message := range request.Messages {
		a.sent.Messages = append(a.sent.Messages, db.RequestMessage(message))
	}
}

// keepRequest stores the request in the commit of its outcome, so the first token never waits for it.
// Once a reply stands for the step, so does the request that it answered.
func (a *attempt) keepRequest(ctx context.Context, run *db.RunTx) error {
	if a.sent == nil {
		return nil
	}
	if run.Head() != a.head {
		if _, answered, err := run.ModelReply(ctx, domain.StepRef{Run: a.run.ID, Step: a.step}); answered || err != nil {
			return err
		}
	}
	return run.KeepRequest(ctx, a.step, *a.sent, a.began)
}
