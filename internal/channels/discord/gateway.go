package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"holdfast/internal/channels"
	"holdfast/internal/channels/bookmarks"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/sleep"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opHeartbeatAck   = 11

	messageIntents = 1<<9 | 1<<12
	contentIntent  = 1 << 15
	// contentFlags are those of an application that may have contentIntent.
	contentFlags = 1<<18 | 1<<19

	maxQueued = 1024
	// spareStarts are never used: Discord resets the token of a bot that runs out of them.
	spareStarts = 10
)

var (
	errReconnect   = errors.New("the Discord gateway asks for a new connection")
	errSessionOver = errors.New("the Discord gateway has ended the session")
)

type frame struct {
	Op       int             `json:"op"`
	Data     json.RawMessage `json:"d"`
	Sequence int64           `json:"s"`
	Type     string          `json:"t"`
}

// session outlives a connection. Discord replays to it whatever came after handled.
type session struct {
	ID      string `json:"session_id"`
	Address string `json:"resume_gateway_url"`
	Me      user   `json:"user"`
	handled int64
	book    *bookmarks.Book
	// groups holds the chat that each channel of a server is.
	groups map[string]channels.Chat
}

// connection is one socket.
type connection struct {
	*bot
	inbox    channels.Inbox
	socket   *websocket.Conn
	received atomic.Int64
	unheard  atomic.Bool
}

// Run resumes the last session if there is one. Otherwise it starts one, and reads the history that it has missed.
func (b *bot) Run(ctx context.Context, inbox channels.Inbox) error {
	address, greeting, err := b.plan(ctx)
	if err != nil {
		return err
	}
	// A session stays only once Discord has taken it up, so a resume that fails is not tried for ever.
	earlier := b.session
	b.session = nil
	socket, err := b.api.Dial(ctx, strings.TrimRight(address, "/")+"/?v=10&encoding=json")
	if err != nil {
		return err
	}
	// A proper close would end the session.
	defer func() { _ = socket.CloseNow() }()
	switch err = (&connection{bot: b, inbox: inbox, socket: socket}).serve(ctx, greeting, earlier); {
	case errors.Is(err, errReconnect):
		return nil
	case errors.Is(err, errSessionOver) && earlier != nil:
		b.session = nil
		return nil
	case errors.Is(err, errSessionOver) || ctx.Err() != nil:
		// After a stop, another gateway may read on from the bookmarks.
		b.session = nil
	}
	return b.explain(err)
}

func (b *bot) explain(err error) error {
	const wrongToken, wrongSequence, timedOut, wrongShard, intentRefused = 4004, 4007, 4009, 4010, 4014
	switch code := websocket.CloseStatus(err); {
	case code == wrongToken:
		b.session = nil
		return errToken
	case code == wrongSequence || code == timedOut:
		b.session = nil
	case code >= wrongShard && code <= intentRefused:
		b.session = nil
		return &channels.Error{
			Reason:     fmt.Sprintf("Discord refuses the bot's connection (%d). Check its Message Content Intent in the developer portal.", code),
			RetryAfter: 5 * time.Minute,
		}
	}
	return err
}

// plan returns where to connect, and what to say first.
func (b *bot) plan(ctx context.Context) (address string, greeting webapi.Object, err error) {
	if s := b.session; s != nil {
		return s.Address, webapi.Object{"op": opResume, "d": webapi.Object{"token": b.token, "session_id": s.ID, "seq": s.handled}}, nil
	}
	var gateway struct {
		URL    string
		Starts struct {
			Total, Remaining int
			ResetAfter       int64 `json:"reset_after"`
		} `json:"session_start_limit"`
	}
	if err := b.call(ctx, http.MethodGet, "/gateway/bot", nil, &gateway); err != nil {
		return "", nil, err
	}
	if starts := gateway.Starts; starts.Total > 0 && starts.Remaining <= spareStarts {
		return "", nil, &channels.Error{
			Reason: "The Discord bot has used up its connections for today, and waits for more.", RetryAfter: min(time.Duration(starts.ResetAfter)*time.Millisecond, time.Hour),
		}
	}
	var application struct{ Flags int64 }
	if err := b.call(ctx, http.MethodGet, "/applications/@me", nil, &application); webapi.UnlessRefused(err) != nil {
		return "", nil, err
	}
	// Direct messages and mentions have their text even without the privileged intent.
	intents := messageIntents
	if application.Flags&contentFlags != 0 {
		intents |= contentIntent
	}
	return gateway.URL, webapi.Object{"op": opIdentify, "d": webapi.Object{
		"token": b.token, "intents": intents, "properties": webapi.Object{"os": runtime.GOOS, "browser": "holdfast", "device": "holdfast"},
	}}, nil
}

