package channeltest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast/internal/channels"
	"holdfast/internal/channels/webapi"
	"holdfast/internal/config"
	"holdfast/internal/home"
)

// ErrInbox is what a Probe's inbox returns while it is Broken.
var ErrInbox = errors.New("the inbox is down")

// Probe is an adapter without the hub, for what is peculiar to its service. It is the adapter's State and Inbox.
type Probe struct {
	channels.Adapter
	Settings *config.Config
	Broken   atomic.Bool

	t        *testing.T
	state    sync.Map
	received chan channels.Incoming
	alive    chan struct{}
}

// NewProbe makes an adapter from a section's keys.
func NewProbe(t *testing.T, kind channels.Kind, section string) *Probe {
	t.Helper()
	p := &Probe{t: t, received: make(chan channels.Incoming, 1000), alive: make(chan struct{}, 1)}
	dir := home.Dir(t.TempDir())
	require.NoError(t, os.WriteFile(dir.Path("config.yaml"), []byte("channels: {"+kind.Name+": "+section+"}\n"), 0o600))
	var err error
	p.Settings, err = config.Load(config.Options{Home: dir, File: dir.Path("config.yaml")})
	require.NoError(t, err)
	p.Adapter, err = kind.New(p.Settings, channels.Env{State: p, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	return p
}

// Get implements channels.State.
func (p *Probe) Get(_ context.Context, key string) ([]byte, error) {
	value, _ := p.state.Load(key)
	data, _ := value.([]byte)
	return data, nil
}

// Set implements channels.State.
func (p *Probe) Set(_ context.Context, key string, value []byte) error {
	p.state.Store(key, value)
	return nil
}

// Receive implements channels.Inbox.
func (p *Probe) Receive(_ context.Context, message channels.Incoming) error {
	if p.Broken.Load() {
		return ErrInbox
	}
	p.received <- message
	return nil
}

// Press implements channels.Inbox.
func (p *Probe) Press(ctx context.Context, press channels.Press) error {
	return p.Receive(ctx, channels.Incoming{Key: press.Key, Text: press.Value})
}

// Alive implements channels.Inbox.
func (p *Probe) Alive() {
	select {
	case p.alive <- struct{}{}:
	default:
	}
}

// Await returns the next value of a channel.
func Await[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(patience):
		require.FailNow(t, "nothing came")
	}
	return value
}

// Next returns the next message that the inbox took.
func (p *Probe) Next() channels.Incoming {
	p.t.Helper()
	return Await(p.t, p.received)
}

// Connect runs the adapter once, and waits until it is alive. The channel gets Run's result.
func (p *Probe) Connect() <-chan error {
	p.t.Helper()
	select {
	case <-p.alive:
	default:
	}
	ended := make(chan error, 1)
	var running sync.WaitGroup
	p.t.Cleanup(running.Wait)
	running.Go(func() { ended <- p.Run(p.t.Context(), p) })
	Await(p.t, p.alive)
	return ended
}

// Tell sends Markdown that fits one message, and sits out any pause.
func (p *Probe) Tell(chat channels.Chat, key, markdown string) (id string, err error) {
	err = webapi.Patiently(p.t.Context(), func() (err error) {
		id, err = p.Send(p.t.Context(), channels.Outgoing{Key: key, Chat: chat, Piece: p.Traits().Format.Split(markdown)[0]})
		return err
	})
	return id, err
}
