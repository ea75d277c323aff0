package openai

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

// From GPT-5.4 on, Chat Completions refuses tools unless the model does not think. From 5.5 on it thinks by default.
var (
	thinksIfAsked   = regexp.MustCompile(`^gpt-5\.4(-|$)`)
	thinksByDefault = regexp.MustCompile(`^gpt-(5\.[5-9]|[6-9])`)
)

// eitherAPI uses Chat Completions, but for the requests that only the Responses API takes.
type eitherAPI struct {
	llm.Model
	responses llm.Model
	id        string
}

func (m eitherAPI) Generate(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	asked := request.Thinking != "" && request.Thinking != domain.ThinkOff
	if len(request.Tools) > 0 && (thinksByDefault.MatchString(m.id) || asked && thinksIfAsked.MatchString(m.id)) {
		return m.responses.Generate(ctx, request, onDelta)
	}
	return m.Model.Generate(ctx, request, onDelta)
}

// NewResponses returns the model at endpoint, called through the Responses API. The provider is asked
// to store nothing, and reasoning is not sent back, so one transcript serves both APIs.
func NewResponses(endpoint wire.Endpoint) llm.Model {
	return wire.NewModel(endpoint, responsesDialect{endpoint})
}

type responsesDialect struct{ wire.Endpoint }

type object = map[string]any

type responsesBody struct {
	Model           string   `json:"model"`
	Stream          bool     `json:"stream"`
	Store           bool     `json:"store"`
	MaxOutputTokens int      `json:"max_output_tokens,omitempty"`
	Tools           []object `json:"tools,omitempty"`
	Instructions    string   `json:"instructions,omitempty"`
	Input           []object `json:"input"`
	Reasoning       object   `json:"reasoning,omitempty"`
	Text            object   `json:"text,omitempty"`
	domain.Sampling
}

func (responsesDialect) Path(base string) string {
	return strings.TrimSuffix(strings.TrimSuffix(cmp.Or(base, "/v1"), "/chat/completions"), "/responses") + "/responses"
}

func (d responsesDialect) Header() http.Header { return d.Bearer() }

func (d responsesDialect) Body(request llm.Request) any {
	body := responsesBody{
		Model: d.Model, Stream: true, MaxOutputTokens: request.MaxTokens, Sampling: request.Sampling,
		Instructions: strings.Join(wire.System(request.System), "\n\n"),
	}
	for _, tool := range request.Tools {
		// Strict mode, the default, would make every optional argument required.
		body.Tools = append(body.Tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": wire.Schema(tool), "strict": false})
	}
	for _, entry := range wire.Transcript(request.Messages, d.Name(), func(id string, _ bool) bool { return portableID.MatchString(id) }) {
		body.Input = append(body.Input, itemsOf(entry)...)
	}
	if effort := reasoningEffort(d.Model, request.Thinking); effort != "" {
		body.Reasoning = object{"effort": effort}
	}
	if output := request.Output; output != nil {
		body.Text = object{"format": object{"type": "json_schema", "name": output.Name, "schema": output.Schema, "strict": false}}
	}
	return body
}

func itemsOf(entry domain.Message) (items []object) {
	switch text := wire.Join(entry, domain.PartText); {
	case entry.Role == domain.RoleTool:
		return []object{{"type": "function_call_output", "call_id": entry.CallID, "output": text}}
	case len(entry.MediaParts()) > 0:
		return []object{{"type": "message", "role": entry.Role, "content": inputsOf(entry)}}
	case text != "":
		items = []object{{"type": "message", "role": entry.Role, "content": text}}
	}
	for _, call := range entry.Calls() {
		items = append(items, object{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": string(call.Arguments)})
	}
	return items
}

func inputsOf(entry domain.Message) []object {
	inputs := make([]object, len(entry.Parts))
	for i, part := range entry.Parts {
		switch file := part.Media; {
		case file == nil:
			inputs[i] = object{"type": "input_text", "text": part.Text}
		case file.Type == domain.MediaPDF:
			inputs[i] = object{"type": "input_file", "filename": file.Name, "file_data": dataURL(file)}
		default:
			inputs[i] = object{"type": "input_image", "detail": "auto", "image_url": dataURL(file)}
		}
	}
	return inputs
}
