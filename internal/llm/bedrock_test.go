package llm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/llm/bedrock"
)

type bedrockFile struct {
	Format, Name string
	Source       struct{ Bytes []byte }
}

type bedrockBlock struct {
	Text            string
	Image, Document *bedrockFile
	CachePoint      *struct{ Type string }
	ToolUse         *struct {
		ToolUseID, Name string
		Input           object
	}
	ToolResult *struct {
		ToolUseID, Status string
		Content           [1]struct{ Text string }
	}
	ReasoningContent *struct {
		ReasoningText struct{ Text, Signature string }
	}
}

var documentName = regexp.MustCompile(`^[a-zA-Z0-9()\[\]-]+( [a-zA-Z0-9()\[\]-]+)*$`)

func readBedrock(body []byte) ([]byte, error) {
	var in struct {
		System   []bedrockBlock
		Messages []struct {
			Role    string
			Content []bedrockBlock
		}
		ToolConfig struct {
			Tools []struct {
				ToolSpec struct {
					Name, Description string
					InputSchema       struct{ JSON object }
				}
			}
		}
		InferenceConfig struct{ MaxTokens, Temperature, TopP float64 }
		OutputConfig    struct {
			TextFormat struct {
				Type      string
				Structure struct{ JSONSchema struct{ Name, Schema string } }
			}
		}
	}
	if err := strictly(body, &in); err != nil {
		return nil, err
	}
	var out anthropicRequest
	for _, block := range in.System {
		out.System = append(out.System, object{"type": "text", "text": block.Text})
	}
	for _, tool := range in.ToolConfig.Tools {
		out.Tools = append(out.Tools, object{"name": tool.ToolSpec.Name})
	}
	if format := in.OutputConfig.TextFormat; format.Type == "json_schema" {
		out.Output = object{"format": object{"schema": json.RawMessage(format.Structure.JSONSchema.Schema)}}
	}
	var documents []string
	for _, message := range in.Messages {
		var blocks []any
		for _, block := range message.Content {
			if block.ToolUse != nil && len(out.Tools) == 0 {
				return nil, errors.New("calls need a toolConfig")
			}
			if file := block.Document; file != nil {
				if !documentName.MatchString(file.Name) || slices.Contains(documents, file.Name) || !slices.ContainsFunc(message.Content, func(b bedrockBlock) bool { return b.Text != "" }) {
					return nil, errors.New("a document needs a plain name of its own, and text beside it")
				}
				documents = append(documents, file.Name)
			}
			if block.CachePoint == nil {
				blocks = append(blocks, block.read())
			}
		}
		out.Messages = append(out.Messages, object{"role": message.Role, "content": blocks})
	}
	return json.Marshal(out)
}

func (b bedrockBlock) read() any {
	switch {
	case b.ToolUse != nil:
		return object{"type": "tool_use", "id": b.ToolUse.ToolUseID, "name": b.ToolUse.Name, "input": b.ToolUse.Input}
	case b.ToolResult != nil:
		return object{"type": "tool_result", "tool_use_id": b.ToolResult.ToolUseID, "content": b.ToolResult.Content[0].Text, "is_error": b.ToolResult.Status == "error"}
	case b.Image != nil:
		return fileBlock("image/"+b.Image.Format, b.Image.Source.Bytes)
	case b.Document != nil:
		return fileBlock("application/"+b.Document.Format, b.Document.Source.Bytes)
	case b.ReasoningContent != nil:
		return object{"type": "thinking", "thinking": b.ReasoningContent.ReasoningText.Text, "signature": b.ReasoningContent.ReasoningText.Signature}
	}
	return object{"type": "text", "text": b.Text}
}

// awsEvents encodes pairs of an event's type and its payload.
func awsEvents(pairs ...string) string {
	var stream bytes.Buffer
	for pair := range slices.Chunk(pairs, 2) {
		kind, message := "event", eventstream.Message{Payload: []byte(pair[1])}
		if strings.HasSuffix(pair[0], "Exception") {
			kind = "exception"
		}
		message.Headers.Set(":message-type", eventstream.StringValue(kind))
		message.Headers.Set(":"+kind+"-type", eventstream.StringValue(pair[0]))
		_ = eventstream.NewEncoder().Encode(&stream, message)
	}
	return stream.String()
}

func bedrockWriter(w io.Writer) func(anthropicEvent) {
	return func(e anthropicEvent) {
		kind, payload := "contentBlockDelta", object{"contentBlockIndex": e.Index}
		switch {
		case e.Type == "message_start":
			kind, payload = "messageStart", object{"role": "assistant"}
		case e.Block.Type == "tool_use":
			kind, payload["start"] = "contentBlockStart", object{"toolUse": object{"toolUseId": e.Block.ID, "name": e.Block.Name}}
		case e.Delta.Text != "":
			payload["delta"] = object{"text": e.Delta.Text}
		case e.Delta.Arguments != "":
			payload["delta"] = object{"toolUse": object{"input": e.Delta.Arguments}}
		case e.Delta.Thinking != "":
			payload["delta"] = object{"reasoningContent": object{"text": e.Delta.Thinking}}
		case e.Delta.Signature != "":
			payload["delta"] = object{"reasoningContent": object{"signature": e.Delta.Signature}}
		case e.Type == "content_block_stop":
			kind = "contentBlockStop"
		case e.Type == "message_delta":
			kind, payload = "messageStop", object{"stopReason": e.Delta.StopReason}
		default:
			return
		}
		data, _ := json.Marshal(payload)
		_, _ = io.WriteString(w, awsEvents(kind, string(data)))
	}
}

