package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"holdfast/internal/channels"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const maxTranscriptBytes = 256 << 10

func (c *channel) transcribe(ctx context.Context, speech domain.Attachment) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchWithin)
	defer cancel()
	words, err := requestTranscript(ctx, c.Config().Channels.Transcription, speech)
	if err != nil {
		c.Logger.Warn("could not transcribe a voice note; check channels.transcription", "error", redact.WithoutURL(err))
		return "", domain.Errorf(domain.Invalid, "Sorry, I couldn't have that voice note transcribed. Please send it again, or type it.")
	}
	if words = strings.TrimSpace(domain.CleanText(words)); words == "" {
		return "", domain.Errorf(domain.Invalid, "Sorry, I heard no words in that voice note.")
	}
	return words, nil
}

func requestTranscript(ctx context.Context, endpoint *config.Transcription, speech domain.Attachment) (string, error) {
	if endpoint == nil {
		return "", errors.New("it has just been removed")
	}
	key, err := endpoint.APIKey.Resolve()
	if err != nil {
		return "", err
	}
	body, contentType := channels.Form(map[string]string{"model": endpoint.Model}, "file", speech.Name, speech.Data)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(endpoint.BaseURL, "/")+"/audio/transcriptions", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", contentType)
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the endpoint answered %d", response.StatusCode)
	}
	var transcript struct{ Text string }
	err = json.NewDecoder(io.LimitReader(response.Body, maxTranscriptBytes)).Decode(&transcript)
	return transcript.Text, err
}
