package bedrock

import (
	"encoding/json"
	"net/http"

	"holdfast/internal/domain"
	"holdfast/internal/llm/wire"
)

// event has one field set, named after the event's type.
type event struct {
	Error             json.RawMessage
	ContentBlockStart *struct {
		ContentBlockIndex int
		Start             struct {
			ToolUse *struct{ ToolUseID, Name string }
		}
	}
	ContentBlockDelta *struct {
		ContentBlockIndex int
		Delta             delta
	}
	MessageStart json.RawMessage
	MessageStop  *struct{ StopReason string }
	Metadata     *struct {
		Usage struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheWriteInputTokens int }
	}
}

type delta struct {
	Text             string
	ToolUse          *struct{ Input string }
	ReasoningContent *struct{ Text, Signature, RedactedContent string }
}

// block is a place in the reply. Only a call is announced, so a delta's kind starts the others.
type block struct {
	index int
	kind  domain.PartKind
}

type decoder struct {
	reply  *wire.Reply
	begun  bool
	blocks map[block]*wire.Part
}

func (dialect) Decoder(reply *wire.Reply) func([]byte) error {
	return (&decoder{reply: reply, blocks: map[block]*wire.Part{}}).decode
}

func (d *decoder) decode(frame []byte) error {
	var e event
	if err := wire.Decode(frame, &e); err != nil {
		return err
	}
	switch start := e.ContentBlockStart; {
	case wire.Present(e.Error):
		return wire.Reported(frame)
	case start != nil && start.Start.ToolUse != nil:
		call := d.reply.Start(domain.PartToolCall)
		call.ID, call.Name = start.Start.ToolUse.ToolUseID, start.Start.ToolUse.Name
		d.blocks[block{start.ContentBlockIndex, domain.PartToolCall}] = call
	case e.ContentBlockDelta != nil:
		d.add(e.ContentBlockDelta.ContentBlockIndex, e.ContentBlockDelta.Delta)
	case e.MessageStop != nil:
		return d.stop(e.MessageStop.StopReason)
	case e.Metadata != nil:
		used := e.Metadata.Usage
		d.reply.Usage = domain.Usage{
			InputTokens: used.InputTokens, OutputTokens: used.OutputTokens, CacheReadTokens: used.CacheReadInputTokens, CacheWriteTokens: used.CacheWriteInputTokens,
		}
		d.reply.Ended = d.reply.StopReason != ""
	case !d.begun && e.MessageStart == nil:
		return wire.ErrFormat
	}
	d.begun = true
	return nil
}

func (d *decoder) add(index int, piece delta) {
	switch thought := piece.ReasoningContent; {
	case piece.ToolUse != nil:
		d.part(index, domain.PartToolCall).Write(piece.ToolUse.Input)
	case thought != nil && thought.RedactedContent != "":
		d.reply.Start(domain.PartRedactedThinking).Sign(thought.RedactedContent)
	case thought != nil:
		part := d.part(index, domain.PartThinking)
		part.Write(thought.Text)
		part.Sign(thought.Signature)
	case piece.Text != "":
		d.part(index, domain.PartText).Write(piece.Text)
	}
}

func (d *decoder) part(index int, kind domain.PartKind) *wire.Part {
	at := block{index, kind}
	if d.blocks[at] == nil {
		d.blocks[at] = d.reply.Start(kind)
	}
	return d.blocks[at]
}

func (d *decoder) stop(reason string) error {
	switch reason {
	case "content_filtered":
		return wire.Failed(http.StatusBadRequest, "its filter stopped the reply")
	case "malformed_model_output", "malformed_tool_use":
		return wire.Failed(0, reason)
	}
	d.reply.StopReason, d.reply.Truncated = reason, reason == "max_tokens" || reason == "model_context_window_exceeded"
	return nil
}
