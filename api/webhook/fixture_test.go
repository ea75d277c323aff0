package webhook_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/api/auth"
	"holdfast/api/webhook"
	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/postgres/pgtest"
	"holdfast/internal/redact"
	"holdfast/internal/webhooks"
)

const (
	secret     = "the-hook-secret"
	ownerToken = "the-owner-token"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// fixture serves the routes on a real database. No worker runs, so runs stay pending.
type fixture struct {
	*webhooks.Service
	t   *testing.T
	url string

	mu    sync.Mutex
	wakes []string
}

func start(t *testing.T, settings string, timeout time.Duration) *fixture {
	t.Helper()
	files := config.Options{Home: home.Dir(t.TempDir()), Environ: []string{"SECRET=" + secret}}
	require.NoError(t, files.Home.EnsureFile("config.yaml", []byte(settings)))
	loaded, err := config.Load(files)
	require.NoError(t, err)
	store, err := db.Open(t.Context(), pgtest.URL(t), []byte("key"))
	require.NoError(t, err)
	t.Cleanup(store.Close)
	events := bus.New()
	store.OnCommit(func(commit db.Commit) { events.Publish(commit.Events...) })
	f := &fixture{t: t, Service: &webhooks.Service{
		Store: store, Intake: intake.New(store, events), Config: func() *config.Config { return loaded }, Files: files,
		ToolNames: func() []string {
			return []string{"read_file", "list_files", "search_files", "write_file", "request_approval", "bash"}
		},
		Scrubber: new(redact.Scrubber), Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}}
	mux := http.NewServeMux()
	for pattern, handler := range webhook.Routes(webhook.Options{
		Webhooks: f.Service, Auth: auth.New(auth.Options{OwnerToken: ownerToken}), Bus: events, Wake: f.wake, Timeout: timeout,
	}) {
		mux.Handle(pattern, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fixture) wake(_ context.Context, who domain.Principal, text string, now bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wakes = append(f.wakes, fmt.Sprintln(who.ID, text, now))
	return nil
}

type answer struct {
	status int
	header http.Header
	text   string
}

func (a answer) field(name string) string {
	var fields map[string]any
	_ = json.Unmarshal([]byte(a.text), &fields)
	value, _ := fields[name].(string)
	return value
}

// post is safe to call from any goroutine: a failure comes back as status 0.
func (f *fixture) post(path, body string, headers ...string) answer {
	return f.stream(path, strings.NewReader(body), headers...)
}

func (f *fixture) stream(path string, body io.Reader, headers ...string) answer {
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url+path, body)
	if err != nil {
		return answer{text: err.Error()}
	}
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{text: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

func digest(key, text string) string {
	sum := hmac.New(sha256.New, []byte(key))
	sum.Write([]byte(text))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// signed posts as GitHub does.
func (f *fixture) signed(source, body string, headers ...string) answer {
	return f.post("/webhooks/"+source, body, append(headers, "X-Hub-Signature-256", "sha256="+digest(secret, body))...)
}

func (f *fixture) runOf(a answer) domain.Run {
	f.t.Helper()
	require.Equal(f.t, http.StatusAccepted, a.status, a.text)
	if a.status == http.StatusAccepted && a.field("status") == "" {
		require.Equal(f.t, a.field("run_id"), a.field("receipt_id"))
	}
	run, err := f.Store.LoadRun(f.t.Context(), domain.RunID(a.field("run_id")+a.field("runId")))
	require.NoError(f.t, err)
	return run
}

func (f *fixture) messageOf(run domain.Run) string {
	f.t.Helper()
	entries, err := f.Store.Transcript(f.t.Context(), run)
	require.NoError(f.t, err)
	return entries[len(entries)-1].Message.Text()
}

func (f *fixture) runs() []domain.Run {
	f.t.Helper()
	page, err := f.Store.Runs(f.t.Context(), domain.Owner, db.RunFilter{}, db.Paging{Limit: db.MaxPageSize})
	require.NoError(f.t, err)
	return page.Items
}

func (f *fixture) deliveries(outcome domain.WebhookOutcome) []domain.WebhookDelivery {
	f.t.Helper()
	page, err := f.Store.WebhookDeliveries(f.t.Context(), domain.Owner, "", outcome, db.Paging{Limit: db.MaxPageSize})
	require.NoError(f.t, err)
	return page.Items
}
