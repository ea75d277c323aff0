package wire

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// NewModel returns the model that speaks dialect to endpoint.
func NewModel(endpoint Endpoint, dialect Dialect) llm.Model {
	return model{Endpoint: endpoint, dialect: dialect}
}

type model struct {
	Endpoint
	dialect Dialect
}

// Generate never repeats a request that got an answer. It sends a plainer one when the server
// refuses top_p, the temperature, the thinking blocks or the output schema, at most once for each,
// or the attached files, at most twice.
func (m model) Generate(ctx context.Context, request llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	structured := request.Output != nil
	if structured {
		// Some servers accept a schema and ignore it, so the prompt always has it too.
		request.System = append(slices.Clip(request.System),
			"Reply with one JSON object and nothing else. It must match this JSON Schema:\n"+string(request.Output.Schema))
	}
	for {
		reply, failed := m.exchange(ctx, m.dialect, request, onDelta)
		switch {
		case ctx.Err() != nil:
			return llm.Response{}, ctx.Err()
		case failed == nil:
			response := reply.response(m.Name())
			if structured {
				unwrapJSON(&response.Message)
			}
			return response, nil
		// Some models take either of the two and not both, so top_p goes first.
		case failed.refusedSampling && request.Sampling.TopP != nil:
			request.Sampling.TopP = nil
		case failed.refusedSampling && request.Sampling.Temperature != nil:
			request.Sampling.Temperature = nil
		case failed.badSignature && slices.ContainsFunc(request.Messages, m.signed):
			request.Messages = withoutAuthors(request.Messages)
		case failed.refusedMedia && slices.ContainsFunc(request.Messages, showsMedia):
			request.Messages = withLessMedia(request.Messages)
		case request.Output != nil && failed.refusedShape:
			request.Output = nil
		default:
			return llm.Response{}, &failed.Error
		}
	}
}

func (m model) signed(message domain.Message) bool {
	return message.Model == m.Name() &&
		slices.ContainsFunc(message.Parts, func(part domain.Part) bool { return part.Signature != "" })
}

// withoutAuthors makes every message look like another model's, whose thinking is left out.
func withoutAuthors(messages []domain.Message) []domain.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Model = ""
	}
	return messages
}

func refusesShape(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity || status == http.StatusNotImplemented
}

// unwrapJSON removes a code fence or a leading <think> block from around the
// JSON. It never searches prose, where an object may be a quotation.
func unwrapJSON(message *domain.Message) {
	text := strings.TrimSpace(message.Text())
	if strings.HasPrefix(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
		text = strings.TrimSpace(text)
	}
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimSpace(strings.TrimSuffix(strings.TrimLeft(fenced, "jsonJSON"), "```"))
	}
	if json.Valid([]byte(text)) {
		others := slices.DeleteFunc(message.Parts, func(part domain.Part) bool { return part.Kind == domain.PartText })
		message.Parts = append(others, domain.Part{Kind: domain.PartText, Text: text})
	}
}
