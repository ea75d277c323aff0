// Package gemini speaks Google's generateContent API.
package gemini

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/wire"
)

// unsigned is Google's stand-in for the signature of a call that Gemini did not write.
const unsigned = "skip_thought_signature_validator"

// New returns the model at endpoint, whose base URL may be that of Google's OpenAI-compatible API.
func New(endpoint wire.Endpoint) llm.Model { return wire.NewModel(endpoint, dialect{endpoint}) }

type dialect struct{ wire.Endpoint }

type requestBody struct {
	System   content    `json:"systemInstruction,omitzero"`
	Tools    []toolset  `json:"tools,omitempty"`
	Contents []content  `json:"contents"`
	Settings generation `json:"generationConfig,omitzero"`
}

type generation struct {
	MaxTokens   int            `json:"maxOutputTokens,omitempty"`
	MIMEType    string         `json:"responseMimeType,omitempty"`
	Schema      any            `json:"responseJsonSchema,omitempty"`
	Thinking    map[string]any `json:"thinkingConfig,omitempty"`
	Temperature *float64       `json:"temperature,omitempty"`
	TopP        *float64       `json:"topP,omitempty"`
}

type toolset struct {
	Functions []function `json:"functionDeclarations"`
}

type function struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema does not go in "parameters", which takes only a part of OpenAPI's dialect.
	Schema json.RawMessage `json:"parametersJsonSchema"`
}

type content struct {
	Role  string `json:"role,omitempty"`
	Parts []part `json:"parts"`
}

type part struct {
	Text      string  `json:"text,omitempty"`
	Thought   bool    `json:"thought,omitempty"`
	File      *file   `json:"inlineData,omitempty"`
	Call      *call   `json:"functionCall,omitempty"`
	Result    *result `json:"functionResponse,omitempty"`
	Signature string  `json:"thoughtSignature,omitempty"`
}

type file struct {
	Type string `json:"mimeType"`
	Data []byte `json:"data"`
}

type call struct {
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"args"`
}

type result struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Response map[string]string `json:"response"`
}

func (d dialect) id() string { return strings.TrimPrefix(d.Model, "models/") }

func (d dialect) Path(base string) string {
	base = cmp.Or(strings.TrimSuffix(strings.TrimSuffix(base, "/openai"), "/models"), "/v1beta")
	return base + "/models/" + wire.Segment(d.id()) + ":streamGenerateContent?alt=sse"
}

func (d dialect) Header() http.Header {
	if d.Key == "" {
		return http.Header{}
	}
	return http.Header{"X-Goog-Api-Key": {d.Key}}
}

func (d dialect) Body(request llm.Request) any {
	body := requestBody{Contents: d.contents(request.Messages), Settings: generation{
		MaxTokens: request.MaxTokens, Thinking: think(d.id(), request.Thinking), Temperature: request.Sampling.Temperature, TopP: request.Sampling.TopP,
	}}
	for _, text := range wire.System(request.System) {
		body.System.Parts = append(body.System.Parts, part{Text: text})
	}
	var functions []function
	for _, spec := range request.Tools {
		functions = append(functions, function{Name: spec.Name, Description: spec.Description, Schema: wire.Schema(spec)})
	}
	if len(functions) > 0 {
		body.Tools = []toolset{{functions}}
	}
	if request.Output != nil {
		body.Settings.MIMEType, body.Settings.Schema = "application/json", wire.Closed(*request.Output)
	}
	return body
}

// contents puts the results of one reply's calls together, and nothing else with them.
func (d dialect) contents(messages []domain.Message) (contents []content) {
	messages = wire.OnlyMedia(messages, domain.MediaPNG, domain.MediaJPEG, domain.MediaWebP, domain.MediaPDF)
	var previous domain.Role
	for _, entry := range wire.Transcript(messages, d.Name(), func(string, bool) bool { return true }) {
		if entry.Role != previous {
			contents = append(contents, content{Role: "user"})
		}
		last := &contents[len(contents)-1]
		if entry.Role == domain.RoleAssistant {
			last.Role = "model"
		}
		last.Parts, previous = append(last.Parts, d.parts(entry)...), entry.Role
	}
	return contents
}

func (d dialect) parts(entry domain.Message) (parts []part) {
	if entry.Role == domain.RoleTool {
		key := "output"
		if entry.IsError {
			key = "error"
		}
		return []part{{Result: &result{ID: entry.CallID, Name: entry.Tool, Response: map[string]string{key: entry.Text()}}}}
	}
	for _, stored := range entry.Parts {
		out := part{Text: stored.Text, Thought: stored.Kind == domain.PartThinking, Signature: signature(stored.Signature)}
		switch {
		case stored.Call != nil:
			out.Call = &call{ID: stored.Call.ID, Name: stored.Call.Name, Arguments: stored.Call.Arguments}
		case stored.Media != nil:
			out.File = &file{Type: stored.Media.Type, Data: stored.Media.Data}
		case out.Text == "", out.Thought && out.Signature == "":
			continue
		}
		parts = append(parts, out)
	}
	// From Gemini 3 on, a reply's first call is refused without a signature.
	if first := slices.IndexFunc(parts, func(p part) bool { return p.Call != nil }); first >= 0 && takesLevels(d.id()) {
		parts[first].Signature = cmp.Or(parts[first].Signature, unsigned)
	}
	return parts
}

// signature also reads one that the same model gave through its OpenAI-compatible API.
func signature(stored string) string {
	var wrapped struct {
		Google struct {
			Signature string `json:"thought_signature"`
		}
	}
	if json.Unmarshal([]byte(stored), &wrapped) == nil {
		return wrapped.Google.Signature
	}
	if _, err := base64.StdEncoding.DecodeString(stored); err != nil {
		return ""
	}
	return stored
}
