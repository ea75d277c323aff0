package mcpclient

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/internal/client"
	"holdfast/internal/config"
	"holdfast/internal/domain"
)

const (
	firstPause = 250 * time.Millisecond
	lastPause  = time.Minute
	// relistEvery finds new tools of a server that does not announce them.
	relistEvery         = 5 * time.Minute
	recheckSecretsEvery = 5 * time.Second
)

// server is one entry of the config, and the goroutine that keeps it connected.
type server struct {
	hub     *Hub
	name    string
	entry   atomic.Pointer[config.MCPServer]
	started time.Time
	stop    context.CancelFunc
	// known is closed once the tools are, or the first attempt has failed.
	known, done chan struct{}
	// hurry ends the pause between attempts, and relist asks for the tools again.
	hurry, relist chan struct{}

	mu   sync.Mutex
	live *session
	// tried is closed and replaced at the end of each attempt.
	tried    chan struct{}
	problem  error
	restarts int
	tools    []Tool
	skipped  []string
}

// start waits for the server that this one replaces, since both may want the same files or ports.
func (h *Hub) start(entry config.MCPServer, replaced *server) *server {
	ctx, stop := context.WithCancel(context.Background())
	s := &server{
		hub: h, name: entry.Name, started: time.Now(), stop: stop, restarts: -1,
		known: make(chan struct{}), done: make(chan struct{}), tried: make(chan struct{}), hurry: make(chan struct{}, 1), relist: make(chan struct{}, 1),
	}
	s.entry.Store(&entry)
	h.running.Go(func() {
		defer close(s.done)
		if replaced != nil {
			<-replaced.done
		}
		s.supervise(ctx)
	})
	return s
}

func (s *server) settings() config.MCPServer { return *s.entry.Load() }

func (s *server) configure(entry config.MCPServer) {
	if before := s.entry.Swap(&entry); !slices.Equal(before.Tools, entry.Tools) {
		signal(s.relist)
	}
	signal(s.hurry)
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (s *server) supervise(ctx context.Context) {
	markKnown := sync.OnceFunc(func() { close(s.known) })
	defer markKnown()
	if rows, err := s.hub.options.Store.MCPTools(ctx, s.name); err == nil && len(rows) > 0 {
		s.publish(rows, nil)
		markKnown()
	}
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, lastPause) {
		live, err := s.connect(ctx)
		s.settle(live, err)
		markKnown()
		if err == nil {
			since := time.Now()
			s.watch(ctx, live)
			live.close()
			if time.Since(since) > lastPause {
				pause = firstPause
			}
		}
		select {
		case <-time.After(pause):
		case <-s.hurry:
		case <-ctx.Done():
		}
	}
}

func (s *server) connect(ctx context.Context) (*session, error) {
	live, err := s.hub.dial(ctx, s.settings(), func() { signal(s.relist) })
	if err != nil {
		return nil, err
	}
	if err := s.refresh(ctx, live); err != nil {
		live.close()
		return nil, err
	}
	return live, nil
}

// settle ends an attempt, and with it the wait of everyone who needs the server.
func (s *server) settle(live *session, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !errors.Is(err, context.Canceled) && (s.problem == nil || s.problem.Error() != err.Error()) {
		s.hub.options.Logger.Warn("an MCP server is not available", "server", s.name, "error", err)
	}
	if s.live, s.problem = live, err; err == nil {
		s.restarts++
	}
	select {
	case <-s.hurry:
	default:
	}
	close(s.tried)
	s.tried = make(chan struct{})
}

// watch returns when the session should be replaced.
func (s *server) watch(ctx context.Context, live *session) {
	defer s.drop(live)
	for lists, secrets := time.Tick(relistEvery), time.Tick(recheckSecretsEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-live.dropped:
			return
		case <-live.ended:
			s.hub.options.Logger.Warn("an MCP server has stopped, and is started again", "server", s.name, "error", live.explain(errStopped))
			return
		case <-secrets:
			// A vault that is locked for now is no reason to stop what works.
			if now, err := environment(s.settings()); err == nil && !slices.Equal(now, live.environment) {
				return
			}
		case <-lists:
			signal(s.relist)
		case <-s.relist:
			_ = s.refresh(ctx, live) // It drops a session that is broken.
			// A server that announces changes without end gets no more than this.
			select {
			case <-time.After(firstPause):
			case <-ctx.Done():
			}
		}
	}
}

// drop gives a session up, so that the next caller waits for a new one.
func (s *server) drop(live *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == live {
		s.live = nil
		close(live.dropped)
	}
}

// session returns the live session, or the outcome of the next attempt at one.
func (s *server) session(ctx context.Context) (*session, error) {
	s.mu.Lock()
	live, tried := s.live, s.tried
	if live == nil {
		signal(s.hurry)
	}
	s.mu.Unlock()
	if live != nil {
		return live, nil
	}
	select {
	case <-tried:
	case <-s.done:
	case <-time.After(s.settings().Timeout.Std()):
		return nil, timeoutError(s.settings())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.live != nil:
		return s.live, nil
	case s.problem != nil && !errors.Is(s.problem, context.Canceled):
		return nil, s.problem
	}
	return nil, errStopped
}

func (s *server) restart(ctx context.Context) client.MCPServer {
	s.mu.Lock()
	live := s.live
	s.mu.Unlock()
	if live != nil {
		s.drop(live)
	}
	_, _ = s.session(ctx) // The status tells how it went.
	return s.status()
}

func (s *server) status() client.MCPServer {
	status := s.hub.describe(s.settings(), client.MCPStarting)
	for _, tool := range s.offered() {
		status.Tools = append(status.Tools, client.MCPTool{
			Name: tool.Name, OwnName: tool.Definition.Name, Description: tool.Description,
			ReadOnly: tool.ReadOnly(), ClaimsReadOnly: tool.ClaimsReadOnly, Change: tool.Change,
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	status.Restarts, status.Skipped = max(s.restarts, 0), s.skipped
	switch {
	case s.live != nil:
		status.State = client.MCPReady
	case s.problem != nil:
		status.State, status.Problem = client.MCPFailed, s.hub.words(s.problem)
		if errors.Is(s.problem, ErrSignIn) {
			status.State = client.MCPSignIn
		}
	}
	return status
}

// words returns all of an error, as the owner may read it.
func (h *Hub) words(err error) string {
	return domain.Clip(h.options.Scrubber.String(domain.CleanText(err.Error())), 1500)
}
