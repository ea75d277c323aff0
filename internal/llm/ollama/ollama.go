// Package ollama speaks Ollama's own chat API, which unlike its
// OpenAI-compatible one can set the size of the context window.
package ollama

import (
	"encoding/json"
	"net/http"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

// New returns the model at endpoint. A base URL ending in /v1 or /api works too.
func New(endpoint wire.Endpoint) llm.Model { return wire.NewModel(endpoint, dialect{endpoint}) }

type dialect struct{ wire.Endpoint }

type requestBody struct {
	Model    string           `json:"model"`
	Stream   bool             `json:"stream"`
	Options  options          `json:"options,omitzero"`
	Tools    []map[string]any `json:"tools,omitempty"`
	Messages []message        `json:"messages"`
	Think    any              `json:"think,omitempty"`
	Format   json.RawMessage  `json:"format,omitempty"`
}

type options struct {
	NumCtx     int `json:"num_ctx,omitempty"`
	NumPredict int `json:"num_predict,omitempty"`
	domain.Sampling
}

type message struct {
	Role       domain.Role `json:"role"`
	Content    string      `json:"content"`
	Images     [][]byte    `json:"images,omitempty"`
	Thinking   string      `json:"thinking,omitempty"`
	ToolCalls  []toolCall  `json:"tool_calls,omitempty"`
	ToolName   string      `json:"tool_name,omitempty"`
	ToolCallID string      `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

type chunk struct {
	Error      json.RawMessage
	Message    *message
	Done       bool
	DoneReason string `json:"done_reason"`
	Input      int    `json:"prompt_eval_count"`
	Output     int    `json:"eval_count"`
}

func (dialect) Path(base string) string {
	for _, suffix := range []string{"/api/chat", "/api", "/v1"} {
		base = strings.TrimSuffix(base, suffix)
	}
	return base + "/api/chat"
}

func (d dialect) Header() http.Header { return d.Bearer() }

func (d dialect) Body(request llm.Request) any {
	body := requestBody{
		Model:   d.Model,
		Stream:  true,
		Think:   think(d.Model, request.Thinking),
		Options: options{NumCtx: d.ContextWindow, NumPredict: request.MaxTokens, Sampling: request.Sampling},
		Tools:   wire.Functions(request.Tools),
	}
	if request.Output != nil {
		body.Format = request.Output.Schema
	}
	if system := wire.System(request.System); len(system) > 0 {
		body.Messages = append(body.Messages, message{Role: "system", Content: strings.Join(system, "\n\n")})
	}
	messages := wire.OnlyMedia(request.Messages, domain.MediaPNG, domain.MediaJPEG, domain.MediaWebP)
	for _, entry := range wire.Transcript(messages, d.Name(), func(string, bool) bool { return true }) {
		out := message{
			Role:       entry.Role,
			Content:    wire.Join(entry, domain.PartText),
			Thinking:   wire.Join(entry, domain.PartThinking),
			ToolName:   entry.Tool,
			ToolCallID: entry.CallID,
		}
		for _, part := range entry.MediaParts() {
			out.Images = append(out.Images, part.Media.Data)
		}
		for _, call := range entry.Calls() {
			out.ToolCalls = append(out.ToolCalls, toolCall{ID: call.ID, Function: function{Name: call.Name, Arguments: call.Arguments}})
		}
		body.Messages = append(body.Messages, out)
	}
	return body
}

func (dialect) Decoder(reply *wire.Reply) func([]byte) error {
	return func(frame []byte) error {
		var c chunk
		if err := wire.Decode(frame, &c); err != nil {
			return err
		}
		switch {
		case wire.Present(c.Error):
			return wire.Reported(frame)
		case c.Message != nil:
			reply.Append(domain.PartThinking, c.Message.Thinking)
			reply.Append(domain.PartText, c.Message.Content)
			for _, call := range c.Message.ToolCalls {
				part := reply.Start(domain.PartToolCall)
				part.ID, part.Name = call.ID, call.Function.Name
				part.Write(wire.Arguments(call.Function.Arguments))
			}
		case !c.Done:
			return wire.ErrFormat
		}
		if c.Done {
			reply.Ended, reply.StopReason, reply.Truncated = true, c.DoneReason, c.DoneReason == "length"
			reply.Usage = domain.Usage{InputTokens: c.Input, OutputTokens: c.Output}
		}
		return nil
	}
}