func TestBedrockRequestForClaude(t *testing.T) {
	t.Parallel()
	server, request := record(t), signedTurn()
	server.Model = "us.anthropic.claude-opus-4-6-v1"
	request.Messages[1].Model, request.Messages[2].IsError = server.Name(), true
	request.System, request.Tools, request.Thinking = []string{"soul", "skills", "notes"}, []domain.ToolSpec{{Name: "add"}}, domain.ThinkHigh
	request.Messages = append(request.Messages, user("And?"))
	const mark = `{"cachePoint":{"type":"default"}}`
	require.JSONEq(t, `{"inferenceConfig":{"maxTokens":32000},"outputConfig":{"effort":"high"},"additionalModelRequestFields":{"thinking":{"type":"adaptive"}},
		"toolConfig":{"tools":[{"toolSpec":{"name":"add","inputSchema":{"json":{"type":"object","properties":{}}}}}]},
		"system":[{"text":"soul"},`+mark+`,{"text":"skills"},{"text":"notes"},`+mark+`],
		"messages":[{"role":"user","content":[{"text":"add"}]},
			{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":" a < b\n","signature":"c2ln+/=="}}},
				{"reasoningContent":{"reasoningText":{"text":"","signature":"b21pdHRlZA=="}}},{"reasoningContent":{"redactedContent":"b3BhcXVl"}},
				{"toolUse":{"toolUseId":"a","name":"add","input":{}}}]},
			{"role":"user","content":[{"toolResult":{"toolUseId":"a","status":"error","content":[{"text":"3"}]}},{"text":"And?"},`+mark+`]}]}`,
		string(server.sent(t, bedrock.New, request)))

	server.Model = "meta.llama3-3-70b-instruct-v1:0"
	body := string(server.sent(t, bedrock.New, request))
	require.NotRegexp(t, "cachePoint|status|Config\":{\"(max|effort)|thinking", body)
	require.Contains(t, body, `{"role":"user","content":[{"text":"And?"}]}`)
}

func bedrockReply() string {
	return awsEvents(
		"messageStart", `{"role":"assistant","p":"abc"}`,
		"contentBlockDelta", `{"contentBlockIndex":0,"delta":{"reasoningContent":{"redactedContent":"b3BhcXVl"}}}`,
		"somethingNew", `{}`,
		"contentBlockStart", `{"contentBlockIndex":1,"start":{"toolUse":{"toolUseId":"a","name":"add"}}}`,
		"contentBlockDelta", `{"contentBlockIndex":1,"delta":{"toolUse":{"input":"{\"n\":1}"}}}`,
		"contentBlockStart", `{"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"b","name":"add"}}}`,
		"contentBlockDelta", `{"contentBlockIndex":2,"delta":{"toolUse":{"input":"{\"n\""}}}`,
		"messageStop", `{"stopReason":"max_tokens"}`,
		"metadata", `{"usage":{"inputTokens":3,"outputTokens":4,"cacheReadInputTokens":50,"cacheWriteInputTokens":6,"totalTokens":63},"metrics":{"latencyMs":1}}`)
}

func TestBedrockStream(t *testing.T) {
	t.Parallel()
	got, err := bedrock.New(serve(t, answer(bedrockReply()))).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.True(t, got.Truncated)
	require.Equal(t, domain.Part{Kind: domain.PartRedactedThinking, Signature: "b3BhcXVl"}, got.Message.Parts[0])
	require.Equal(t, []string{`a add {"n":1}`, `b add {} {"n"`}, describeCalls(got))
	require.Equal(t, domain.Usage{InputTokens: 3, OutputTokens: 4, CacheReadTokens: 50, CacheWriteTokens: 6}, got.Billed())
}

func TestADamagedBedrockStreamIsNeverAReply(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 1)
	model := bedrock.New(serve(t, answerFrom(bodies)))
	rapid.Check(t, func(rt *rapid.T) {
		stream := []byte(bedrockReply())
		at := rapid.IntRange(0, bytes.Index(stream, []byte("max_tokens"))).Draw(rt, "at")
		if stream[at] ^= rapid.ByteMin(1).Draw(rt, "bits"); rapid.Bool().Draw(rt, "cut") {
			stream = stream[:at]
		}
		bodies <- string(stream)
		_, err := model.Generate(t.Context(), hello, nil)
		require.ErrorAs(rt, err, new(*llm.Error))
	})
}
