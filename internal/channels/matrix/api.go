package matrix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
)

const (
	clientAPI        = "/_matrix/client/v3"
	answerWithin     = pollFor + 20*time.Second
	maxResponseBytes = 64 << 20
	longestPause     = time.Hour
)

type object = map[string]any

// refusal is the homeserver's error. It unwraps to the hub's, unless it is the server's own failure.
type refusal struct {
	Code       string `json:"errcode"`
	Message    string `json:"error"`
	RetryAfter int64  `json:"retry_after_ms"`
	status     int
	meaning    error
}

func (r *refusal) Error() string { return r.meaning.Error() }
func (r *refusal) Unwrap() error { return r.meaning }

func refusalOf(err error) refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return *refused
	}
	return refusal{}
}

var errNoHomeserver = &channels.Error{Reason: "channels.matrix.homeserver does not answer as a Matrix homeserver. Give the address of its client API, as in https://matrix.example.com."}

func readRefusal(response *http.Response) *refusal {
	r := &refusal{status: response.StatusCode}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(r) // A proxy's errors are not JSON.
	said := domain.Clip(fmt.Sprintf("%d %s %s", r.status, r.Code, r.Message), 300)
	switch {
	case r.status == http.StatusTooManyRequests:
		seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32)
		pause := min(cmp.Or(max(r.RetryAfter, 0), max(seconds, 0)*1000, 5000), longestPause.Milliseconds())
		r.meaning = &channels.Error{Reason: "The Matrix homeserver asks for a pause.", RetryAfter: time.Duration(pause) * time.Millisecond}
	case r.status == http.StatusRequestEntityTooLarge:
		r.meaning = channels.Refused("That is larger than the Matrix homeserver takes.")
	case r.status >= 500 || r.status == http.StatusRequestTimeout:
		r.meaning = errors.New("the Matrix homeserver failed: " + said)
	case r.Code == "":
		r.meaning = errNoHomeserver
	case r.status == http.StatusUnauthorized:
		r.meaning = &channels.Error{Reason: "The Matrix homeserver refuses channels.matrix.access_token. Get a new one, or set channels.matrix.password instead."}
	default:
		r.meaning = channels.Refused("The Matrix homeserver refused: %s", said)
	}
	return r
}

// encode leaves HTML unescaped, as the homeserver does when it measures an event.
func encode(value any) json.RawMessage {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Only plain data comes here.
	return bytes.TrimSpace(buffer.Bytes())
}

// route fills a path's %s with escaped ids.
func route(pattern string, ids ...string) string {
	escaped := make([]any, len(ids))
	for i, id := range ids {
		escaped[i] = url.PathEscape(id)
	}
	return fmt.Sprintf(pattern, escaped...)
}

// request returns a successful response's body and headers.
func (s *session) request(ctx context.Context, method, path, contentType string, body []byte, limit int64) ([]byte, http.Header, error) {
	bounded, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	request, err := http.NewRequestWithContext(bounded, method, s.homeserver+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, redact.WithoutURL(err)
	}
	request.Header.Set("Content-Type", contentType)
	if s.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+s.bearer)
	}
	response, err := s.client.Do(request)
	if err != nil {
		// HTTP/2 would otherwise try the same dead connection again.
		s.client.CloseIdleConnections()
		return nil, nil, fmt.Errorf("reach channels.matrix.homeserver: %w", redact.WithoutURL(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		refused := readRefusal(response)
		if refused.status == http.StatusUnauthorized {
			if s.current.CompareAndSwap(s, nil); s.password != "" {
				refused.meaning = errors.New("the Matrix session has ended, and Holdfast will sign in again")
			}
		}
		return nil, nil, refused
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, nil, channels.Refused("The Matrix homeserver's answer is larger than %d MiB.", limit>>20)
	}
	return data, response.Header, err
}

// call makes a request of the client API. in and out may be nil.
func (s *session) call(ctx context.Context, method, path string, in, out any) error {
	var body []byte
	if in != nil {
		body = encode(in)
	}
	data, _, err := s.request(ctx, method, clientAPI+path, "application/json", body, maxResponseBytes)
	if err != nil || out == nil {
		return err
	}
	if !json.Valid(data) {
		return errNoHomeserver
	}
	// Others write much of what comes back, and one field of the wrong type must not hold up the rest.
	_ = json.Unmarshal(data, out)
	return nil
}
