// Package webhook serves the routes that other services post to: a source's
// own, OpenClaw's /hooks and ZeroClaw's /webhook.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"holdfast/api/auth"
	"holdfast/api/problem"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
	"holdfast/internal/textfile"
	"holdfast/internal/webhooks"
)

const (
	// A signature can be checked only once the body is in memory. So that strangers
	// cannot fill that, only largeBodies at a time may go past smallBodyBytes.
	smallBodyBytes = 256 << 10
	largeBodies    = 16
	defaultTimeout = 30 * time.Second
)

// Options are what the routes work with. Only Timeout may be left out.
type Options struct {
	Webhooks *webhooks.Service
	Auth     *auth.Authenticator
	Bus      *bus.Bus
	// Wake durably hands text to who's next heartbeat, which starts at once if now is set.
	Wake func(ctx context.Context, who domain.Principal, text string, now bool) error
	// Timeout is how long a body may take to arrive, and how long /webhook waits for a reply. It defaults to 30 seconds.
	Timeout time.Duration
}

type server struct {
	Options
	large chan struct{}
}

// Routes returns handlers by http.ServeMux pattern. They do their own authentication.
func Routes(options Options) map[string]http.Handler {
	if options.Timeout == 0 {
		options.Timeout = defaultTimeout
	}
	s := &server{Options: options, large: make(chan struct{}, largeBodies)}
	return map[string]http.Handler{
		"/webhooks/{source}":     s.post(s.receive),
		"/webhooks/{source}/{$}": s.post(s.receive),
		"/hooks/wake":            s.post(s.openClaw(s.wake)),
		"/hooks/agent":           s.post(s.openClaw(s.agent)),
		"/webhook":               s.post(s.zeroClaw),
	}
}

// post admits only that method, and starts the clock for the body.
func (s *server) post(handle http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			problem.New(http.StatusMethodNotAllowed, "This route takes POST.").Write(w)
			return
		}
		// It fails only for a writer that has no connection.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(s.Timeout))
		handle(w, r)
	})
}

func (s *server) receive(w http.ResponseWriter, r *http.Request) {
	release := func() {}
	defer func() { release() }()
	delivery, err := s.Webhooks.Receive(r.Context(), r.PathValue("source"), func() (webhooks.Request, error) {
		body, err := readBody(w, r, webhooks.MaxBodyBytes, func() error {
			select {
			case s.large <- struct{}{}:
				release = func() { <-s.large }
				return nil
			case <-time.After(s.Timeout / 2):
				return domain.Errorf(domain.Unavailable, "Too many large bodies are arriving at once. Try again in a moment.")
			}
		})
		return webhooks.Request{Header: r.Header, Body: body}, err
	})
	if err != nil {
		s.problemOf(r, err).Write(w)
		return
	}
	answer := struct {
		OK    bool          `json:"ok"`
		RunID *domain.RunID `json:"run_id"`
		// ReceiptID is Skynet's name for the same.
		ReceiptID *domain.RunID `json:"receipt_id,omitempty"`
	}{OK: true}
	if delivery.Run != "" {
		answer.RunID, answer.ReceiptID = &delivery.Run, &delivery.Run
	}
	writeJSON(w, http.StatusAccepted, answer)
}

var errSlowBody = domain.Errorf(domain.Invalid, "The body was cut short, or did not arrive in time.")

// readBody refuses a body that announces too great a size before reading any of it. It asks mayGrow before going past smallBodyBytes.
func readBody(w http.ResponseWriter, r *http.Request, limit int64, mayGrow func() error) ([]byte, error) {
	if err := webhooks.CheckSize(r.ContentLength, limit); err != nil {
		return nil, err
	}
	var body bytes.Buffer
	limited := http.MaxBytesReader(w, r.Body, limit)
	_, err := body.ReadFrom(io.LimitReader(limited, smallBodyBytes+1))
	if err == nil && body.Len() > smallBodyBytes {
		if err := mayGrow(); err != nil {
			return nil, err
		}
		_, err = body.ReadFrom(limited)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, webhooks.CheckSize(limit+1, limit)
	}
	if err != nil {
		return nil, errSlowBody
	}
	// Left in place, the deadline would end a request that waits for its reply.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	return body.Bytes(), nil
}

// readJSON reads the body of a request that has been authenticated. An empty one leaves into as it is.
func readJSON(w http.ResponseWriter, r *http.Request, limit int64, into any) error {
	body, err := readBody(w, r, limit, func() error { return nil })
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	err = json.Unmarshal([]byte(textfile.Decode(body)), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return domain.Errorf(domain.Invalid, "%s must be a %s", wrong.Field, wrong.Type)
	}
	if err != nil {
		return domain.Errorf(domain.Invalid, "the body must be a JSON object")
	}
	return nil
}

// problemOf logs a failure whose cause the sender will not be shown.
func (s *server) problemOf(r *http.Request, err error) *problem.Details {
	if domain.CodeOf(err) == domain.Internal && r.Context().Err() == nil {
		s.Webhooks.Logger.ErrorContext(r.Context(), "a webhook request failed", "route", r.Pattern, "error", err)
	}
	return problem.Of(err)
}

// writeError answers in the {ok, error} shape that OpenClaw's and ZeroClaw's senders read.
func (s *server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	details := s.problemOf(r, err)
	for name, values := range details.GetHeaders() {
		w.Header()[name] = values
	}
	writeJSON(w, details.Status, map[string]any{"ok": false, "error": details.Detail})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only when the client has gone.
}
