// Package bus carries live events from activities to connected clients.
// It is a convenience, never the record: a client that misses events reads the tape.
package bus

import (
	"context"
	"errors"
	"sync"

	"holdfast/internal/domain"
)

// ErrRunClosed is the cause of a context that WhileOpen ended.
var ErrRunClosed = errors.New("the run was closed")

// Bus is safe for concurrent use. Publishing never waits for a subscriber.
type Bus struct {
	mu          sync.Mutex
	subscribers map[topic]map[*Subscription]struct{}
	watchers    map[domain.RunID]map[*context.CancelCauseFunc]struct{}
	live        map[domain.RunID]domain.Partial
	tap         func(domain.Event)
}

// topic is all of an owner's events, or with run set, those of one run.
type topic struct {
	owner string
	run   domain.RunID
}

// New returns an empty bus.
func New() *Bus {
	return &Bus{
		subscribers: map[topic]map[*Subscription]struct{}{},
		watchers:    map[domain.RunID]map[*context.CancelCauseFunc]struct{}{},
		live:        map[domain.RunID]domain.Partial{},
	}
}

// Publish hands events, in order, to the subscribers of their run's owner.
// Deltas count only inside WhileOpen, so none follows the end of its run.
func (b *Bus) Publish(events ...domain.Event) {
	b.publish(events, false)
	for _, event := range events {
		if b.tap != nil && event.Delta != nil {
			b.tap(event)
		}
	}
}

func (b *Bus) publish(events []domain.Event, relayed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, event := range events {
		id := event.Run.ID
		switch {
		case event.Delta != nil && b.watchers[id] == nil && !relayed:
			continue
		case event.Delta != nil:
			b.live[id] = event.Delta.Partial
		case event.Step.EndsStream():
			delete(b.live, id)
		}
		if event.Run.State.Closed() {
			for cancel := range b.watchers[id] {
				(*cancel)(ErrRunClosed)
			}
			delete(b.watchers, id)
		}
		for _, to := range []topic{{owner: event.Run.Owner}, {owner: event.Run.Owner, run: id}} {
			for subscription := range b.subscribers[to] {
				subscription.push(event)
			}
		}
	}
}

// Subscribe follows who's runs, or with run set, only that one. Close the subscription when done.
func (b *Bus) Subscribe(who domain.Principal, run domain.RunID) *Subscription {
	to := topic{owner: who.ID, run: run}
	subscription := &Subscription{ready: make(chan struct{}, 1)}
	subscription.leave = func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		remove(b.subscribers, to, subscription)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	add(b.subscribers, to, subscription)
	return subscription
}

// WhileOpen returns a context that ends when the run closes. Read the run's
// state after calling it, and no stop can slip between the two.
func (b *Bus) WhileOpen(parent context.Context, run domain.RunID) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	b.mu.Lock()
	defer b.mu.Unlock()
	add(b.watchers, run, &cancel)
	return ctx, func() {
		cancel(nil)
		b.mu.Lock()
		defer b.mu.Unlock()
		if remove(b.watchers, run, &cancel); b.watchers[run] == nil {
			delete(b.live, run)
		}
	}
}

// Live returns the text that the run's model is streaming, or the zero value.
func (b *Bus) Live(run domain.RunID) domain.Partial {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.live[run]
}

func add[K, V comparable](sets map[K]map[V]struct{}, key K, member V) {
	if sets[key] == nil {
		sets[key] = map[V]struct{}{}
	}
	sets[key][member] = struct{}{}
}

func remove[K, V comparable](sets map[K]map[V]struct{}, key K, member V) {
	if delete(sets[key], member); len(sets[key]) == 0 {
		delete(sets, key)
	}
}
