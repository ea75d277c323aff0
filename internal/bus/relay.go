package bus

import (
	"maps"
	"slices"

	"holdfast/internal/domain"
)

// Tap calls hear, which must not block, with each delta published in this process. Call it before the bus is shared.
func (b *Bus) Tap(hear func(domain.Event)) { b.tap = hear }

// Relay publishes a delta from another process. The caller sees to it that none follows the end of its run.
func (b *Bus) Relay(event domain.Event) { b.publish([]domain.Event{event}, true) }

// Watched lists the runs that are inside WhileOpen.
func (b *Bus) Watched() []domain.RunID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.watchers))
}

// Interrupt is for when events may have been missed. Each subscriber gets ErrTooSlow, and so reads the tape again.
func (b *Bus) Interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.live, func(run domain.RunID, _ domain.Partial) bool { return b.watchers[run] == nil })
	for _, subscriptions := range b.subscribers {
		for subscription := range subscriptions {
			subscription.drop()
		}
	}
}

func (s *Subscription) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backlog, s.dropped = nil, true
	s.wake()
}
