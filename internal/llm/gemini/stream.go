package gemini

import (
	"cmp"
	"encoding/json"
	"net/http"

	"holdfast/internal/domain"
	"holdfast/internal/llm/wire"
)

// chunk is one event of a stream, or a whole reply.
type chunk struct {
	Error      json.RawMessage
	Candidates []struct {
		Content      content
		FinishReason string
	}
	PromptFeedback *struct{ BlockReason string }
	UsageMetadata  *struct{ PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int }
}

type decoder struct {
	reply *wire.Reply
	last  *wire.Part
}

func (dialect) Decoder(reply *wire.Reply) func([]byte) error { return (&decoder{reply: reply}).decode }

func (d *decoder) decode(frame []byte) error {
	var c chunk
	if err := wire.Decode(frame, &c); err != nil {
		return err
	}
	switch {
	case wire.Present(c.Error):
		return wire.Reported(frame)
	case c.PromptFeedback != nil && c.PromptFeedback.BlockReason != "":
		return wire.Failed(http.StatusBadRequest, "its filter blocked the prompt ("+c.PromptFeedback.BlockReason+")")
	case c.Candidates == nil && c.PromptFeedback == nil && c.UsageMetadata == nil:
		return wire.ErrFormat
	}
	if used := c.UsageMetadata; used != nil && used.PromptTokenCount > 0 {
		d.reply.InputHasCache, d.reply.Usage = true, domain.Usage{
			InputTokens: used.PromptTokenCount, CacheReadTokens: used.CachedContentTokenCount, OutputTokens: used.CandidatesTokenCount + used.ThoughtsTokenCount,
		}
	}
	if len(c.Candidates) == 0 {
		return nil
	}
	for _, piece := range c.Candidates[0].Content.Parts {
		d.add(piece)
	}
	return d.finish(c.Candidates[0].FinishReason)
}

func (d *decoder) add(piece part) {
	switch {
	case piece.Call != nil:
		d.last = d.reply.Start(domain.PartToolCall)
		d.last.ID, d.last.Name = piece.Call.ID, piece.Call.Name
		d.last.Write(cmp.Or(wire.Arguments(piece.Call.Arguments), "{}"))
	case piece.Thought:
		d.last = cmp.Or(d.reply.Append(domain.PartThinking, piece.Text), d.last)
	default:
		d.last = cmp.Or(d.reply.Append(domain.PartText, piece.Text), d.last)
	}
	// The signature of streamed text comes after it, on an empty part.
	if d.last != nil && !d.last.Signed() {
		d.last.Sign(piece.Signature)
	}
}

func (d *decoder) finish(reason string) error {
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
	case "STOP", "MAX_TOKENS":
		d.reply.StopReason, d.reply.Truncated = reason, reason == "MAX_TOKENS"
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		return wire.Failed(http.StatusBadRequest, "its filter stopped the reply ("+reason+")")
	default: // a bad sample, such as MALFORMED_FUNCTION_CALL
		return wire.Failed(0, reason)
	}
	return nil
}
