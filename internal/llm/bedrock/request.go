// Package bedrock speaks Amazon Bedrock's ConverseStream API.
package bedrock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/anthropic"
	"holdfast/internal/llm/wire"
)

const (
	maxIDLength = 64
	idAlphabet  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	// betweenText parts results from the user's next words, for models that refuse both in one message.
	betweenText = "(Results received.)"
)

// New returns the model at endpoint, whose base URL may be that of Bedrock's OpenAI-compatible API.
// Without a key, it signs with the machine's AWS credentials.
func New(endpoint wire.Endpoint) llm.Model { return wire.NewModel(endpoint, dialect{endpoint}) }

type dialect struct{ wire.Endpoint }

// object is a member of one of the API's unions, whose only key names its kind.
type object = map[string]any

type requestBody struct {
	Tools     object    `json:"toolConfig,omitempty"`
	System    []object  `json:"system,omitempty"`
	Messages  []message `json:"messages"`
	Extra     object    `json:"additionalModelRequestFields,omitempty"`
	Output    output    `json:"outputConfig,omitzero"`
	Inference inference `json:"inferenceConfig,omitzero"`
}

type message struct {
	Role    domain.Role `json:"role"`
	Content []object    `json:"content"`
}

type output struct {
	Format object          `json:"textFormat,omitempty"`
	Effort domain.Thinking `json:"effort,omitempty"`
}

type inference struct {
	MaxTokens   int      `json:"maxTokens,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
	TopP        *float64 `json:"topP,omitempty"`
}

func (d dialect) Path(base string) string {
	return strings.TrimSuffix(base, "/openai/v1") + "/model/" + wire.Segment(d.Model) + "/converse-stream"
}

func (d dialect) Header() http.Header { return d.Bearer() }

func (d dialect) Body(request llm.Request) any {
	body := requestBody{
		Tools: tools(request), Messages: d.messages(request.Messages),
		Inference: inference{MaxTokens: request.MaxTokens, Temperature: request.Sampling.Temperature, TopP: request.Sampling.TopP},
	}
	for _, text := range wire.System(request.System) {
		body.System = append(body.System, object{"text": text})
	}
	if request.Output != nil {
		schema, _ := json.Marshal(wire.Closed(*request.Output)) // What is not JSON is refused as an empty schema, and the prompt has it too.
		body.Output.Format = object{"type": "json_schema", "structure": object{"jsonSchema": object{"name": request.Output.Name, "schema": string(schema)}}}
	}
	if claude, is := anthropic.AsHosted(d.Model, request); is {
		body.Inference.MaxTokens, body.Output.Effort = claude.MaxTokens, claude.Effort
		if claude.Thinking != nil {
			body.Extra = object{"thinking": claude.Thinking}
		}
		body.markCache()
	}
	return body
}

// markCache sets the same three marks as a request to Anthropic has.
func (body *requestBody) markCache() {
	mark := object{"cachePoint": object{"type": "default"}}
	if len(body.System) > 1 {
		body.System = slices.Insert(body.System, 1, mark)
	}
	if len(body.System) > 0 {
		body.System = append(body.System, mark)
	}
	last := &body.Messages[len(body.Messages)-1]
	last.Content = append(last.Content, mark)
}

func tools(request llm.Request) object {
	specs := request.Tools
	// Earlier calls are refused unless some tool is on offer.
	if len(specs) == 0 && slices.ContainsFunc(request.Messages, func(m domain.Message) bool { return len(m.Calls()) > 0 }) {
		specs = []domain.ToolSpec{{Name: "no_tools", Description: "No tool is on offer now. Do not call this."}}
	}
	if len(specs) == 0 {
		return nil
	}
	all := make([]object, len(specs))
	for i, spec := range specs {
		described := object{"name": spec.Name, "inputSchema": object{"json": wire.Schema(spec)}}
		if spec.Description != "" {
			described["description"] = spec.Description
		}
		all[i] = object{"toolSpec": described}
	}
	return object{"tools": all}
}

func (d dialect) isClaude() bool { return strings.Contains(d.Model, "claude") }

func (d dialect) messages(transcript []domain.Message) (messages []message) {
	add := func(role domain.Role, blocks ...object) {
		if len(messages) == 0 || messages[len(messages)-1].Role != role {
			messages = append(messages, message{Role: role})
		}
		last := &messages[len(messages)-1]
		last.Content = append(last.Content, blocks...)
	}
	var previous domain.Role
	documents := 0
	validID := func(id string, _ bool) bool { return len(id) <= maxIDLength && strings.Trim(id, idAlphabet) == "" }
	for _, entry := range wire.Transcript(transcript, d.Name(), validID) {
		if entry.Role == domain.RoleUser && previous == domain.RoleTool && !d.isClaude() {
			add(domain.RoleAssistant, object{"text": betweenText})
		}
		if previous = entry.Role; entry.Role == domain.RoleTool {
			add(domain.RoleUser, d.result(entry))
			continue
		}
		for _, part := range entry.Parts {
			add(entry.Role, blocks(part, &documents)...)
		}
	}
	return messages
}

func (d dialect) result(entry domain.Message) object {
	result := object{"toolUseId": entry.CallID, "content": []object{{"text": entry.Text()}}}
	// Other models refuse the field.
	if entry.IsError && (d.isClaude() || strings.Contains(d.Model, "amazon.nova")) {
		result["status"] = "error"
	}
	return object{"toolResult": result}
}

// blocks counts documents, since each needs a name of its own, of a few kinds of character, and some text beside it.
func blocks(part domain.Part, documents *int) []object {
	switch file := part.Media; {
	case part.Call != nil:
		return []object{{"toolUse": object{"toolUseId": part.Call.ID, "name": part.Call.Name, "input": part.Call.Arguments}}}
	case file != nil && file.Type == domain.MediaPDF:
		*documents++
		name := fmt.Sprintf("document %d", *documents)
		return []object{
			{"document": object{"format": "pdf", "name": name, "source": object{"bytes": file.Data}}},
			{"text": fmt.Sprintf("[The attachment %q is %s.]", file.Name, name)},
		}
	case file != nil:
		return []object{{"image": object{"format": path.Base(file.Type), "source": object{"bytes": file.Data}}}}
	case part.Kind == domain.PartText:
		return []object{{"text": part.Text}}
	case part.Signature == "", part.Signature == wire.EchoReasoning: // unsigned thinking is refused
	case part.Kind == domain.PartThinking:
		return []object{{"reasoningContent": object{"reasoningText": object{"text": part.Text, "signature": part.Signature}}}}
	default:
		return []object{{"reasoningContent": object{"redactedContent": part.Signature}}}
	}
	return nil
}
