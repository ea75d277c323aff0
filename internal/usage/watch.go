package usage

import (
	"context"
	"time"

	"holdfast/db"
	"holdfast/internal/llm"
)

// Call is a model call that has ended. One that failed before it produced anything has no usage.
type Call struct {
	db.ModelCall
	Request  llm.Request
	Response llm.Response
	Err      error
	Began    time.Time
	Ended    time.Time
	// FirstDelta is zero if nothing was streamed.
	FirstDelta time.Time
}

// Watcher hears of each metered call. It must not block.
type Watcher func(context.Context, Call)

type watcherKey struct{}

// WithWatcher has the calls that are made under the context reported.
func WithWatcher(ctx context.Context, watcher Watcher) context.Context {
	return context.WithValue(ctx, watcherKey{}, watcher)
}

func report(ctx context.Context, call *Call) {
	if watcher, watched := ctx.Value(watcherKey{}).(Watcher); watched {
		watcher(ctx, *call)
	}
}
