package bus

import (
	"context"
	"errors"
	"sync"

	"holdfast/internal/domain"
)

// A subscriber is dropped when this many events, or bytes of step data, wait for it.
const (
	maxBacklog      = 8192
	maxBacklogBytes = 64 << 20
)

// ErrTooSlow means that a subscriber fell too far behind and has missed events.
var ErrTooSlow = errors.New("the subscriber fell too far behind")

// Subscription is one reader's queue of events.
type Subscription struct {
	ready chan struct{}
	leave func()

	mu      sync.Mutex
	backlog []domain.Event
	bytes   int
	dropped bool
}

// Next waits for events and returns all that have arrived. Deltas that were
// waiting side by side come merged into one.
func (s *Subscription) Next(ctx context.Context) ([]domain.Event, error) {
	for {
		s.mu.Lock()
		events, dropped := s.backlog, s.dropped
		s.backlog, s.bytes = nil, 0
		s.mu.Unlock()
		if dropped {
			return nil, ErrTooSlow
		}
		if len(events) > 0 {
			return events, nil
		}
		select {
		case <-s.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Close ends the subscription.
func (s *Subscription) Close() { s.leave() }

func (s *Subscription) push(event domain.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Step != nil {
		s.bytes += len(event.Step.Data)
	}
	last := len(s.backlog) - 1
	switch {
	case s.dropped || last+1 >= maxBacklog || s.bytes > maxBacklogBytes:
		s.backlog, s.dropped = nil, true
	case last >= 0 && continues(s.backlog[last], event):
		earlier, merged := s.backlog[last].Delta, *event.Delta
		merged.Offset, merged.Thinking = earlier.Offset, earlier.Thinking+merged.Thinking
		s.backlog[last].Delta = &merged
	default:
		s.backlog = append(s.backlog, event)
	}
	s.wake()
}

func (s *Subscription) wake() {
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

func continues(earlier, later domain.Event) bool {
	return earlier.Delta != nil && later.Delta != nil && earlier.Run.ID == later.Run.ID &&
		earlier.Delta.Step == later.Delta.Step && earlier.Delta.Attempt == later.Delta.Attempt
}
