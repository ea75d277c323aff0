package wire

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/domain"
)

func TestAResultsFilesFollowAllTheResults(t *testing.T) {
	call := func(id string) domain.Part {
		return domain.Part{Kind: domain.PartToolCall, Call: &domain.ToolCall{ID: id, Name: "look", Arguments: json.RawMessage("{}")}}
	}
	result := func(id string, data []byte) domain.Message {
		file := domain.Part{Kind: domain.PartMedia, Media: &domain.Media{Name: id + ".jpg", Type: domain.MediaJPEG, Data: data}}
		return domain.Message{Role: domain.RoleTool, CallID: id, Parts: []domain.Part{file}}
	}
	stored := []domain.Message{
		domain.TextMessage(domain.RoleUser, "Look."), {Role: domain.RoleAssistant, Parts: []domain.Part{call("new"), call("old")}},
		result("new", []byte{1}), result("old", nil),
	}
	anyID := func(string, bool) bool { return true }

	sent := Transcript(stored, "model", anyID)
	require.Len(t, sent, 5)
	require.Contains(t, sent[3].Text(), `You cannot see the attachment "old.jpg"`)
	require.Equal(t, domain.RoleUser, sent[4].Role)
	require.Equal(t, stored[2].Parts, sent[4].MediaParts())

	blind := Transcript(OnlyMedia(stored), "model", anyID)
	require.Len(t, blind, 4)
	require.Contains(t, blind[2].Text(), notTaken)
}
