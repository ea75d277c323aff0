package wire

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"holdfast/internal/domain"
)

// Why a note stands in for a file.
const (
	notKept  = "only the newest attachments are sent. Ask for it again if you need it"
	notTaken = "this model did not accept it. Tell the user if that matters"
)

var saysMedia = regexp.MustCompile(`(?i)image|multimodal`)

// refusesMedia also knows how servers answer for a model that cannot see: OpenRouter with 404, llama.cpp and Ollama with 500.
func refusesMedia(failed *failure, said string) bool {
	switch failed.Status {
	case http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		return true
	case http.StatusNotFound, http.StatusInternalServerError:
		return saysMedia.MatchString(said)
	}
	return failed.refusedShape
}

func standIn(file *domain.Media, why string) domain.Part {
	return domain.Part{Kind: domain.PartText, Text: fmt.Sprintf("[You cannot see the attachment %q: %s.]\n", file.Name, why)}
}

// OnlyMedia returns a copy of messages with a note in place of each file whose type is not among types.
func OnlyMedia(messages []domain.Message, types ...string) []domain.Message {
	messages = slices.Clone(messages)
	for i, message := range messages {
		if !showsMedia(message) {
			continue
		}
		messages[i].Parts = slices.Clone(message.Parts)
		for j, part := range message.Parts {
			if shown(part) && !slices.Contains(types, part.Media.Type) {
				messages[i].Parts[j] = standIn(part.Media, notTaken)
			}
		}
	}
	return messages
}

// withLessMedia first spares the newest message that has files, so that one bad file does not hide those sent after it.
func withLessMedia(messages []domain.Message) []domain.Message {
	newest := len(messages) - 1
	for !showsMedia(messages[newest]) {
		newest--
	}
	if slices.ContainsFunc(messages[:newest], showsMedia) {
		return append(OnlyMedia(messages[:newest]), messages[newest:]...)
	}
	return OnlyMedia(messages)
}

func shown(part domain.Part) bool { return part.Media != nil && len(part.Media.Data) > 0 }

func showsMedia(message domain.Message) bool { return slices.ContainsFunc(message.Parts, shown) }

// userParts puts a message's files before its text, as providers advise.
func userParts(message domain.Message) []domain.Part {
	parts := message.MediaParts()
	for i, part := range parts {
		if !shown(part) {
			parts[i] = standIn(part.Media, notKept)
		}
	}
	if text := message.Text(); !blank(text) {
		parts = append(parts, domain.Part{Kind: domain.PartText, Text: text})
	}
	return parts
}

func resultFiles(result domain.Message) []domain.Part {
	return slices.DeleteFunc(result.MediaParts(), func(part domain.Part) bool { return !shown(part) })
}

func resultText(result domain.Message) string {
	text := result.Text()
	for _, part := range result.MediaParts() {
		if !shown(part) {
			text += "\n" + standIn(part.Media, notKept).Text
		}
	}
	return text
}
