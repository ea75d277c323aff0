package embed

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast/internal/filelock"
	"holdfast/internal/prereq"
)

// The reference holds the first 16 numbers of each vector from sentence-transformers.
func TestVectorsMatchSentenceTransformers(t *testing.T) {
	t.Parallel()
	folder := prereq.MiniLM(t)
	for _, file := range miniLMFiles {
		require.True(t, file.isIn(folder), "%s is not the pinned file", file.name)
	}
	raw, err := os.ReadFile("testdata/reference.json")
	require.NoError(t, err)
	var references []struct {
		Text   string
		Vector []float32
	}
	require.NoError(t, json.Unmarshal(raw, &references))
	require.NotEmpty(t, references)
	model := FromFolder(folder)
	for _, want := range references {
		got, err := model.Embed(t.Context(), []string{want.Text})
		require.NoError(t, err)
		require.Len(t, got[0], 384)
		require.InDeltaSlice(t, want.Vector, got[0][:len(want.Vector)], 1e-5, want.Text)
	}
}

func TestADamagedFolderIsNamed(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	const config = `{"model_type":"bert","hidden_act":"gelu","hidden_size":4,"intermediate_size":4,"num_attention_heads":2,"num_hidden_layers":1,"max_position_embeddings":512,"vocab_size":3}`
	const header = `{"embeddings.word_embeddings.weight":{"dtype":"F32","shape":[3,4],"data_offsets":[0,48]}}`
	for _, step := range []struct{ file, content, complaint string }{
		{"config.json", `{"model_type":"mpnet"}`, "does not describe a BERT model"},
		{"config.json", config, "vocab.txt: no such file"},
		{"vocab.txt", "[CLS]\n[SEP]\n", "lacks [UNK]"},
		{"vocab.txt", "[CLS]\r\n[SEP]\r\n[UNK]\r\n", "model.safetensors: no such file"},
		{"model.safetensors", "version https://git-lfs.github.com/spec/v1", "not a safetensors file"},
		{"model.safetensors", string([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0}) + header, "cut short"},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, step.file), []byte(step.content), 0o600))
		_, err := FromFolder(folder).Embed(t.Context(), []string{"hello"})
		require.ErrorContains(t, err, step.complaint)
	}
}

func TestADownloadKeepsOnlyWhatMatchesItsChecksum(t *testing.T) {
	t.Parallel()
	var served atomic.Value
	var requests atomic.Int32
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path == "/sentence-transformers/all-MiniLM-L6-v2/resolve/main/weights" {
			_, _ = fmt.Fprint(w, served.Load())
		}
	}))
	defer hub.Close()
	folder := t.TempDir()
	var log strings.Builder
	prepare := func() error {
		model := MiniLM(folder, hub.URL+"/", slog.New(slog.NewTextHandler(&log, nil)))
		model.download.files = []pinnedFile{{"weights", 5, fmt.Sprintf("%x", sha256.Sum256([]byte("right")))}}
		return model.Prepare(t.Context())
	}
	for _, wrong := range []string{"wrong", "rig", "right and more"} {
		served.Store(wrong)
		require.ErrorContains(t, prepare(), "checksum")
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Empty(t, left)
	}
	served.Store("right")
	log.Reset()
	require.NoError(t, prepare())
	require.Contains(t, log.String(), "percent=100")
	require.NoError(t, prepare())
	require.EqualValues(t, 4, requests.Load(), "a good file is not fetched again")
	require.NoError(t, os.WriteFile(filepath.Join(folder, "weights"), []byte("rot"), 0o600))
	require.NoError(t, prepare())
	require.EqualValues(t, 5, requests.Load(), "a damaged one is")
}

// They would otherwise share a draft, and one would publish what the other has half written.
func TestProcessesOfOneHomeTakeTurnsToDownload(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	var free atomic.Bool
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if unlock, err := filelock.Folder(impatient, folder); err == nil {
			free.Store(true)
			unlock()
		}
		_, _ = fmt.Fprint(w, "right")
	}))
	defer hub.Close()
	model := MiniLM(folder, hub.URL, slog.New(slog.DiscardHandler))
	model.download.files = []pinnedFile{{"weights", 5, fmt.Sprintf("%x", sha256.Sum256([]byte("right")))}}
	require.NoError(t, model.Prepare(t.Context()))
	require.False(t, free.Load())
}

func TestAnEndpointsAnswerIsOrderedScaledAndChecked(t *testing.T) {
	t.Parallel()
	ask := func(status int, answer string) ([][]float32, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.URL.Path != "/v1/embeddings" || r.Header.Get("Authorization") != "Bearer s3cret" || string(body) != `{"input":["a","b"],"model":"m"}` {
				status = http.StatusBadRequest
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, answer)
		}))
		defer server.Close()
		return Endpoint{BaseURL: server.URL + "/v1/", Model: "m", Key: func() (string, error) { return "s3cret", nil }}.Embed(t.Context(), []string{"a", "b"})
	}
	vectors, err := ask(200, `{"data":[{"index":1,"embedding":[0,2]},{"index":0,"embedding":[3,4]}]}`)
	require.NoError(t, err)
	require.InDeltaSlice(t, []float32{0.6, 0.8, 0, 1}, append(vectors[0], vectors[1]...), 1e-6)
	for answer, complaint := range map[string]string{
		`<html>`: "not a list of embeddings",
		`{"data":[{"index":0,"embedding":[1]},{"index":7,"embedding":[1]}]}`:   "empty",
		`{"data":[{"index":0,"embedding":[1]},{"index":1,"embedding":[0]}]}`:   "zero",
		`{"data":[{"index":0,"embedding":[1]},{"index":1,"embedding":[1,1]}]}`: "both 1 and 2",
	} {
		_, err = ask(200, answer)
		require.ErrorContains(t, err, complaint)
	}
	_, err = ask(401, "bad key s3cret")
	require.ErrorContains(t, err, "401")
	require.NotContains(t, err.Error(), "s3cret")
}

func BenchmarkMiniLM(b *testing.B) {
	folder := prereq.MiniLM(b)
	const sentence = "The ferry leaves at nine and the bakery opens at six. "
	loaded := FromFolder(folder)
	for name, run := range map[string]func() ([][]float32, error){
		"load and a query": func() ([][]float32, error) { return FromFolder(folder).Embed(b.Context(), []string{sentence}) },
		"query":            func() ([][]float32, error) { return loaded.Embed(b.Context(), []string{sentence}) },
		"longest passage":  func() ([][]float32, error) { return loaded.Embed(b.Context(), []string{strings.Repeat(sentence, 30)}) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := run()
				require.NoError(b, err)
			}
		})
	}
}
