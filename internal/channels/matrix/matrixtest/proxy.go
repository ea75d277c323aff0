package matrixtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
)

// faults stands between the agent and Synapse.
type faults struct {
	mu        sync.Mutex
	firstSync string
	replay    bool
	failures  int
	holding   bool
	held      []any
	sent      bytes.Buffer
}

func (f *faults) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// Replay implements channeltest.Replays: the next sync starts from the first.
func (f *faults) Replay() { f.change(func() { f.replay = true }) }

// FailSends implements channeltest.Outages. Each message arrives, and only the answer is a 502 or a 429.
func (f *faults) FailSends(count int) { f.change(func() { f.failures = count }) }

// HoldKeys keeps back what is sent to the agent's device, or lets it through with the next sync.
func (f *faults) HoldKeys(hold bool) { f.change(func() { f.holding = hold }) }

// Wire returns the bodies of all the agent's requests.
func (f *faults) Wire() (sent string) {
	f.change(func() { sent = f.sent.String() })
	return sent
}

func (f *faults) proxy(to *url.URL) http.Handler {
	return &httputil.ReverseProxy{
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		ModifyResponse: f.answer,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(to)
			r.Out.Header.Del("Accept-Encoding")
			f.mu.Lock()
			defer f.mu.Unlock()
			if r.Out.Body != nil {
				body, _ := io.ReadAll(r.Out.Body)
				f.sent.Write(body)
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
			if query := r.Out.URL.Query(); f.replay && query.Get("timeout") == "0" {
				query.Set("since", f.firstSync)
				r.Out.URL.RawQuery, f.replay = query.Encode(), false
			}
		},
	}
}

func (f *faults) answer(response *http.Response) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var body Object
	switch path := response.Request.URL.Path; {
	case strings.Contains(path, "/send/") && f.failures > 0:
		f.failures--
		response.StatusCode = []int{http.StatusTooManyRequests, http.StatusBadGateway}[f.failures%2]
		body = Object{"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": 50}
	case strings.HasSuffix(path, "/sync") && response.StatusCode == http.StatusOK:
		if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
			return err
		}
		f.firstSync = cmp.Or(f.firstSync, body["next_batch"].(string))
		if arrived, ok := body["to_device"].(Object); ok {
			f.held = append(f.held, arrived["events"].([]any)...)
		}
		if delete(body, "to_device"); !f.holding {
			body["to_device"], f.held = Object{"events": f.held}, nil
		}
	default:
		return nil
	}
	_ = response.Body.Close()
	changed, err := json.Marshal(body)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(changed)), -1
	response.Header.Del("Content-Length")
	return err
}
