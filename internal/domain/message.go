package domain

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Role says who a message is from.
type Role string

// The roles of a transcript.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// PartKind says what a Part holds.
type PartKind string

// The kinds of part.
const (
	PartText     PartKind = "text"
	PartThinking PartKind = "thinking"
	// PartRedactedThinking has only a Signature, which holds the provider's opaque data.
	PartRedactedThinking PartKind = "redacted_thinking"
	PartToolCall         PartKind = "tool_call"
	PartMedia            PartKind = "media"
)

// Part is one block of a message. Order matters to providers that sign thinking.
type Part struct {
	Kind PartKind `json:"kind"`
	Text string   `json:"text,omitempty"`
	// Signature goes back unchanged to the model that wrote it, and to no other.
	Signature string    `json:"signature,omitempty"`
	Call      *ToolCall `json:"call,omitempty"`
	Media     *Media    `json:"media,omitempty"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is the provider's own; it may be empty or repeat. Effects never depend on it.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a JSON object.
	Arguments json.RawMessage `json:"arguments"`
	// Malformed holds what the model sent when that was no JSON object, or was
	// cut off. Arguments is then {} and the call must not run.
	Malformed string `json:"malformed,omitempty"`
}

// Same reports whether two calls ask for the same thing, whatever their ids, order of keys and spacing.
func (c ToolCall) Same(other ToolCall) bool {
	return c.Name == other.Name && c.Malformed == other.Malformed && canonical(c.Arguments) == canonical(other.Arguments)
}

func canonical(arguments json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return string(arguments)
	}
	encoded, _ := json.Marshal(value) // It has just been decoded.
	return string(encoded)
}

// Message is one entry of a transcript, in no provider's dialect. The results
// of an assistant message's calls follow it directly, in the order of the calls.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
	// Model is the "provider:model" that wrote an assistant message.
	Model string `json:"model,omitempty"`
	// CallID, Tool and IsError describe a tool's result.
	CallID  string `json:"call_id,omitempty"`
	Tool    string `json:"tool,omitempty"`
	IsError bool   `json:"is_error,omitempty"`
}

// TextMessage returns a message that holds only text.
func TextMessage(role Role, text string) Message {
	return Message{Role: role, Parts: []Part{{Kind: PartText, Text: text}}}
}

// Text joins the message's visible text.
func (m Message) Text() string {
	var text strings.Builder
	for _, part := range m.Parts {
		if part.Kind == PartText {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// Calls returns the message's tool calls in order.
func (m Message) Calls() []ToolCall {
	var calls []ToolCall
	for _, part := range m.Parts {
		if part.Call != nil {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}

// ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema"`
}

// Usage counts one model call's tokens, as the provider reported them.
type Usage struct {
	InputTokens      int `json:"input_tokens"`
	OutputTokens     int `json:"output_tokens"`
	CacheReadTokens  int `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
}
