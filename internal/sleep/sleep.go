// Package sleep waits in a way that a context can end.
package sleep

import (
	"context"
	"time"
)

// For waits that long, or returns the context's error as soon as it has one.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
