package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/domain"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

const (
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	// steadyAfter is how long a connection must last for its failure to start a new series.
	steadyAfter = 10 * time.Second
	healthKey   = "hub/health"
	saveWithin  = 5 * time.Second
)

var errSilent = errors.New("the service has stopped answering")

type health struct {
	mu     sync.Mutex
	status domain.Channel
	heard  time.Time
	// busy counts the events in the hub's hands, whose time is not the service's silence.
	busy int
}

func (h *health) get() domain.Channel {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.status
}

func (h *health) set(status domain.Channel) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if status.Since.IsZero() {
		if status.Since = h.status.Since; status.State != h.status.State {
			status.Since = time.Now()
		}
	}
	changed, h.status = status != h.status, status
	return changed
}

func (h *health) hear(busy int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.heard, h.busy = time.Now(), h.busy+busy
}

func (h *health) silentFor(limit time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return limit > 0 && h.busy == 0 && time.Since(h.heard) > limit
}

// Alive implements channels.Inbox.
func (c *channel) Alive() {
	if c.health.hear(0); !c.health.get().Elsewhere {
		c.report(domain.Channel{State: domain.ChannelConnected})
	}
}

// report also leaves the status where the other gateways read it.
func (c *channel) report(status domain.Channel) {
	if !c.health.set(status) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveWithin)
	defer cancel()
	saved, _ := json.Marshal(c.health.get())
	if err := c.state.Set(ctx, healthKey, saved); err != nil {
		c.Logger.Warn("could not save a channel's health", "channel", c.kind.Name, "error", err)
	}
}

// keep holds the connection whenever no other gateway does.
func (c *channel) keep(ctx context.Context) {
	standBy := func() {
		status := domain.Channel{State: domain.ChannelConnecting}
		if saved, err := c.state.Get(ctx, healthKey); err == nil {
			_ = json.Unmarshal(saved, &status) // With nothing saved, it is still connecting.
		}
		status.Elsewhere = true
		c.health.set(status)
	}
	for ctx.Err() == nil {
		if err := c.Store.HoldChannel(ctx, c.kind.Name, standBy, c.reconnect); err != nil && ctx.Err() == nil {
			c.Logger.Warn("a channel waits for the database", "channel", c.kind.Name, "error", err)
			c.health.set(domain.Channel{State: domain.ChannelConnecting})
			_ = sleep.For(ctx, time.Second)
		}
	}
}

func (c *channel) reconnect(ctx context.Context) {
	c.report(domain.Channel{State: domain.ChannelConnecting})
	if len(c.access.AllowedUsers) == 1 {
		// Settled now, so that adding a user before the first message changes nothing. A failure is met again then.
		_, _ = c.userOf(ctx, c.access.AllowedUsers[0])
	}
	for backoff := firstBackoff; ; backoff = min(2*backoff, longestBackoff) {
		began := time.Now()
		err := c.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if c.health.get().State == domain.ChannelConnected && time.Since(began) > steadyAfter {
			backoff = firstBackoff
		}
		wait := backoff + rand.N(backoff/4)
		if err != nil {
			// The problem keeps its words from one failure to the next, so that the owner is told once.
			status := domain.Channel{
				State: domain.ChannelDegraded, Detail: domain.Clip(c.Scrubber.String(err.Error()), 500),
				Problem: fmt.Sprintf("The connection to %s is down, and Holdfast keeps trying. `holdfast channels doctor` says more.", c.kind.Title),
			}
			if refused, ok := errors.AsType[*channels.Error](err); ok {
				status.Problem, wait = c.Scrubber.String(refused.Reason), max(wait, refused.RetryAfter)
			}
			c.Logger.Warn("a channel's connection failed", "channel", c.kind.Name, "error", status.Detail, "retry_in", wait)
			c.report(status)
		}
		if sleep.For(ctx, wait) != nil {
			return
		}
	}
}

// connect runs the adapter once, and ends it if it falls silent.
func (c *channel) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.health.hear(0)
	ended := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				c.Logger.Error("a channel's adapter panicked", "channel", c.kind.Name, "stack", string(debug.Stack()))
				ended <- fmt.Errorf("the adapter panicked: %v", cause)
			}
		}()
		ended <- c.adapter.Run(ctx, c)
	}()
	for ticks := time.Tick(time.Second); ; {
		select {
		case err := <-ended:
			if errors.Is(context.Cause(ctx), errSilent) {
				return errSilent
			}
			return redact.WithoutURL(err)
		case <-ticks:
			if c.health.silentFor(c.traits.Silence) {
				cancel(errSilent)
			}
		}
	}
}
