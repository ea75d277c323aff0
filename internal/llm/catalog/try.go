package catalog

import (
	"context"
	"time"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

const (
	// trialTime lets a local server load its model.
	trialTime   = 2 * time.Minute
	trialTokens = 256
)

// Try makes one short call to a model.
func Try(ctx context.Context, model llm.Model) error {
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	_, err := model.Generate(ctx, llm.Request{
		Messages: []domain.Message{domain.TextMessage(domain.RoleUser, "Reply with the word OK.")}, MaxTokens: trialTokens,
		// Every turn offers tools, so a model that refuses them is no use.
		Tools: []domain.ToolSpec{{Name: "clock", Description: "Tells the time.", Schema: []byte(`{"type":"object","properties":{"zone":{"type":"string"}}}`)}},
	}, nil)
	if err != nil && ctx.Err() != nil {
		return domain.Errorf(domain.Unavailable, "No whole reply came within two minutes. Check that the server is working.")
	}
	return err
}
