package matrix

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/matrix/e2ee"
	"holdfast/internal/domain"
)

const (
	maxWaiting = 500
	waitAtMost = 24 * time.Hour
	// tellAfter is how long a key may be late before the sender hears of it.
	tellAfter = 45 * time.Second
)

// waiting is an encrypted event whose key has not come. The homeserver keeps the event itself.
type waiting struct {
	Room, Event, Sender, Session, Thread string
	Since                                time.Time
	Told                                 bool
}

// wait makes room at the cost of whoever has most waiting, so that one sender cannot push out another's.
func (l *listener) wait(room string, e event) {
	if slices.ContainsFunc(l.at.Waiting, func(w waiting) bool { return w.Event == e.ID }) {
		return
	}
	const longestID = 255
	sealed := contentOf[e2ee.Sealed](e.Content)
	l.at.Waiting = append(l.at.Waiting, waiting{
		Room: room, Event: e.ID, Sender: e.Sender, Since: time.Now(),
		Session: domain.Clip(sealed.Session, longestID), Thread: domain.Clip(contentOf[relation](sealed.Relation).thread(), longestID),
	})
	if len(l.at.Waiting) <= maxWaiting {
		return
	}
	counts, most := map[string]int{}, ""
	for _, w := range l.at.Waiting {
		if counts[w.Sender]++; counts[w.Sender] > counts[most] {
			most = w.Sender
		}
	}
	oldest := slices.IndexFunc(l.at.Waiting, func(w waiting) bool { return w.Sender == most })
	l.at.Waiting = slices.Delete(l.at.Waiting, oldest, oldest+1)
}

func (l *listener) retryWaiting(ctx context.Context) error {
	var still []waiting
	for _, w := range l.at.Waiting {
		if err := l.retry(ctx, w); err == nil || channels.IsPermanent(err) {
			continue
		} else if !errors.Is(err, e2ee.ErrNoKey) {
			return err
		}
		if !w.Told && time.Since(w.Since) > tellAfter {
			l.Logger.Warn("a Matrix message's key has not arrived", "room", w.Room, "sender", w.Sender)
			if err := l.apologise(ctx, w.Room, w.Event, w.Sender, w.Thread, "encrypted messages until your app sends me their keys"); err != nil {
				return err
			}
			w.Told = true
		}
		if time.Since(w.Since) < waitAtMost {
			still = append(still, w)
		}
	}
	l.at.Waiting = still
	return nil
}

func (l *listener) retry(ctx context.Context, w waiting) error {
	if held, err := l.device.Holds(ctx, w.Room, w.Sender, w.Session); err != nil {
		return err
	} else if !held {
		return e2ee.ErrNoKey
	}
	e, err := l.fetchEvent(ctx, w.Room, w.Event)
	if err != nil {
		return err
	}
	return l.take(ctx, w.Room, e)
}
