// Package cluster joins the buses of several processes over PostgreSQL's LISTEN and NOTIFY.
//
// A commit is announced inside its transaction, so a listener misses it only with its connection.
// It then catches up from the rows. Streamed text is sent apart from any transaction, in batches.
package cluster

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/domain"
	"holdfast/internal/sleep"
)

const (
	listenAgainIn = 250 * time.Millisecond
	catchUpWithin = 30 * time.Second
)

// Accounts is the copy of who may sign in.
type Accounts interface {
	Refresh(context.Context) error
	Resync(context.Context) error
}

// Options is what a relay works with. All are required.
type Options struct {
	Store    *db.Store
	Bus      *bus.Bus
	Accounts Accounts
	Logger   *slog.Logger
	// Gateway is true for a process with clients, and false for a worker.
	Gateway bool
}

// Relay is safe for concurrent use.
type Relay struct {
	Options
	id        string
	out       *outgoing
	in        *incoming
	listening atomic.Bool
}

// New returns a relay. Call it before the store is shared, and before the bus is made to hear the store.
func New(options Options) *Relay {
	r := &Relay{Options: options, id: rand.Text(), in: newIncoming(options.Bus)}
	r.out = newOutgoing(r)
	r.Store.Announce(r.describe)
	r.Store.OnCommit(r.in.noteEndings)
	r.Bus.Tap(r.out.add)
	return r
}

// Listening reports whether this process hears the others.
func (r *Relay) Listening() bool { return r.listening.Load() }

// Start returns once the process hears the others. The context bounds only that wait.
func (r *Relay) Start(ctx context.Context) (stop func(), err error) {
	living, cancel := context.WithCancel(context.Background())
	first := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { r.out.run(living) })
	running.Go(func() { r.listen(living, first) })
	stop = func() {
		cancel()
		running.Wait()
	}
	select {
	case err = <-first:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		stop()
	}
	return stop, err
}

func (r *Relay) listen(ctx context.Context, first chan<- error) {
	channel := toWorkers
	if r.Gateway {
		channel = toGateways
	}
	var once sync.Once
	for {
		pieces := assembler{self: r.id}
		err := r.Store.Listen(ctx, []string{channel}, func() error {
			err := r.catchUp(ctx)
			r.listening.Store(err == nil)
			once.Do(func() { first <- err })
			return err
		}, func(payload string) error {
			heard, whole, err := pieces.add(payload)
			if !whole {
				return err
			}
			return r.hear(ctx, heard)
		})
		once.Do(func() { first <- err })
		if r.listening.Swap(false) && ctx.Err() == nil {
			r.Logger.Warn("no longer hears the other processes; connecting again", "error", err)
		}
		if sleep.For(ctx, listenAgainIn) != nil {
			return
		}
	}
}

// catchUp makes up for whatever was announced while nobody listened here.
func (r *Relay) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpWithin)
	defer cancel()
	if err := r.Accounts.Resync(ctx); err != nil {
		return err
	}
	r.Bus.Interrupt()
	for _, id := range r.Bus.Watched() {
		run, err := r.Store.LoadRun(ctx, id)
		if err != nil && domain.CodeOf(err) != domain.NotFound {
			return err
		}
		if run.State.Closed() {
			r.Bus.Publish(brief(domain.Event{Run: run, Step: &domain.Step{}}))
		}
	}
	if !r.Gateway {
		return nil
	}
	return r.out.send(ctx, toWorkers, message{Hello: true})
}

// hear fails if it cannot act on a message, so that listening starts over with a catch-up.
func (r *Relay) hear(ctx context.Context, heard message) error {
	if heard.Hello {
		r.out.startOver()
	}
	for _, streamed := range heard.Texts {
		r.in.add(streamed)
	}
	if len(heard.Events)+len(heard.Users) > 0 {
		r.Store.Hear(db.Commit{Events: heard.Events, Users: heard.Users})
	}
	if !heard.SignIn {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpWithin)
	defer cancel()
	return r.Accounts.Refresh(ctx)
}

// describe leaves out starts and signals: the process that committed them sends them, or else the sweeper.
func (r *Relay) describe(ctx context.Context, commit db.Commit) (all []db.Notification, err error) {
	if slices.ContainsFunc(commit.Events, func(event domain.Event) bool { return event.Step.EndsStream() && r.out.streams(event.Run.ID) }) {
		r.out.flush(ctx) // A reply must not overtake its last words.
	}
	var settled []domain.Event
	for _, event := range commit.Events {
		if event.Step.Closes() || event.Step.Type == domain.StepApprovalRequested {
			settled = append(settled, brief(event))
		}
	}
	for channel, events := range map[string][]domain.Event{toGateways: commit.Events, toWorkers: settled} {
		if len(events)+len(commit.Users) == 0 && !commit.SignIn {
			continue
		}
		notification, err := encode(channel, r.id, message{Events: events, Users: commit.Users, SignIn: commit.SignIn})
		if err != nil {
			return nil, err
		}
		all = append(all, notification)
	}
	return all, nil
}

// brief keeps what a worker needs of an event, which is no content.
func brief(event domain.Event) domain.Event {
	return domain.Event{Run: domain.Run{ID: event.Run.ID, Owner: event.Run.Owner, State: event.Run.State}, Step: &domain.Step{Type: event.Step.Type}}
}
