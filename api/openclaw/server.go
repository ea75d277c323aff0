// Package openclaw serves the OpenClaw gateway protocol, versions 3 and 4, over WebSocket.
// In its comments the old client is OpenClaw 2026.2.17, and the new one 2026.9.6.
package openclaw

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"holdfast/api/auth"
	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/intake"
	"holdfast/internal/jobs"
	"holdfast/internal/redact"
	"holdfast/internal/skills"
)

// Options are what a Server works with. All but Version and Logger are required.
type Options struct {
	Store  *db.Store
	Bus    *bus.Bus
	Intake *intake.Intake
	Jobs   *jobs.Service
	Auth   *auth.Authenticator
	Config func() *config.Config
	// Other, if set, serves the clients that speak it.
	Other  Dialect
	Skills *skills.Registry
	// Agents, if set, lists the agents. Otherwise there is only main.
	Agents func() []domain.AgentInfo
	// Problems reports what is configured but cannot work.
	Problems func(context.Context) []domain.Problem
	Scrubber *redact.Scrubber
	LogFile  string
	Version  string
	Logger   *slog.Logger
}

// limits are stated in docs/openclaw.md.
type limits struct {
	strangerFrame int
	frame         int
	// skippedFrame is how much of an oversized frame is read past to keep the connection.
	skippedFrame int64
	strangers    int
	requests     int
	handshake    time.Duration
	write        time.Duration
	request      time.Duration
	tick         time.Duration
}

var defaultLimits = limits{
	strangerFrame: 64 << 10, frame: 8 << 20, skippedFrame: 64 << 20,
	strangers: 1024, requests: 256,
	handshake: 10 * time.Second, write: 30 * time.Second, request: 30 * time.Second, tick: 30 * time.Second,
}

// Server is an http.Handler for WebSocket upgrades. It is safe for concurrent use.
type Server struct {
	options Options
	limits  limits
	methods map[string]method
	started time.Time

	mu         sync.Mutex
	conns      map[*conn]struct{}
	jobWatches map[string]*jobWatch
	// strangers counts the connections that have not signed in.
	strangers int
	closing   bool
	handlers  sync.WaitGroup
}

// New returns a server. Call Shutdown when done: http.Server does not close upgraded connections.
func New(options Options) *Server {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	if options.Version == "" {
		options.Version = "dev"
	}
	return &Server{options: options, limits: defaultLimits, methods: methodTable(), started: time.Now(), conns: map[*conn]struct{}{}, jobWatches: map[string]*jobWatch{}}
}

// ServeHTTP upgrades the request and signs the client in. The connection is then served until it ends, or until Shutdown.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if refusal := s.admit(); refusal != "" {
		w.Header().Set("Retry-After", "1")
		http.Error(w, refusal, http.StatusServiceUnavailable)
		return
	}
	defer s.handlers.Done()
	known := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.strangers--
	})
	defer known()
	// Accept refuses a browser whose Origin is neither this Host nor one of the patterns.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: s.options.Config().Gateway.AllowedHosts})
	if err != nil {
		return // Accept has answered.
	}
	c := newConn(s, socket)
	var connect request
	signedIn := false
	defer func() {
		// Leaving net/http's goroutine frees its stack and buffers, which an idle client would otherwise hold on to.
		s.handlers.Go(func() {
			defer c.end()
			defer s.forget(c)
			if signedIn {
				c.serve(connect)
			}
		})
	}()
	if s.track(c) {
		c.offerTo(s.options.Other, r, known)
		connect, signedIn = c.signIn(r)
	}
}

func (s *Server) admit() (refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return "The gateway is stopping."
	}
	if s.strangers >= s.limits.strangers {
		return fmt.Sprintf("%d connections are waiting to sign in, which is the limit. Try again in a moment.", s.strangers)
	}
	s.strangers++
	s.handlers.Add(1)
	return ""
}

// Clients counts the connections that have signed in, in any dialect.
func (s *Server) Clients() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A stranger is counted a moment before its connection is.
	return max(len(s.conns)-s.strangers, 0)
}

func (s *Server) track(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.conns[c] = struct{}{}
	}
	return !s.closing
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

// Shutdown tells every client, closes its connection and waits for its
// goroutines. If ctx ends first, it cuts the connections and returns ctx's error.
func (s *Server) Shutdown(ctx context.Context) error {
	var farewells sync.WaitGroup
	s.mu.Lock()
	s.closing = true
	for c := range s.conns {
		farewells.Go(func() {
			defer context.AfterFunc(ctx, c.drop)()
			c.emit("shutdown", object{"reason": "gateway stopping"})
			c.close(websocket.StatusServiceRestart, "gateway stopping")
		})
	}
	s.mu.Unlock()
	done := make(chan struct{})
	go func() {
		farewells.Wait()
		s.handlers.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("close OpenClaw connections: %w", ctx.Err())
	}
}
