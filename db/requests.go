package db

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"holdfast/db/dbgen"
	"holdfast/internal/domain"
)

const partHashBytes = 16

// SentRequest is what a model was sent, in no provider's dialect. An attachment is there by name and type.
type SentRequest struct {
	Model     string            `json:"model"`
	MaxTokens int               `json:"max_tokens,omitempty"`
	Thinking  domain.Thinking   `json:"thinking,omitempty"`
	System    []string          `json:"system" nullable:"false"`
	Tools     []domain.ToolSpec `json:"tools" nullable:"false"`
	Messages  []RequestMessage  `json:"messages" nullable:"false"`
	domain.Sampling
}

// RequestMessage has a name of its own because the API already calls something else a Message.
type RequestMessage domain.Message

// requestPart is a piece of a SentRequest that tends to stay the same from one request to the next.
type requestPart struct {
	Head    *SentRequest    `json:"head,omitempty"`
	System  *string         `json:"system,omitempty"`
	Message *RequestMessage `json:"message,omitempty"`
}

func (s SentRequest) parts() []requestPart {
	parts := []requestPart{{Head: &SentRequest{Model: s.Model, MaxTokens: s.MaxTokens, Thinking: s.Thinking, Sampling: s.Sampling, Tools: s.Tools}}}
	for i := range s.System {
		parts = append(parts, requestPart{System: &s.System[i]})
	}
	for i := range s.Messages {
		parts = append(parts, requestPart{Message: &s.Messages[i]})
	}
	return parts
}

// KeepRequest stores what the model was sent at a step, in place of an earlier try's.
// It stores nothing if a run of the conversation, or of one that it forks, has been erased since builtAt.
func (r *RunTx) KeepRequest(ctx context.Context, step int, sent SentRequest, builtAt time.Time) error {
	var hashes [][]byte
	encoded := map[string][]byte{}
	for _, part := range sent.parts() {
		data, err := json.Marshal(part)
		if err != nil {
			return fmt.Errorf("encode a model request: %w", err)
		}
		sum := sha256.Sum256(data)
		hashes, encoded[string(sum[:partHashBytes])] = append(hashes, sum[:partHashBytes]), data
	}
	missing, err := r.q.ModelRequestSave(ctx, dbgen.ModelRequestSaveParams{
		ConversationID: r.row.ConversationID, RunID: string(r.row.ID), Step: step, Owner: r.row.Owner,
		Parts: slices.Concat(hashes...), Hashes: hashes, BuiltAt: builtAt,
	})
	if err == nil && len(missing) > 0 {
		err = r.q.ModelRequestPartInsert(ctx, dbgen.ModelRequestPartInsertParams{
			ConversationID: r.row.ConversationID, Owner: r.row.Owner, Hashes: missing,
			Data: mapped(missing, func(hash []byte) []byte { return encoded[string(hash)] }),
		})
	}
	if err != nil {
		return fmt.Errorf("keep a model request: %w", err)
	}
	return nil
}

// RequestSteps lists the model steps of a run whose request is kept.
func (r Reader) RequestSteps(ctx context.Context, run domain.Run) ([]int, error) {
	return r.q.ModelRequestStepList(ctx, run.ConversationID, run.ID)
}

// SentRequest returns what the model was sent at a step, or NotFound.
func (r Reader) SentRequest(ctx context.Context, run domain.Run, step int) (sent SentRequest, err error) {
	gone := domain.Errorf(domain.NotFound, "No request is kept for step %d. Erasing any run of a conversation removes them all.", step)
	list, err := r.q.ModelRequestGet(ctx, run.ConversationID, run.ID, step)
	if noRows(err) {
		return sent, gone
	}
	if err != nil {
		return sent, fmt.Errorf("read a model request: %w", err)
	}
	hashes := slices.Collect(slices.Chunk(list, partHashBytes))
	rows, err := r.q.ModelRequestPartList(ctx, run.ConversationID, hashes)
	if err != nil {
		return sent, fmt.Errorf("read a model request: %w", err)
	}
	stored := map[string][]byte{}
	for _, row := range rows {
		stored[string(row.Hash)] = row.Data
	}
	for _, hash := range hashes {
		var part requestPart
		switch err := json.Unmarshal(stored[string(hash)], &part); {
		case err != nil:
			return SentRequest{}, gone // Erased between the two reads.
		case part.Head != nil:
			sent = *part.Head
		case part.System != nil:
			sent.System = append(sent.System, *part.System)
		case part.Message != nil:
			sent.Messages = append(sent.Messages, *part.Message)
		}
	}
	return sent, nil
}
