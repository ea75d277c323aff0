package cluster

import (
	"context"
	"sync"
	"time"

	"holdfast/db"
	"holdfast/internal/domain"
)

const (
	// batchPause follows each batch, so a process sends at most 40 a second however many runs stream.
	batchPause = 25 * time.Millisecond
	sendWithin = 5 * time.Second
)

// outgoing sends this process's streamed text. It holds one entry for each run, so nothing piles up while the database is away.
type outgoing struct {
	relay *Relay
	due   chan struct{}

	// sending keeps batches in order, and is taken before mu.
	sending  sync.Mutex
	notifier *db.Notifier

	mu    sync.Mutex
	byRun map[domain.RunID]*stream
}

type stream struct {
	run      domain.Run
	partial  domain.Partial
	sent     int
	thinking string
}

func newOutgoing(relay *Relay) *outgoing {
	return &outgoing{relay: relay, due: make(chan struct{}, 1), notifier: relay.Store.Notifier(), byRun: map[domain.RunID]*stream{}}
}

func (o *outgoing) add(event domain.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s, delta := o.byRun[event.Run.ID], event.Delta
	if s == nil || s.partial.Step != delta.Step || s.partial.Attempt != delta.Attempt || len(delta.Text) < s.sent {
		s = &stream{run: event.Run}
		o.byRun[event.Run.ID] = s
	}
	s.partial, s.thinking = delta.Partial, s.thinking+delta.Thinking
	o.hurry()
}

func (o *outgoing) hurry() {
	select {
	case o.due <- struct{}{}:
	default:
	}
}

func (o *outgoing) streams(run domain.RunID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byRun[run] != nil
}

// startOver sends each text whole again, for a listener that lacks its beginning.
func (o *outgoing) startOver() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.byRun {
		s.sent = 0
	}
	o.hurry()
}

// take returns what is unsent, and forgets the streams that are over.
func (o *outgoing) take() (texts []text) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, s := range o.byRun {
		switch live := o.relay.Bus.Live(id); {
		case live.Step == 0:
			delete(o.byRun, id)
		case s.sent < len(s.partial.Text) || s.thinking != "":
			texts = append(texts, text{Run: s.run, Step: s.partial.Step, Attempt: s.partial.Attempt, Offset: s.sent, New: s.partial.Text[s.sent:], Thinking: s.thinking})
			s.sent, s.thinking = len(s.partial.Text), ""
		}
	}
	return texts
}

// flush fails no caller: the reply's commit carries the whole text anyway.
func (o *outgoing) flush(ctx context.Context) {
	o.sending.Lock()
	defer o.sending.Unlock()
	if texts := o.take(); len(texts) > 0 && o.sendLocked(ctx, toGateways, message{Texts: texts}) != nil {
		o.startOver()
	}
}

func (o *outgoing) send(ctx context.Context, channel string, m message) error {
	o.sending.Lock()
	defer o.sending.Unlock()
	return o.sendLocked(ctx, channel, m)
}

func (o *outgoing) sendLocked(ctx context.Context, channel string, m message) error {
	notification, err := encode(channel, o.relay.id, m)
	if err != nil {
		return err
	}
	// The batch holds other runs' text too, so one caller's leaving must not cut it off.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendWithin)
	defer cancel()
	return o.notifier.Send(ctx, notification)
}

func (o *outgoing) run(ctx context.Context) {
	for {
		select {
		case <-o.due:
			o.flush(ctx)
			time.Sleep(batchPause)
		case <-ctx.Done():
			o.sending.Lock()
			defer o.sending.Unlock()
			o.notifier.Close(context.WithoutCancel(ctx))
			return
		}
	}
}
