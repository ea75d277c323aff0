package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
)

// sentMessage reads a message of any dialect.
type sentMessage struct {
	Role       string
	Content    json.RawMessage
	Images     [][]byte
	ToolCallID string                `json:"tool_call_id"`
	ToolCalls  []struct{ ID string } `json:"tool_calls"`
}

type sentBlock struct {
	Type, Text, ID, Content, Signature string

	ToolUseID string `json:"tool_use_id"`
}

func (m sentMessage) blocks(t require.TestingT) []sentBlock {
	var blocks []sentBlock
	var text string
	if json.Unmarshal(m.Content, &text) != nil {
		require.NoError(t, json.Unmarshal(m.Content, &blocks))
	} else if m.Role == "tool" {
		blocks = append(blocks, sentBlock{Type: "tool_result", ToolUseID: m.ToolCallID, Content: text})
	} else if text != "" {
		blocks = append(blocks, sentBlock{Type: "text", Text: text})
	}
	for range m.Images {
		blocks = append(blocks, sentBlock{Type: "image"})
	}
	for _, call := range m.ToolCalls {
		blocks = append(blocks, sentBlock{Type: "tool_use", ID: call.ID})
	}
	return blocks
}

// drawTranscript returns messages, and the results that must be sent, in order.
func drawTranscript(t *rapid.T) (messages []domain.Message, results []string) {
	text := rapid.SampledFrom([]string{"", " \n", "hi"})
	id := rapid.SampledFrom([]string{"", "a", "b", "functions.add:0", "é !", "abcdefghi", strings.Repeat("x", 70)})
	for range rapid.IntRange(0, 8).Draw(t, "messages") {
		if rapid.Bool().Draw(t, "user") {
			messages = append(messages, drawFiles(t, user(text.Draw(t, "text")), len(messages)))
			continue
		}
		message := domain.TextMessage(domain.RoleAssistant, text.Draw(t, "text"))
		message.Model = rapid.SampledFrom([]string{"lab:chat", "else:where"}).Draw(t, "author")
		message.Parts = append(message.Parts, domain.Part{Kind: domain.PartThinking, Text: "thought of " + message.Model, Signature: rapid.SampledFrom([]string{"", "reasoning_content", "signature of " + message.Model}).Draw(t, "signature")})
		ids := rapid.SliceOfN(id, 0, 3).Draw(t, "calls")
		answered := rapid.IntRange(0, len(ids)).Draw(t, "answered")
		var answers []domain.Message
		for i, id := range ids {
			message.Parts = append(message.Parts, callPart(id))
			want := "No result"
			if i < answered {
				want = fmt.Sprintf("result %d.", len(results))
				answers = append(answers, result(id, want))
			}
			results = append(results, want)
		}
		if rapid.Bool().Draw(t, "orphan") {
			answers = append(answers, result("orphan", "stray"))
		}
		messages = append(append(messages, message), answers...)
	}
	return messages, results
}

// checkPairing asserts the rules that providers enforce, and returns the call ids and results.
func checkPairing(t *rapid.T, body []byte, idPattern string) (ids, results []string) {
	var request struct{ Messages []sentMessage }
	require.NoError(t, json.Unmarshal(body, &request))
	require.Equal(t, "user", request.Messages[0].Role)
	previous := ""
	for _, message := range request.Messages {
		require.True(t, message.Role != previous || previous == "tool", "roles alternate")
		previous = message.Role
		if message.Role == "assistant" {
			require.Len(t, results, len(ids), "a call is unanswered")
		}
		require.NotEmpty(t, message.blocks(t))
		for _, block := range message.blocks(t) {
			switch block.Type {
			case "tool_use":
				require.Regexp(t, idPattern, block.ID)
				require.NotContains(t, ids, block.ID)
				ids = append(ids, block.ID)
			case "tool_result":
				require.Equal(t, ids[len(results)], block.ToolUseID)
				results = append(results, block.Content)
			case "image", "document", "image_url", "file":
				require.Equal(t, "user", message.Role)
				require.Len(t, results, len(ids), "a file comes before a result")
			case "thinking":
				require.NotEmpty(t, block.Signature)
			default:
				require.NotEmpty(t, strings.TrimSpace(block.Text))
				require.True(t, message.Role == "assistant" || len(results) == len(ids), "text comes before a result")
			}
		}
	}
	require.NotEqual(t, "assistant", previous)
	require.Len(t, results, len(ids), "a call is unanswered")
	return ids, results
}

func TestAnyTranscriptMakesAValidRequest(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ dialect, model, idPattern string }{
		{"anthropic", "chat", `^[a-zA-Z0-9_-]{1,64}$`},
		{"openai", "chat", `.`},
		{"openai", "gpt-4o", `^[!-~]{1,40}$`},
		{"openai", "mistral-small", `^[a-zA-Z0-9]{9}$`},
		{"ollama", "chat", `.`},
		{"gemini", "chat", `.`},
		{"bedrock", "chat", `^[a-zA-Z0-9_.:-]{1,64}$`},
		{"bedrock", "anthropic.claude-3-haiku", `^[a-zA-Z0-9_.:-]{1,64}$`},
	} {
		t.Run(test.dialect+" "+test.model, func(t *testing.T) {
			t.Parallel()
			server := record(t)
			server.Model = test.model
			rapid.Check(t, func(rt *rapid.T) {
				send := func(messages []domain.Message) ([]string, []string) {
					body := server.sent(t, allDialects[test.dialect], llm.Request{Messages: messages})
					if fake, has := vendors[test.dialect]; has {
						var err error
						body, err = fake.read(body)
						require.NoError(rt, err)
					}
					checkFiles(rt, test.dialect, messages, string(body))
					checkAuthors(rt, server.Name(), messages, string(body))
					return checkPairing(rt, body, test.idPattern)
				}
				messages, want := drawTranscript(rt)
				ids, results := send(messages)
				require.Len(rt, results, len(want))
				for i := range want {
					require.Contains(rt, results[i], want[i])
				}
				earlier, _ := send(messages[:rapid.IntRange(0, len(messages)).Draw(rt, "prefix")])
				require.Equal(rt, fmt.Sprint(ids[:len(earlier)]), fmt.Sprint(earlier), "ids are stable as the transcript grows")
				// A summary takes the place of the start, wherever that ends.
				summary := domain.Compaction{Summary: "So far."}.Messages()
				send(append(summary, messages[rapid.IntRange(0, len(messages)).Draw(rt, "compacted"):]...))
			})
		})
	}
}
