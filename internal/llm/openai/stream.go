package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm/wire"
)

// chunk is one event of a stream, or a whole completion from a server that does not stream.
type chunk struct {
	Error   json.RawMessage
	Object  string
	Type    string
	Choices []struct {
		Delta        *delta
		Message      *delta
		FinishReason string `json:"finish_reason"`
		Error        json.RawMessage
	}
	Usage *struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		CacheHits  int `json:"prompt_cache_hit_tokens"`
		Details    struct {
			Cached  int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

type delta struct {
	Content          content
	Refusal          string
	Reasoning        string
	ReasoningContent string     `json:"reasoning_content"`
	ReasoningDetails []detail   `json:"reasoning_details"`
	ToolCalls        []fragment `json:"tool_calls"`
}

// content is a string or, from Mistral, a list of text and thinking.
type content []contentItem

type contentItem struct {
	Text     string
	Thinking content
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]contentItem)(c))
	}
	*c = content{{}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// detail is an entry of OpenRouter's reasoning_details, where it keeps signatures.
type detail struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
	Data      string `json:"data,omitempty"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     int    `json:"index"`
}

type decoder struct {
	reply *wire.Reply
	calls calls
	// unsigned is the text of the detail whose signature is still to come.
	unsigned strings.Builder
}

func (dialect) Decoder(reply *wire.Reply) func([]byte) error {
	reply.InputHasCache = true
	return (&decoder{reply: reply, calls: calls{reply: reply}}).decode
}

func (d *decoder) decode(frame []byte) error {
	if string(frame) == wire.Done {
		d.reply.Ended = true
		return nil
	}
	var c chunk
	if err := wire.Decode(frame, &c); err != nil {
		return err
	}
	if wire.Present(c.Error) || c.Object == "error" {
		return wire.Reported(frame)
	}
	if c.Type == "message" || c.Type == "message_start" { // Anthropic's dialect
		return wire.ErrFormat
	}
	if u := c.Usage; u != nil {
		d.reply.Usage = domain.Usage{
			InputTokens:      u.Prompt,
			OutputTokens:     u.Completion,
			CacheReadTokens:  cmp.Or(u.Details.Cached, u.CacheHits),
			CacheWriteTokens: u.Details.Written,
		}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	switch {
	case wire.Present(choice.Error):
		return wire.Reported(choice.Error)
	case choice.FinishReason == "error":
		return wire.Reported(nil)
	case choice.Delta != nil:
		d.add(choice.Delta)
	case choice.Message != nil:
		for i := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[i].Index = new(i)
		}
		d.add(choice.Message)
		d.reply.Ended = true
	}
	if reason := choice.FinishReason; reason != "" {
		d.reply.StopReason = reason
		d.reply.Truncated = reason == "length" || reason == "model_length"
	}
	return nil
}

func (d *decoder) add(piece *delta) {
	thinking := d.reply.Append(domain.PartThinking, cmp.Or(piece.ReasoningContent, piece.Reasoning))
	if piece.ReasoningContent != "" && !thinking.Signed() {
		thinking.Sign(wire.EchoReasoning)
	}
	for _, entry := range piece.ReasoningDetails {
		d.addDetail(entry)
	}
	for _, item := range piece.Content {
		for _, thought := range item.Thinking {
			d.reply.Append(domain.PartThinking, thought.Text)
		}
		d.reply.Append(domain.PartText, item.Text)
	}
	d.reply.Append(domain.PartText, piece.Refusal)
	for _, call := range piece.ToolCalls {
		d.calls.add(call)
	}
}

// addDetail keeps each signed or encrypted detail whole, to be sent back.
func (d *decoder) addDetail(entry detail) {
	d.unsigned.WriteString(entry.Text)
	if entry.Signature == "" && entry.Data == "" {
		return
	}
	if entry.Signature != "" {
		entry.Text = d.unsigned.String()
	}
	d.unsigned.Reset()
	data, _ := json.Marshal(entry) // strings and a number always encode
	d.reply.Start(domain.PartRedactedThinking).Sign(string(data))
}
