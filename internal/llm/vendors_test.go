package llm_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// The fakes of Gemini and Bedrock refuse what their vendors' specifications refuse. They put the rest
// in Anthropic's words, so that the scripted model and the checks of every dialect serve them too.

type object = map[string]any

// anthropicRequest is what a fake makes of a request.
type anthropicRequest struct {
	System   []object `json:"system"`
	Messages []object `json:"messages"`
	Tools    []object `json:"tools"`
	Output   object   `json:"output_config"`
}

func fileBlock(mediaType string, data []byte) any {
	type source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	}
	block := struct {
		Type   string `json:"type"`
		Source source `json:"source"`
	}{"image", source{"base64", mediaType, data}}
	if mediaType == "application/pdf" {
		block.Type = "document"
	}
	return block
}

func strictly(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// anthropicEvent is what the scripted model streams.
type anthropicEvent struct {
	Type  string
	Index int
	Block struct{ Type, ID, Name string } `json:"content_block"`
	Delta struct {
		Text, Thinking, Signature string

		Arguments  string `json:"partial_json"`
		StopReason string `json:"stop_reason"`
	}
}

type vendor struct {
	suffix string
	read   func(body []byte) ([]byte, error)
	writer func(io.Writer) func(anthropicEvent)
}

var vendors = map[string]vendor{
	"gemini":  {":streamGenerateContent", readGemini, geminiWriter},
	"bedrock": {"/converse-stream", readBedrock, bedrockWriter},
}

func behindVendors(model http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, fake := range vendors {
			if !strings.HasSuffix(r.URL.Path, fake.suffix) {
				continue
			}
			body, _ := io.ReadAll(r.Body)
			body, err := fake.read(body)
			if err != nil {
				http.Error(w, err.Error(), http.StatusTeapot) // A 400 would be answered with a plainer request.
				return
			}
			r.URL.Path, r.Body, w = "/v1/messages", io.NopCloser(bytes.NewReader(body)), translator{w, fake.writer(w)}
			break
		}
		model.ServeHTTP(w, r)
	}
}

// translator relies on the scripted model's writing an event's name and its data each in one piece.
type translator struct {
	http.ResponseWriter
	send func(anthropicEvent)
}

func (t translator) Unwrap() http.ResponseWriter { return t.ResponseWriter }

func (t translator) Write(data []byte) (int, error) {
	var event anthropicEvent
	switch field, value, _ := bytes.Cut(data, []byte(": ")); string(field) {
	case "event":
	case "data":
		_ = json.Unmarshal(value, &event)
		t.send(event)
	default:
		return t.ResponseWriter.Write(data)
	}
	return len(data), nil
}
