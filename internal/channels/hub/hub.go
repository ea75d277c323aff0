// Package hub is all that chat channels share: one connection for each, who may
// talk, the way into the intake, and sending within a service's limits.
package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"holdfast/db"
	"holdfast/internal/bus"
	"holdfast/internal/channels"
	"holdfast/internal/config"
	"holdfast/internal/domain"
	"holdfast/internal/home"
	"holdfast/internal/intake"
	"holdfast/internal/redact"
)

const (
	lookForEditsEvery = 500 * time.Millisecond
	// rereadSecretsEvery is for a file or vault entry that changes while the config does not.
	rereadSecretsEvery = 5 * time.Second
	pruneEvery         = 10 * time.Minute
)

// Options are what a hub works with. All but Haste are required.
type Options struct {
	Kinds    []channels.Kind
	Store    *db.Store
	Intake   *intake.Intake
	Bus      *bus.Bus
	Config   func() *config.Config
	Home     home.Dir
	Scrubber *redact.Scrubber
	Logger   *slog.Logger
	// Haste divides the pauses between messages, for a service whose clock runs that much faster.
	Haste int
}

// Hub is safe for concurrent use. Without Run it sends, and takes webhooks, but holds no connection.
type Hub struct {
	Options
	// following carries the runs whose progress Run is to show.
	following chan func(context.Context)

	mu       sync.Mutex
	channels map[string]*channel
	readFrom *config.Config
	readAt   time.Time
}

// channel is an adapter as one version of its section made it. It is the adapter's Inbox.
type channel struct {
	*Hub
	kind        channels.Kind
	fingerprint [sha256.Size]byte
	access      config.Chat
	// adapter is nil if the section is unusable, and health then says why.
	adapter  channels.Adapter
	traits   channels.Traits
	state    db.ChannelState
	pace     *pace
	triggers *rate.Limiter
	health   health
}

// New returns a hub. Call it before the store is shared.
func New(options Options) *Hub {
	h := &Hub{Options: options, following: make(chan func(context.Context), maxFollowed)}
	options.Store.OnStep(h.onStep)
	return h
}

// current returns the enabled channels, and makes anew those whose settings have changed.
func (h *Hub) current() map[string]*channel {
	settings := h.Config()
	h.mu.Lock()
	defer h.mu.Unlock()
	if settings == h.readFrom && time.Since(h.readAt) < rereadSecretsEvery {
		return h.channels
	}
	sections, next := settings.Channels.Chats(), map[string]*channel{}
	for _, kind := range h.Kinds {
		section := sections[kind.Name]
		if !section.Enabled {
			continue
		}
		fingerprint := section.Fingerprint()
		if next[kind.Name] = h.channels[kind.Name]; next[kind.Name] == nil || next[kind.Name].fingerprint != fingerprint {
			h.Scrubber.Add(settings.SecretValues()...)
			next[kind.Name] = h.open(kind, settings, section.Chat, fingerprint)
		}
	}
	h.channels, h.readFrom, h.readAt = next, settings, time.Now()
	return next
}

func (h *Hub) open(kind channels.Kind, settings *config.Config, access config.Chat, fingerprint [sha256.Size]byte) *channel {
	c := &channel{
		Hub: h, kind: kind, fingerprint: fingerprint, access: access, state: h.Store.ChannelState(kind.Name),
		triggers: rate.NewLimiter(rate.Every(time.Hour/maxTriggersAnHour), maxTriggersAnHour),
	}
	c.health.set(domain.Channel{State: domain.ChannelConnecting})
	adapter, err := kind.New(settings, channels.Env{
		State: c.state, Logger: h.Logger.With("channel", kind.Name), Hide: h.Scrubber.Add, SQL: h.Store.SQL, Dir: h.Home.State("channels", kind.Name),
		Home: h.Home, Scrubber: h.Scrubber,
	})
	if err != nil {
		c.health.set(domain.Channel{State: domain.ChannelDegraded, Problem: h.Scrubber.String(err.Error())})
		return c
	}
	c.adapter, c.traits = adapter, adapter.Traits()
	c.pace = newPace(c.traits, time.Duration(max(h.Haste, 1)))
	return c
}

