// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

const (
	apiVersion = "2023-06-01"
	// claudeMaxTokens leaves room for thinking, which counts against the limit.
	claudeMaxTokens = 32000
	// otherMaxTokens is what Claude 3 and compatible vendors' models accept.
	otherMaxTokens = 8192
)

var (
	validID   = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	cacheHere = json.RawMessage(`{"type":"ephemeral"}`)
)

// New returns the model at endpoint, whose base URL may end in /v1 or not.
func New(endpoint wire.Endpoint) llm.Model { return wire.NewModel(endpoint, dialect{endpoint}) }

type dialect struct{ wire.Endpoint }

type requestBody struct {
	Model        string         `json:"model"`
	MaxTokens    int            `json:"max_tokens"`
	Stream       bool           `json:"stream"`
	Tools        []tool         `json:"tools,omitempty"`
	System       []block        `json:"system,omitempty"`
	Messages     []message      `json:"messages"`
	Thinking     map[string]any `json:"thinking,omitempty"`
	OutputConfig map[string]any `json:"output_config,omitempty"`
	domain.Sampling
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type message struct {
	Role    domain.Role `json:"role"`
	Content []block     `json:"content"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`
	// Thinking is a pointer because a signed block needs the field even when it is empty.
	Thinking     *string         `json:"thinking,omitempty"`
	Signature    string          `json:"signature,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      string          `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	Source       *source         `json:"source,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (dialect) Path(base string) string {
	return strings.TrimSuffix(strings.TrimSuffix(base, "/messages"), "/v1") + "/v1/messages"
}

func (d dialect) Header() http.Header {
	header := http.Header{"Anthropic-Version": {apiVersion}}
	if d.KeyIsToken {
		header.Set("Authorization", "Bearer "+d.Key)
	} else if d.Key != "" {
		header.Set("X-Api-Key", d.Key)
	}
	return header
}

func (d dialect) Body(request llm.Request) any {
	body := requestBody{
		Model:     d.Model,
		MaxTokens: cmp.Or(request.MaxTokens, d.defaultMaxTokens()),
		Stream:    true,
		Sampling:  request.Sampling,
		Messages:  d.messages(request.Messages),
	}
	for _, spec := range request.Tools {
		body.Tools = append(body.Tools, tool{Name: spec.Name, Description: spec.Description, InputSchema: wire.Schema(spec)})
	}
	for _, text := range wire.System(request.System) {
		body.System = append(body.System, block{Type: "text", Text: text})
	}
	if len(body.System) > 0 {
		// The first block stays cached when a later one changes.
		body.System[0].CacheControl = cacheHere
		body.System[len(body.System)-1].CacheControl = cacheHere
	}
	if request.Output != nil {
		body.OutputConfig = map[string]any{"format": map[string]any{"type": "json_schema", "schema": wire.Closed(*request.Output)}}
	}
	body.think(request.Thinking)
	last := body.Messages[len(body.Messages)-1].Content
	last[len(last)-1].CacheControl = cacheHere
	return body
}

func (d dialect) defaultMaxTokens() int {
	if strings.HasPrefix(d.Model, "claude-") && !strings.HasPrefix(d.Model, "claude-3") {
		return claudeMaxTokens
	}
	return otherMaxTokens
}

func (d dialect) messages(transcript []domain.Message) []message {
	var messages []message
	for _, entry := range wire.Transcript(transcript, d.Name(), func(id string, _ bool) bool { return validID.MatchString(id) }) {
		role := entry.Role
		if role == domain.RoleTool {
			role = domain.RoleUser
		}
		if len(messages) == 0 || messages[len(messages)-1].Role != role {
			messages = append(messages, message{Role: role})
		}
		last := &messages[len(messages)-1]
		last.Content = append(last.Content, blocks(entry)...)
	}
	return messages
}

func blocks(entry domain.Message) []block {
	if entry.Role == domain.RoleTool {
		return []block{{Type: "tool_result", ToolUseID: entry.CallID, Content: entry.Text(), IsError: entry.IsError}}
	}
	var content []block
	for _, part := range entry.Parts {
		switch {
		case part.Call != nil:
			content = append(content, block{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: part.Call.Arguments})
		case part.Media != nil:
			kind := "image"
			if part.Media.Type == domain.MediaPDF {
				kind = "document"
			}
			content = append(content, block{Type: kind, Source: &source{Type: "base64", MediaType: part.Media.Type, Data: part.Media.Data}})
		case part.Kind == domain.PartText:
			content = append(content, block{Type: "text", Text: part.Text})
		case part.Signature == "": // unsigned thinking is refused
		case part.Kind == domain.PartThinking:
			content = append(content, block{Type: "thinking", Thinking: &part.Text, Signature: part.Signature})
		default:
			content = append(content, block{Type: "redacted_thinking", Data: part.Signature})
		}
	}
	return content
}
