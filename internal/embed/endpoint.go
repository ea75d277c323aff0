package embed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"holdfast/internal/redact"
)

const (
	endpointTimeout = 2 * time.Minute
	maxAnswerBytes  = 16 << 20
)

// Endpoint is a service with OpenAI's embeddings API.
type Endpoint struct {
	// BaseURL is what comes before /embeddings.
	BaseURL, Model string
	// Key is asked for at each request. It returns "" if the service needs none.
	Key func() (string, error)
}

// Name implements Embedder.
func (e Endpoint) Name() string { return e.Model }

// Prepare implements Embedder. There is nothing to download.
func (Endpoint) Prepare(context.Context) error { return nil }

// Progress implements Embedder.
func (Endpoint) Progress() (done, total int64) { return 0, 0 }

// Embed implements Embedder.
func (e Endpoint) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := e.ask(ctx, texts)
	if err != nil {
		return nil, fmt.Errorf("ask the embeddings endpoint: %w; check base_url, model and api_key under memory.search", redact.WithoutURL(err))
	}
	return vectors, nil
}

func (e Endpoint) ask(ctx context.Context, texts []string) ([][]float32, error) {
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()
	key, err := e.Key()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(map[string]any{"model": e.Model, "input": texts})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(e.BaseURL, "/")+"/embeddings", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	// The body of a refusal may quote the key or the notes.
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return readVectors(io.LimitReader(response.Body, maxAnswerBytes), len(texts))
}

func readVectors(body io.Reader, count int) ([][]float32, error) {
	var answer struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("its answer is not a list of embeddings: %w", err)
	}
	vectors := make([][]float32, count)
	for _, item := range answer.Data {
		if item.Index >= 0 && item.Index < count {
			vectors[item.Index] = item.Embedding
		}
	}
	for _, vector := range vectors {
		if err := normalize(vector); err != nil {
			return nil, err
		}
		if len(vector) != len(vectors[0]) {
			return nil, fmt.Errorf("it gave vectors of both %d and %d numbers", len(vectors[0]), len(vector))
		}
	}
	return vectors, nil
}
