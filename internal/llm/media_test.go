package llm_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"holdfast/internal/domain"
	"holdfast/internal/llm"
	"holdfast/internal/scripted"
)

func withFile(name, mediaType string) domain.Message {
	return domain.UserMessage("", []domain.Media{{Name: name, Type: mediaType, Data: []byte("bytes of " + name)}})
}

func encoded(name string) string {
	return base64.StdEncoding.EncodeToString([]byte("bytes of " + name))
}

// drawFiles adds files to a user's message. Those with no content are too old to be loaded.
func drawFiles(t *rapid.T, message domain.Message, place int) domain.Message {
	types := rapid.SampledFrom([]string{domain.MediaPNG, domain.MediaJPEG, domain.MediaGIF, domain.MediaWebP, domain.MediaPDF})
	for i, mediaType := range rapid.SliceOfN(types, 0, 2).Draw(t, "files") {
		part := withFile(fmt.Sprintf("file-%d-%d", place, i), mediaType).MediaParts()[0]
		if rapid.Bool().Draw(t, "old") {
			part.Media.Data = nil
		}
		message.Parts = append(message.Parts, part)
	}
	return message
}

// checkFiles asserts that each file is sent once, in the dialect's own shape, or else has a note.
func checkFiles(t *rapid.T, dialect string, messages []domain.Message, body string) {
	for _, message := range messages {
		for _, part := range message.MediaParts() {
			file, data := part.Media, encoded(part.Media.Name)
			note, pdf := `cannot see the attachment \"`+file.Name, file.Type == domain.MediaPDF
			want := `"` + data + `"`
			switch {
			case file.Data == nil, dialect == "ollama" && (pdf || file.Type == domain.MediaGIF), dialect == "gemini" && file.Type == domain.MediaGIF:
				require.Equal(t, 1, strings.Count(body, note))
				require.NotContains(t, body, data)
				continue
			case dialect == "anthropic", dialect == "gemini", dialect == "bedrock":
				kind := map[bool]string{true: "document", false: "image"}[pdf]
				want = fmt.Sprintf(`{"type":%q,"source":{"type":"base64","media_type":%q,"data":%q}`, kind, file.Type, data)
			case dialect == "openai" && pdf:
				want = fmt.Sprintf(`{"file":{"file_data":"data:application/pdf;base64,%s","filename":%q},"type":"file"}`, data, file.Name)
			case dialect == "openai":
				want = fmt.Sprintf(`{"image_url":{"url":"data:%s;base64,%s"},"type":"image_url"}`, file.Type, data)
			}
			require.Equal(t, 1, strings.Count(body, want), body)
			require.NotContains(t, body, note)
		}
	}
}

// checkAuthors asserts that no model gets the thinking of another.
func checkAuthors(t *rapid.T, model string, messages []domain.Message, body string) {
	for _, message := range messages {
		if message.Model != "" && message.Model != model {
			require.NotContains(t, body, "of "+message.Model)
		}
	}
}

func TestRefusedFilesGiveWayToNotes(t *testing.T) {
	t.Parallel()
	messages := []domain.Message{withFile("old", domain.MediaPNG), domain.TextMessage(domain.RoleAssistant, "Hm."), withFile("new", domain.MediaPNG)}
	for _, test := range []struct {
		refuses, says string
		status, calls int
		shown         []string
	}{
		{"old", "Could not process image", 400, 2, []string{"new"}},
		{"old", "request too large", 413, 2, []string{"new"}},
		{"new", "unknown variant", 422, 3, nil},
		{"new", "No endpoints found that support image input", 404, 3, nil},
		{"new", "image input is not supported", 500, 3, nil},
	} {
		t.Run(test.says, func(t *testing.T) {
			t.Parallel()
			each(t, scriptedDialects, func(t *testing.T, dialect newModel) {
				server := scripted.New(func(request scripted.Request) scripted.Reply {
					if strings.Contains(string(request.Body), encoded(test.refuses)) {
						return scripted.Fail(test.status, test.says)
					}
					return scripted.Say("Done.")
				})
				_, err := dialect(serve(t, server)).Generate(t.Context(), llm.Request{Messages: messages}, nil)
				require.NoError(t, err)
				require.Len(t, server.Requests(), test.calls)
				body := string(server.Requests()[test.calls-1].Body)
				require.Equal(t, 2-len(test.shown), strings.Count(body, "did not accept it"))
				for _, name := range test.shown {
					require.Contains(t, body, encoded(name))
				}
			})
		})
	}
}

func TestAnOutageCostsNoFiles(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	endpoint := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		calls.Add(1)
		w.WriteHeader(http.StatusInternalServerError)
		_ = json.NewEncoder(w).Encode("overloaded")
	}))
	_, err := allDialects["ollama"](endpoint).Generate(t.Context(), llm.Request{Messages: []domain.Message{withFile("a", domain.MediaPNG)}}, nil)
	require.ErrorContains(t, err, "500")
	require.EqualValues(t, 1, calls.Load())
}
