// Package openai speaks OpenAI's Chat Completions API, and the variants of it
// that compatible vendors serve.
package openai

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

var (
	portableID     = regexp.MustCompile(`^[a-zA-Z0-9_.:-]{1,40}$`)
	mistralID      = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
	mistralModel   = regexp.MustCompile(`(?i)(mi[sx]|magis|minis|codes|devs|pix)tral`)
	reasoningModel = regexp.MustCompile(`^(o\d|gpt-[5-9])`)
)

// New returns the model at endpoint. A base URL with no path gets /v1.
func New(endpoint wire.Endpoint) llm.Model {
	chat := wire.NewModel(endpoint, dialect{endpoint})
	if !isOpenAIs(endpoint) {
		return chat
	}
	return eitherAPI{Model: chat, responses: NewResponses(endpoint), id: endpoint.Model}
}

func isOpenAIs(endpoint wire.Endpoint) bool {
	return endpoint.Under("openai.com") || endpoint.Under("openai.azure.com")
}

type dialect struct{ wire.Endpoint }

type requestBody struct {
	Model               string           `json:"model"`
	Stream              bool             `json:"stream"`
	StreamOptions       map[string]bool  `json:"stream_options,omitempty"`
	MaxTokens           int              `json:"max_tokens,omitempty"`
	MaxCompletionTokens int              `json:"max_completion_tokens,omitempty"`
	Tools               []map[string]any `json:"tools,omitempty"`
	Messages            []message        `json:"messages"`
	ReasoningEffort     string           `json:"reasoning_effort,omitempty"`
	ResponseFormat      map[string]any   `json:"response_format,omitempty"`
	domain.Sampling
}

type message struct {
	Role             domain.Role       `json:"role"`
	Content          any               `json:"content"`
	ReasoningContent string            `json:"reasoning_content,omitempty"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"`
	ToolCalls        []toolCall        `json:"tool_calls,omitempty"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID           string            `json:"id"`
	Type         string            `json:"type"`
	Function     map[string]string `json:"function"`
	ExtraContent json.RawMessage   `json:"extra_content,omitempty"`
}

func (dialect) Path(base string) string {
	if base == "" {
		base = "/v1"
	}
	return strings.TrimSuffix(base, "/chat/completions") + "/chat/completions"
}

func (d dialect) Header() http.Header { return d.Bearer() }

func (d dialect) Body(request llm.Request) any {
	body := requestBody{
		Model:         d.Model,
		Stream:        true,
		Sampling:      request.Sampling,
		StreamOptions: map[string]bool{"include_usage": true},
		Tools:         wire.Functions(request.Tools),
		Messages:      d.messages(request),
	}
	body.ReasoningEffort = reasoningEffort(d.Model, request.Thinking)
	if d.Under("cohere.ai") || d.Under("cohere.com") || d.Under("mistral.ai") {
		body.StreamOptions = nil // Neither has the field.
	}
	// OpenAI's newer models refuse max_tokens, and many other servers know nothing else.
	if isOpenAIs(d.Endpoint) || reasoningModel.MatchString(d.Model) {
		body.MaxCompletionTokens = request.MaxTokens
	} else {
		body.MaxTokens = request.MaxTokens
	}
	if output := request.Output; output != nil {
		body.ResponseFormat = map[string]any{
			"type":        "json_schema",
			"json_schema": map[string]any{"name": output.Name, "schema": output.Schema},
		}
	}
	return body
}

func (d dialect) messages(request llm.Request) []message {
	var messages []message
	if system := wire.System(request.System); len(system) > 0 {
		messages = append(messages, message{Role: "system", Content: strings.Join(system, "\n\n")})
	}
	mistral := d.Under("mistral.ai") || mistralModel.MatchString(d.Model)
	acceptID := func(id string, own bool) bool {
		if mistral {
			return mistralID.MatchString(id)
		}
		return own || portableID.MatchString(id) // some vendors keep state in their own ids
	}
	var previous domain.Role
	for _, entry := range wire.Transcript(request.Messages, d.Name(), acceptID) {
		if mistral && previous == domain.RoleTool && entry.Role == domain.RoleUser {
			// Mistral refuses a user message straight after a result.
			messages = append(messages, message{Role: domain.RoleAssistant, Content: "(Interrupted.)"})
		}
		messages = append(messages, d.encode(entry))
		previous = entry.Role
	}
	return messages
}

func (d dialect) encode(entry domain.Message) message {
	out := message{Role: entry.Role, Content: d.contentOf(entry), ToolCallID: entry.CallID}
	for _, part := range entry.Parts {
		signature := json.RawMessage(part.Signature)
		if !json.Valid(signature) {
			signature = nil
		}
		switch {
		case part.Call != nil:
			function := map[string]string{"name": part.Call.Name, "arguments": string(part.Call.Arguments)}
			out.ToolCalls = append(out.ToolCalls, toolCall{ID: part.Call.ID, Type: "function", Function: function, ExtraContent: signature})
		case part.Signature == wire.EchoReasoning:
			out.ReasoningContent += part.Text
		case part.Kind == domain.PartRedactedThinking && signature != nil:
			out.ReasoningDetails = append(out.ReasoningDetails, signature)
		}
	}
	if len(out.ToolCalls) == 0 {
		out.ReasoningContent = "" // it is only wanted beside calls
	}
	return out
}
