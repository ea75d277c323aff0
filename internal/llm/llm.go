// Package llm is the provider-neutral way to call a language model. Its
// subpackages speak each provider's dialect, and catalog picks among them.
package llm

import (
	"context"
	"encoding/json"
	"time"

	"holdfast/internal/domain"
)

// Request is one call to a model.
type Request struct {
	// System holds the system prompt in blocks, the most stable first.
	System   []string
	Messages []domain.Message
	Tools    []domain.ToolSpec
	// MaxTokens caps the reply; 0 means the dialect's default.
	MaxTokens int
	// Thinking becomes the nearest level that the model has.
	Thinking domain.Thinking
	// Sampling is left out for a model that refuses it.
	Sampling domain.Sampling
	// Output asks for JSON, which comes back as Response.Message.Text().
	Output *OutputSchema
}

// OutputSchema describes the JSON object a structured reply must be. Not every
// server enforces it, so the caller still validates what it gets.
type OutputSchema struct {
	Name   string
	Schema json.RawMessage
}

// Delta is a piece of a reply that is still being written.
type Delta struct {
	Text     string
	Thinking string
}

// Response is a finished reply.
type Response struct {
	// Message has its Model set to "provider:model".
	Message domain.Message
	// StopReason is the provider's own word.
	StopReason string
	// Truncated says that the output limit cut the reply short.
	Truncated bool
	// Usage is as the provider counts. InputHasCache says that its input tokens include the cached ones.
	Usage         domain.Usage
	InputHasCache bool
}

// Billed is the usage with each token counted once.
func (r Response) Billed() domain.Usage {
	used := r.Usage
	if r.InputHasCache {
		used.InputTokens = max(used.InputTokens-used.CacheReadTokens-used.CacheWriteTokens, 0)
	}
	return used
}

// Model is a language model at one provider.
type Model interface {
	// Name returns "provider:model".
	Name() string
	// Generate makes one call, passing pieces to onDelta (which may be nil) as
	// they arrive. It fails with the context's error or with an *Error, and
	// leaves retrying to the caller.
	Generate(ctx context.Context, request Request, onDelta func(Delta)) (Response, error)
}

// Error is a failed model call, in words that may be shown to a person.
type Error struct {
	// Retryable says that the same call may succeed later.
	Retryable bool
	// RetryAfter is the wait the provider asked for, if any.
	RetryAfter time.Duration
	// Status is the HTTP status, or 0 if the failure came with none.
	Status int
	// ContextTooLong says that the request does not fit the model's window.
	ContextTooLong bool
	// Message names the provider, the cause and the next step. It holds no secret.
	Message string
}

func (e *Error) Error() string { return e.Message }
