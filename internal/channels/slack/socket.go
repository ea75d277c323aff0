package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"holdfast/internal/channels"
	"holdfast/internal/channels/bookmarks"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/sleep"
)

const maxQueued = 1024

type envelope struct {
	ID           string `json:"envelope_id"`
	Type, Reason string
	Payload      json.RawMessage
}

// listener is one connection.
type listener struct {
	*app
	me    identity
	inbox channels.Inbox
	book  *bookmarks.Book
}

// Run opens the socket before it reads the history, so that nothing falls between the two.
func (a *app) Run(ctx context.Context, inbox channels.Inbox) error {
	me, address, err := a.signIn(ctx)
	if err != nil {
		return err
	}
	book, err := bookmarks.Open(ctx, a.state, me.ID, time.Time.UnixMicro)
	if err != nil {
		return err
	}
	socket, err := a.api.Dial(ctx, address)
	if err != nil {
		return err
	}
	l := listener{app: a, me: me, inbox: inbox, book: book}
	var work sync.WaitGroup
	defer work.Wait()
	live, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer func() { _ = socket.CloseNow() }()
	queue := make(chan envelope, maxQueued)
	work.Go(func() {
		defer close(queue)
		end(read(live, socket, queue))
	})
	work.Go(func() { end(ping(live, socket, a.pingEvery)) })
	if err := l.catchUp(ctx); err != nil {
		return err
	}
	for next := range queue {
		if err := l.take(ctx, next); err != nil || next.Type == "disconnect" {
			return err
		}
		if next.ID != "" {
			// If this fails the socket is gone, and the event comes again.
			_ = wsjson.Write(live, socket, webapi.Object{"envelope_id": next.ID})
		}
	}
	return context.Cause(live)
}

func read(ctx context.Context, socket *websocket.Conn, queue chan<- envelope) error {
	for {
		_, data, err := socket.Read(ctx)
		if err != nil {
			return fmt.Errorf("read from Slack: %w", err)
		}
		var next envelope
		if json.Unmarshal(data, &next) != nil {
			continue
		}
		select {
		case queue <- next:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func ping(ctx context.Context, socket *websocket.Conn, pingEvery time.Duration) error {
	for sleep.For(ctx, pingEvery) == nil {
		bounded, cancel := context.WithTimeout(ctx, pingEvery)
		err := socket.Ping(bounded)
		if cancel(); err != nil {
			return errors.New("the Slack server has stopped answering pings")
		}
	}
	return ctx.Err()
}

// take drops a payload that it cannot read, which would be no better a second time.
func (l listener) take(ctx context.Context, next envelope) error {
	var event struct{ Event message }
	var pressed interaction
	switch {
	case next.Type == "hello":
		l.inbox.Alive()
	case next.Type == "disconnect" && next.Reason == "link_disabled":
		return &channels.Error{Reason: "Socket Mode is off for the Slack app. Switch it on in the app's settings."}
	case next.Type == "disconnect" && next.Reason == "too_many_websockets":
		return &channels.Error{Reason: "Other programs hold all of the Slack app's connections. Stop them, or give Holdfast an app of its own."}
	case next.Type == "events_api" && json.Unmarshal(next.Payload, &event) == nil && event.Event.Type == "message":
		return l.hand(ctx, event.Event)
	case next.Type == "interactive" && json.Unmarshal(next.Payload, &pressed) == nil && len(pressed.Actions) > 0:
		return l.inbox.Press(ctx, l.pressOf(pressed))
	}
	return nil
}

func (l listener) hand(ctx context.Context, m message) error {
	if !m.isFromAPerson(l.me) {
		return nil
	}
	incoming := l.translate(m)
	if err := l.inbox.Receive(ctx, incoming); err != nil {
		return err
	}
	return l.book.Advance(ctx, incoming.Chat, positionOf(m.TS))
}
