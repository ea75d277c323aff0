package hub

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"holdfast/internal/channels"
	"holdfast/internal/redact"
	"holdfast/internal/sleep"
)

const (
	burst = 3
	// idleLanes is how many chats' lanes are kept before the idle ones are dropped.
	idleLanes = 1000
)

// pace keeps one process within a service's rates. The service's own refusals cover what several add up to.
type pace struct {
	traits channels.Traits
	all    *rate.Limiter

	mu    sync.Mutex
	lanes map[string]*lane
}

// lane is one chat, in which one sender at a time has the floor, so that pieces never interleave.
type lane struct {
	floor       chan struct{}
	own, all    *rate.Limiter
	used, quiet time.Time
}

func newPace(traits channels.Traits, haste time.Duration) *pace {
	traits.ChatGap, traits.GroupGap, traits.Gap = traits.ChatGap/haste, traits.GroupGap/haste, traits.Gap/haste
	return &pace{traits: traits, all: rate.NewLimiter(rate.Every(traits.Gap), burst), lanes: map[string]*lane{}}
}

// enter waits for the floor of a chat. Call leave when done.
func (p *pace) enter(ctx context.Context, chat channels.Chat) (*lane, error) {
	key, gap := "dm:"+chat.User, p.traits.ChatGap
	if chat.IsGroup() {
		key, gap = "room:"+chat.ID, p.traits.GroupGap
	}
	p.mu.Lock()
	if len(p.lanes) > idleLanes {
		maps.DeleteFunc(p.lanes, func(_ string, l *lane) bool { return time.Since(l.used) > time.Hour })
	}
	l := p.lanes[key]
	if l == nil {
		l = &lane{floor: make(chan struct{}, 1), own: rate.NewLimiter(rate.Every(gap), burst), all: p.all}
		p.lanes[key] = l
	}
	l.used = time.Now()
	p.mu.Unlock()
	select {
	case l.floor <- struct{}{}:
		return l, nil
	case <-ctx.Done():
		return nil, errPaced(time.Second)
	}
}

func (l *lane) leave() { <-l.floor }

func errPaced(wait time.Duration) error {
	return &channels.Error{Reason: "It waits its turn within the service's rate limit.", RetryAfter: wait}
}

// free reports whether a request could go now and leave room for another.
func (l *lane) free() bool {
	return time.Now().After(l.quiet) && (l.own.Limit() == rate.Inf || l.own.Tokens() >= 2)
}

// do makes a request when its time has come. It sits out a pause that the service asks for, if the context allows.
func (l *lane) do(ctx context.Context, request func() error) error {
	// margin is the least time that a request is given, so that it is not cut off after the service has acted.
	const margin, tries = 4 * time.Second, 3
	waiting := ctx
	if deadline, bounded := ctx.Deadline(); bounded {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, deadline.Add(-margin))
		defer cancel()
	}
	for try := 1; ; try++ {
		pause := time.Until(l.quiet)
		if deadline, bounded := waiting.Deadline(); bounded && l.quiet.After(deadline) {
			return errPaced(pause)
		}
		if sleep.For(waiting, pause) != nil || l.own.Wait(waiting) != nil || l.all.Wait(waiting) != nil {
			return errPaced(time.Second)
		}
		err := request()
		refused, ok := errors.AsType[*channels.Error](err)
		if !ok || refused.RetryAfter <= 0 {
			return redact.WithoutURL(err)
		}
		if l.quiet = time.Now().Add(refused.RetryAfter); try == tries {
			return err
		}
	}
}
