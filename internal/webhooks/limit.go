package webhooks

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"holdfast/internal/domain"
)

// limits holds an allowance for each name. The names come from the config, never from a sender.
type limits struct {
	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

// take counts one use of an allowance of perMinute, where 0 is no limit. Past it, take returns how long to wait.
func (l *limits) take(name string, perMinute int) (wait time.Duration, ok bool) {
	if perMinute <= 0 {
		return 0, true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter := l.limiters[name]
	if limiter == nil || limiter.Burst() != perMinute {
		limiter = rate.NewLimiter(rate.Limit(float64(perMinute)/time.Minute.Seconds()), perMinute)
		if l.limiters == nil {
			l.limiters = map[string]*rate.Limiter{}
		}
		l.limiters[name] = limiter
	}
	if limiter.Allow() {
		return 0, true
	}
	return time.Duration((1 - limiter.Tokens()) / float64(limiter.Limit()) * float64(time.Second)), false
}

// charge is take with a RateLimited error that names the setting to raise.
func (l *limits) charge(name string, perMinute int, setting string) error {
	wait, ok := l.take(name, perMinute)
	if ok {
		return nil
	}
	return tooSoon{domain.Errorf(domain.RateLimited, "The limit is %d deliveries a minute. Send it again later, or raise %s.", perMinute, setting), wait}
}

type tooSoon struct {
	error
	wait time.Duration
}

func (e tooSoon) Unwrap() error             { return e.error }
func (e tooSoon) RetryAfter() time.Duration { return e.wait }

// CheckSize returns a TooLarge error for a body past the limit.
func CheckSize(size, limit int64) error {
	if size > limit {
		return domain.Errorf(domain.TooLarge, "The body is larger than this route's limit of %d bytes.", limit)
	}
	return nil
}
