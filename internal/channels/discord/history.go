package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"holdfast/internal/channels"
	"holdfast/internal/channels/bookmarks"
	"holdfast/internal/channels/webapi"
)

const (
	epochMillis = 1420070400000
	pageSize    = 100
	maxPages    = 20
)

// idAt returns the lowest id that Discord gives out at a time.
func idAt(at time.Time) int64 { return (at.UnixMilli() - epochMillis) << 22 }

func positionOf(id string) int64 {
	position, _ := strconv.ParseInt(id, 10, 64)
	return position
}

// get leaves the result empty where the bot may not look.
func (c *connection) get(ctx context.Context, path string, result any) error {
	return webapi.UnlessRefused(webapi.Patiently(ctx, func() error { return c.call(ctx, http.MethodGet, path, nil, result) }))
}

// begin takes up a new session, to which Discord replays nothing.
func (c *connection) begin(ctx context.Context, ready json.RawMessage) (*session, error) {
	var greeted struct {
		session
		Guilds []struct{ ID string }
	}
	err := json.Unmarshal(ready, &greeted)
	if err != nil {
		return nil, fmt.Errorf("read Discord's greeting: %w", err)
	}
	s := &greeted.session
	s.groups = map[string]channels.Chat{}
	if s.book, err = bookmarks.Open(ctx, c.state, s.Me.ID, idAt); err != nil {
		return nil, err
	}
	unread, err := c.directChats(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, guild := range greeted.Guilds {
		var rooms []channel
		var active struct{ Threads []channel }
		if err := cmp.Or(c.get(ctx, "/guilds/"+guild.ID+"/channels", &rooms), c.get(ctx, "/guilds/"+guild.ID+"/threads/active", &active)); err != nil {
			return nil, err
		}
		for _, room := range append(rooms, active.Threads...) {
			if positionOf(room.Last) > s.book.After(room.chat()) {
				unread = append(unread, room.chat())
			}
		}
	}
	for _, chat := range unread {
		if err := c.readOn(ctx, s, chat); err != nil {
			return nil, err
		}
	}
	s.book.CaughtUp()
	return s, nil
}

// directChats returns those of the people who are listed or have written, since a bot cannot list its own.
func (c *connection) directChats(ctx context.Context, s *session) (chats []channels.Chat, err error) {
	for _, mark := range s.book.Recent() {
		if !mark.Chat.IsGroup() {
			chats = append(chats, mark.Chat)
		}
	}
	for _, person := range c.people {
		if slices.ContainsFunc(chats, func(chat channels.Chat) bool { return chat.User == person }) {
			continue
		}
		chat := channels.Chat{User: person}
		err := webapi.Patiently(ctx, func() (err error) {
			chat.ID, err = c.directChat(ctx, person)
			return err
		})
		if err == nil {
			chats = append(chats, chat)
		} else if webapi.UnlessRefused(err) != nil {
			return nil, err
		}
	}
	return chats, nil
}

func (c *connection) readOn(ctx context.Context, s *session, chat channels.Chat) error {
	after := s.book.After(chat)
	for range maxPages {
		var page []message
		if err := c.get(ctx, fmt.Sprintf("/channels/%s/messages?after=%d&limit=%d", cmp.Or(chat.Thread, chat.ID), after, pageSize), &page); err != nil {
			return err
		}
		slices.SortFunc(page, func(x, y message) int { return cmp.Compare(positionOf(x.ID), positionOf(y.ID)) })
		for _, m := range page {
			if after = positionOf(m.ID); !m.isFromAPerson() {
				continue
			}
			if err := c.hand(ctx, s, chat, m); err != nil {
				return err
			}
		}
		if len(page) < pageSize {
			break
		}
	}
	return nil
}