// usable returns a channel that has an adapter.
func (h *Hub) usable(name string) (*channel, error) {
	switch c := h.current()[name]; {
	case c == nil:
		return nil, channels.Refused("The channel %q is not connected: the config has no channels.%s, or it is switched off.", name, name)
	case c.adapter == nil:
		return nil, &channels.Error{Reason: c.health.get().Problem}
	default:
		return c, nil
	}
}

// Any reports whether a channel is enabled.
func (h *Hub) Any() bool { return len(h.current()) > 0 }

// Run keeps every enabled channel connected, here or on another gateway, until the context ends.
func (h *Hub) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	running, places := map[*channel]context.CancelFunc{}, make(chan struct{}, maxFollowed)
	looks, prunes := time.Tick(lookForEditsEvery), time.Tick(pruneEvery)
	losses := time.Tick(settleLossesEvery / time.Duration(max(h.Haste, 1)))
	for {
		wanted := h.current()
		for c, stop := range running {
			if wanted[c.kind.Name] != c {
				stop()
				delete(running, c)
			}
		}
		for _, c := range wanted {
			if running[c] == nil && c.adapter != nil {
				own, stop := context.WithCancel(ctx)
				running[c] = stop
				work.Go(func() { c.keep(own) })
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-looks:
		case <-losses:
			if !hearsOfLosses(wanted) {
				continue
			}
			if err := h.settleLosses(ctx); err != nil && ctx.Err() == nil {
				h.Logger.Warn("could not record lost messages", "error", err)
			}
		case <-prunes:
			if err := h.Store.PruneChannels(ctx); err != nil && ctx.Err() == nil {
				h.Logger.Warn("could not tidy up after channels", "error", err)
			}
		case follow := <-h.following:
			if len(places) < maxFollowed {
				places <- struct{}{}
				work.Go(func() {
					defer func() { <-places }()
					follow(ctx)
				})
			}
		}
	}
}

// WebhookPattern is the route of ServeHTTP.
const WebhookPattern = "/channels/{name}/webhook"

// ServeHTTP hands a service's request to its adapter, which authenticates it.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := h.current()[r.PathValue("name")]
	if c != nil && c.adapter == nil {
		http.Error(w, "The channel is not ready.", http.StatusServiceUnavailable)
		return
	}
	if c != nil {
		if hook, ok := c.adapter.(channels.Webhook); ok {
			hook.ServeWebhook(w, r, c)
			return
		}
	}
	http.NotFound(w, r)
}

func (h *Hub) knows(name string) bool {
	return slices.ContainsFunc(h.Kinds, func(kind channels.Kind) bool { return kind.Name == name })
}

func (c *channel) targetOf(chat channels.Chat) domain.Target {
	target := domain.Target{Channel: c.kind.Name, DM: chat.User, Chat: cmp.Or(chat.ID, chat.User), Thread: chat.Thread}
	if chat.IsGroup() {
		target.Room = chat.ID
	}
	return target
}

func chatAt(target domain.Target) channels.Chat {
	return channels.Chat{ID: cmp.Or(target.Chat, target.Room), User: target.DM, Thread: target.Thread}
}

// conversationAt names the conversation of a chat, as in telegram:dm:1001.
func conversationAt(target domain.Target) string {
	name := target.Channel + ":room:" + storable(target.Room)
	if target.DM != "" {
		name = target.Channel + ":dm:" + storable(target.DM)
	}
	if target.Thread != "" {
		name += ":" + storable(target.Thread)
	}
	return name
}

// storable returns a service's id as it is, or its digest if it is too long or odd for a name.
func storable(id string) string {
	const longest = 100
	if len(id) > longest || intake.CheckName("id", id) != nil {
		return digest(id)
	}
	return id
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

func isOn(setting *bool) bool { return setting == nil || *setting }
