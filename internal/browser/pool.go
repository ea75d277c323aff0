// Package browser drives Chromium: one process and one profile for each conversation, behind a proxy of its own.
package browser

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"holdfast/internal/config"
	"holdfast/internal/dialer"
	"holdfast/internal/domain"
)

// ErrNoPage answers a call that needs a page while none is open.
var ErrNoPage = domain.Errorf(domain.NotFound,
	"No page is open. The browser closes when it is idle, when others need its place and when the gateway restarts. Its cookies are kept: use browser_navigate.")

// Options configures a Pool.
type Options struct {
	// Dir holds the profiles.
	Dir      string
	Settings func() config.Browser
	Dialer   dialer.Dialer
	// Live returns those of the conversations that can still go on.
	Live   func(ctx context.Context, ids []string) ([]string, error)
	Logger *slog.Logger
}

// Pool starts browsers when they are needed. It is safe for concurrent use, with one call at a time for a conversation.
type Pool struct {
	options Options

	mu    sync.Mutex
	slots map[string]*slot
}

// slot is a conversation's place in the pool. Whoever set busy owns the session.
type slot struct {
	session *session
	busy    bool
	used    time.Time
}

// NewPool starts nothing.
func NewPool(options Options) *Pool { return &Pool{options: options, slots: map[string]*slot{}} }

// Seen returns the page as it was last read in a conversation.
func (p *Pool) Seen(conversationID string) (View, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if held := p.slots[conversationID]; held != nil && held.session != nil && held.session.alive() {
		if view := held.session.seen.Load(); view != nil {
			return *view, nil
		}
	}
	return View{}, ErrNoPage
}

// use runs work in the conversation's browser. One that hangs, dies or is interrupted is closed, so the next call starts clean.
func (p *Pool) use(ctx context.Context, id string, mayStart bool, work func(context.Context, *session) error) error {
	held, evicted, err := p.take(id, mayStart)
	if err != nil {
		return err
	}
	defer p.release(id, held)
	for _, old := range evicted {
		old.close()
	}
	s := held.session
	if s == nil {
		if s, err = start(ctx, p.options, p.profile(id)); err != nil {
			return err
		}
		p.mu.Lock()
		held.session = s
		forgotten := p.slots[id] != held
		p.mu.Unlock()
		if forgotten {
			s.close()
			return ErrNoPage
		}
	}
	return s.call(ctx, work)
}

// take claims the conversation's slot, and returns the sessions that had to make way.
func (p *Pool) take(id string, mayStart bool) (held *slot, evicted []*session, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held = p.slots[id]
	switch {
	case held != nil && held.busy:
		return nil, nil, domain.Errorf(domain.Conflict, "The browser is still busy with an earlier call. Try again.")
	case held != nil && held.session.alive():
		held.busy = true
		return held, nil, nil
	case !mayStart:
		return nil, nil, ErrNoPage
	case held != nil:
		evicted = append(evicted, held.session)
	case len(p.slots) >= p.options.Settings().MaxOpen:
		resting := slices.DeleteFunc(slices.Collect(maps.Keys(p.slots)), func(other string) bool { return p.slots[other].busy })
		if len(resting) == 0 {
			return nil, nil, domain.Errorf(domain.RateLimited, "All %d browsers are busy (browser.max_open). Try again shortly.", len(p.slots))
		}
		oldest := slices.MinFunc(resting, func(a, b string) int { return p.slots[a].used.Compare(p.slots[b].used) })
		evicted = append(evicted, p.slots[oldest].session)
		delete(p.slots, oldest)
	}
	held = &slot{busy: true}
	p.slots[id] = held
	return held, evicted, nil
}

func (p *Pool) release(id string, held *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held.busy, held.used = false, time.Now()
	if held.session == nil && p.slots[id] == held {
		delete(p.slots, id)
	}
}

// closeWhere closes the chosen browsers, even in mid-call.
func (p *Pool) closeWhere(chosen func(id string, held *slot) bool) {
	var closing sync.WaitGroup
	p.mu.Lock()
	for id, held := range p.slots {
		if chosen(id, held) {
			if delete(p.slots, id); held.session != nil {
				closing.Go(held.session.close)
			}
		}
	}
	p.mu.Unlock()
	closing.Wait()
}

// Close closes every browser.
func (p *Pool) Close() { p.closeWhere(func(string, *slot) bool { return true }) }

// Forget closes a conversation's browser and removes its profile.
func (p *Pool) Forget(conversationID string) error {
	p.closeWhere(func(id string, _ *slot) bool { return id == conversationID })
	return os.RemoveAll(p.profile(conversationID))
}

// Upkeep closes idle browsers, and forgets the conversations that are over.
func (p *Pool) Upkeep(ctx context.Context) error {
	idle := p.options.Settings().IdleTimeout.Std()
	p.closeWhere(func(_ string, held *slot) bool {
		return !held.busy && (time.Since(held.used) > idle || !held.session.alive())
	})
	profiles, err := os.ReadDir(p.options.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || len(profiles) == 0 {
		return err
	}
	ids := make([]string, len(profiles))
	for i, profile := range profiles {
		ids[i] = profile.Name()
	}
	live, err := p.options.Live(ctx, ids)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.Contains(live, id) {
			err = errors.Join(err, p.Forget(id))
		}
	}
	return err
}

// profile relies on a conversation's id being one that the store made up.
func (p *Pool) profile(conversationID string) string {
	return filepath.Join(p.options.Dir, filepath.Base(conversationID))
}