func (c *connection) serve(ctx context.Context, greeting webapi.Object, s *session) error {
	var hello struct {
		Op int
		D  struct {
			Interval int64 `json:"heartbeat_interval"`
		}
	}
	bounded, cancel := context.WithTimeout(ctx, webapi.HandshakeWithin)
	defer cancel()
	if err := wsjson.Read(bounded, c.socket, &hello); err != nil {
		return fmt.Errorf("wait for Discord's greeting: %w", err)
	}
	if hello.Op != opHello || hello.D.Interval <= 0 {
		return errSessionOver
	}
	if err := wsjson.Write(bounded, c.socket, greeting); err != nil {
		return err
	}
	var work sync.WaitGroup
	defer work.Wait()
	live, end := context.WithCancelCause(ctx)
	defer end(nil)
	queue := make(chan frame, maxQueued)
	work.Go(func() {
		defer close(queue)
		end(c.read(live, queue))
	})
	work.Go(func() { end(c.keepBeating(live, time.Duration(hello.D.Interval)*time.Millisecond)) })
	for event := range queue {
		var err error
		if event.Type == "READY" {
			s, err = c.begin(ctx, event.Data)
		} else if s != nil {
			err = c.take(ctx, s, event)
		}
		if err != nil {
			return err
		}
		if s != nil {
			s.handled, c.session = max(s.handled, event.Sequence), s
		}
		if event.Type == "READY" || event.Type == "RESUMED" {
			c.inbox.Alive()
		}
	}
	return context.Cause(live)
}

// read answers the gateway's own frames at once, however long the events before them take.
func (c *connection) read(ctx context.Context, queue chan<- frame) error {
	for {
		var next frame
		if err := wsjson.Read(ctx, c.socket, &next); err != nil {
			return fmt.Errorf("read from Discord: %w", err)
		}
		switch next.Op {
		case opHeartbeat:
			if err := c.beat(ctx); err != nil {
				return err
			}
		case opHeartbeatAck:
			c.unheard.Store(false)
		case opReconnect:
			return errReconnect
		case opInvalidSession:
			if string(next.Data) == "true" {
				return errReconnect
			}
			return errSessionOver
		case opDispatch:
			c.received.Store(next.Sequence)
			select {
			case queue <- next:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (c *connection) beat(ctx context.Context) error {
	var last any
	if sequence := c.received.Load(); sequence > 0 {
		last = sequence
	}
	return wsjson.Write(ctx, c.socket, webapi.Object{"op": opHeartbeat, "d": last})
}

func (c *connection) keepBeating(ctx context.Context, every time.Duration) error {
	for wait := rand.N(every); sleep.For(ctx, wait) == nil; wait = every {
		if c.unheard.Swap(true) {
			return errors.New("the Discord gateway has stopped answering heartbeats")
		}
		if err := c.beat(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take drops an event that it cannot read, which would be no better a second time.
func (c *connection) take(ctx context.Context, s *session, event frame) error {
	var m message
	var pressed interaction
	switch {
	case event.Type == "MESSAGE_CREATE" && json.Unmarshal(event.Data, &m) == nil && m.isFromAPerson():
		chat, err := c.chatOf(ctx, s, m.Channel, m.Guild, m.Author)
		if err != nil {
			return err
		}
		return c.hand(ctx, s, chat, m)
	case event.Type == "INTERACTION_CREATE" && json.Unmarshal(event.Data, &pressed) == nil && pressed.Data.Value != "":
		return c.press(ctx, s, pressed)
	}
	return nil
}
